import os
import threading
import time
from contextlib import contextmanager, nullcontext

import pytest

from dbt_reach.core.workers import Workers, ordered_map

ITEMS = list(range(500))


def square_and_process(number):
    return number * number, os.getpid()


def refuse_the_last(number):
    if number == ITEMS[-1]:
        raise ValueError("the last")
    return number


@contextmanager
def another_thread():
    """As in a Dagster step, where a fork is not safe."""
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    yield
    done.set()
    thread.join()


@pytest.fixture(params=[nullcontext, another_thread])
def one_worker(request, monkeypatch):
    monkeypatch.setenv("DBT_REACH_WORKERS", "1")
    with request.param():
        yield


def test_a_worker_does_the_work_and_is_then_gone(one_worker):
    with Workers(square_and_process, ITEMS) as workers:
        deadline = time.monotonic() + 60
        while not (ready := workers.take(499)) and time.monotonic() < deadline:
            time.sleep(0.01)
    square, pid = ready
    assert square == 499 * 499
    assert pid != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_results_keep_their_order(one_worker):
    assert [square for square, _ in ordered_map(square_and_process, ITEMS)] == [n * n for n in ITEMS]


def test_an_error_is_raised_as_it_would_be_alone(one_worker):
    with pytest.raises(ValueError, match="the last"):
        list(ordered_map(refuse_the_last, ITEMS))


def test_with_no_spare_core_all_is_done_here(monkeypatch):
    monkeypatch.setenv("DBT_REACH_WORKERS", "0")
    assert {pid for _, pid in ordered_map(square_and_process, ITEMS)} == {os.getpid()}
