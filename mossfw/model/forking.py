"""Puts a second core to work. Threads gain nothing on matrices this small, so it takes a fork."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_inherited: list[Callable[[], Any]] = []
"""In a forked process, its job, which need not be picklable."""


def can_fork() -> bool:
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    return len(os.sched_getaffinity(0)) > 1


@contextmanager
def meanwhile(job: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that returns the job's result. With one core, the job runs only then."""
    if not can_fork():
        yield job
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, context, _inherited.append, (job,)) as pool:
        yield pool.submit(_run).result


def _run() -> Any:
    return _inherited.pop()()
