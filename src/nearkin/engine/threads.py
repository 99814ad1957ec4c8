"""Shares work among threads.

Kernels release the interpreter lock, so a plain pool is enough. Numba's `parallel=True` would abort
under concurrent use or kill forked children, depending on its threading layer.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

Item = TypeVar("Item")
Steps = Iterable[object] | None
"""What a task returns. A long task is a generator, and can be stopped wherever it yields."""

_MOST_THREADS = 1024
_pool: ThreadPoolExecutor


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, "nearkin")  # starts threads only as they are needed


_renew_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


def usable_threads(threads: int | None = None) -> int:
    """Return `threads`, or for None every usable core, as NUMBA_NUM_THREADS gives it."""
    return int(config.NUMBA_NUM_THREADS if threads is None else threads)


def run_each(task: Callable[[Item], Steps], items: Sequence[Item], threads: int | None) -> None:
    """Run `task` on every item. The calling thread takes part, and so notices Ctrl-C."""
    waiting = deque(items)
    failed = False

    def work() -> None:
        nonlocal failed
        try:
            while not failed:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                for _ in task(item) or ():
                    if failed:
                        return
        except BaseException:
            failed = True
            raise

    others = [_pool.submit(work) for _ in range(min(usable_threads(threads), len(items)) - 1)]
    try:
        work()
        for other in others:
            if not other.cancel():
                other.result()
    finally:
        failed = True


def run_spans(
    task: Callable[[int, int], Steps], count: int, size: int, threads: int | None
) -> None:
    """Run `task(start, stop)` over `range(count)`, at most `size` at a time."""
    if count > size:
        run_each(
            lambda start: task(start, min(start + size, count)), range(0, count, size), threads
        )
    elif count:
        deque(task(0, count) or (), maxlen=0)
