"""Python's cycle collector, by default, spends a third of a large run looking at objects that are all alive."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Not off: syntax trees are cyclic, and would pile up.
_RELAXED = (50_000, 25, 1000)


@contextmanager
def relaxed_collector() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*_RELAXED)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
