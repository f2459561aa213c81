"""Lets other cores work ahead of the main process.

Workers only ever save time. The main process asks whether a result is ready, and works it out itself if not, so one
core, a worker that cannot start and a worker that dies all give the same answer, and the same errors.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from types import TracebackType
from typing import IO, Generic, NoReturn, Self, TypeVar

from dbt_reach.core.collector import relaxed_collector

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")

_MOST_WORKERS = 3
"""Each holds a copy of the project, and the main process cannot take in results from more."""
_ITEMS_FOR_A_FORK = 100
_ITEMS_FOR_A_NEW_PYTHON = 400
"""At a few milliseconds an item, fewer do not pay for starting a worker."""
_NEW_PYTHON = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
from dbt_reach.core.workers import serve
serve()
"""


def ordered_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. The main process starts from the front and the workers from the back, until they meet."""
    with Workers(work, items[::-1]) as workers:
        for item in items:
            ready = workers.take(item)
            yield work(item) if ready is None else ready


class Workers(Generic[Item, Result]):
    """Calls `work` on the items, in their order, in other processes.

    `work` and its results must pickle, and hold no fingerprint: those mean nothing in another process. It must change
    nothing that the main process relies on. Bytes are the cheapest result to send.
    """

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item], items_each: int | None = None) -> None:
        """`items_each` is how many items pay for a worker, where they are much quicker than a model."""
        self._work, self._items, self._items_each = work, items, items_each
        self._ready: dict[Item, Result] = {}
        self._stops: list[Callable[[], object]] = []
        self._threads: list[threading.Thread] = []

    def take(self, item: Item) -> Result | None:
        """Its result, if a worker has finished it. This never waits."""
        return self._ready.pop(item, None)

    def __enter__(self) -> Self:
        # A fork starts at once and shares memory, but is safe only on Linux, in a process with no other thread.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        start, items_each = (self._fork, _ITEMS_FOR_A_FORK) if can_fork else (self._spawn, _ITEMS_FOR_A_NEW_PYTHON)
        count = min(_spare_cores(), len(self._items) // (self._items_each or items_each))
        with suppress(OSError):
            for number in range(count):
                start(self._items[number::count])
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        for stop in self._stops:
            stop()
        for thread in self._threads:
            thread.join()

    def _fork(self, items: Sequence[Item]) -> None:
        from_worker, to_main = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.close(from_worker)
            _work_through(self._work, items, os.fdopen(to_main, "wb"))
        os.close(to_main)
        self._stops += [lambda: os.kill(pid, 9), lambda: os.waitpid(pid, 0)]
        self._threads.append(threading.Thread(target=self._receive, args=[os.fdopen(from_worker, "rb")]))

    def _spawn(self, items: Sequence[Item]) -> None:
        """`multiprocessing` would run the user's script again, and refuses to start inside one of its own pools."""
        job = [pickle.dumps(sys.path), pickle.dumps((self._work, items))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, "-P", "-c", _NEW_PYTHON], **pipes)  # type: ignore[call-overload]
        self._stops += [process.kill, process.wait]

        def send_and_receive() -> None:
            with suppress(OSError), process.stdin:
                process.stdin.writelines(job)
            job.clear()  # it holds a copy of the project
            self._receive(process.stdout)

        self._threads.append(threading.Thread(target=send_and_receive))

    def _receive(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):  # a worker that is stopped leaves half a result
            while True:
                item, result = pickle.load(pipe)
                self._ready[item] = result


def serve() -> NoReturn:
    """What a new Python runs."""
    with relaxed_collector():
        work, items = pickle.load(sys.stdin.buffer)
        _work_through(work, items, sys.stdout.buffer)


def _work_through(work: Callable[[Item], Result], items: Sequence[Item], pipe: IO[bytes]) -> NoReturn:
    try:
        for item in items:
            pickle.dump((item, work(item)), pipe)
            pipe.flush()
    finally:
        os._exit(0)  # a fork must not run its parent's clean-up, and the parent meets any error itself


def _spare_cores() -> int:
    if asked := os.environ.get("DBT_REACH_WORKERS", "").strip():
        with suppress(ValueError):
            return int(asked)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores - 1, _MOST_WORKERS)
