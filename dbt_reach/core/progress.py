"""A progress bar on standard error, for long work on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_WORTH_SHOWING = 300


def progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    if total < _WORTH_SHOWING or not sys.stderr.isatty():
        yield from items
        return
    import click

    with click.progressbar(items, total, label, file=sys.stderr, update_min_steps=total // 100) as shown:
        yield from shown
