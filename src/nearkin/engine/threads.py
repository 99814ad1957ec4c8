"""Shares work among threads.

Kernels release the interpreter lock, so a plain pool is enough. Numba's `parallel=True` would abort
under concurrent use or kill forked children, depending on its threading layer.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

Item = TypeVar("Item")

_MOST_THREADS = 1024
_pool: ThreadPoolExecutor
_limiting = threading.Lock()


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, "nearkin")  # starts threads only as they are needed


_renew_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


@functools.cache
def _numba_config() -> Any:
    from numba import config  # late, so that checking a small array does not load Numba

    return config


def usable_threads(threads: int | None = None) -> int:
    """Return `threads`, or for None every usable core, as NUMBA_NUM_THREADS gives it."""
    return int(_numba_config().NUMBA_NUM_THREADS) if threads is None else threads


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep NumPy's matrix products on the calling thread.

    Its own threads spin for a tenth of a second after one, on the cores that the search needs. The
    setting is the whole process's, so only one caller at a time changes and restores it.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


def run_each(
    task: Callable[[Item], Item | None], items: Sequence[Item], threads: int | None
) -> None:
    """Run `task` on every item. The calling thread takes part, and so notices Ctrl-C.

    A task that would take long returns what is left of its item, and is called again with that. If
    `items` is a deque, tasks may add to it.
    """
    waiting = items if isinstance(items, deque) else deque(items)
    stopped = False

    def work() -> None:
        nonlocal stopped
        item = None
        try:
            while not stopped:
                try:
                    item = waiting.popleft() if item is None else item
                except IndexError:
                    return
                item = task(item)
        except BaseException:
            stopped = True
            raise

    if len(waiting) < 2:
        return work()
    others = []
    try:
        with suppress(RuntimeError):  # no thread to be had, as after the main one has ended
            for _ in range(min(usable_threads(threads), len(waiting)) - 1):
                others.append(_pool.submit(work))
        work()
        for other in others:
            if not other.cancel():
                other.result()
    finally:
        stopped = True


def run_spans(
    task: Callable[[int, int], int | None], count: int, size: int, threads: int | None
) -> None:
    """Run `task(start, stop)` over `range(count)`, at most `size` at a time.

    A task that would take long returns where it got to, and is called again from there.
    """
    if count <= size:
        start: int | None = 0
        while start is not None and start < count:
            start = task(start, count)
        return

    def resume(span: tuple[int, int]) -> tuple[int, int] | None:
        reached = task(*span)
        return None if reached is None or reached >= span[1] else (reached, span[1])

    run_each(
        resume, [(start, min(start + size, count)) for start in range(0, count, size)], threads
    )
