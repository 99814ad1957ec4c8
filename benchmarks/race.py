"""Timing calls side by side, with their answers checked."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from math import inf
from typing import Any

from benchmarks.memory import with_peak
from benchmarks.results import Result, Unavailable

Call = Callable[[], Any]

ROUNDS = 5
SECONDS_EACH = 1.0  # a contender that has used this much gets no further round
SHORTEST_SAMPLE = 0.02  # quicker calls are repeated until they fill this
STILL_IN_THE_RACE = 1.2  # a peer this many times behind the best peer gets no further round


@dataclass(frozen=True)
class Sliced:
    """A peer too slow to wait for: ``call`` does one part in ``factor`` of the work."""

    call: Call
    factor: float


def need(module: str) -> Any:
    """Import a peer, or skip the row."""
    if find_spec(module.partition(".")[0]) is None:
        raise Unavailable(f"needs {module}")
    return import_module(module)


def settle() -> None:
    """Wait for this process to go idle: OpenMP, BLAS and TBB threads spin after their work."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def clock(call: Call) -> tuple[float, Any]:
    """Return the seconds that one call takes, and its answer."""
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


class _Contender:
    """One call and the best time that it has made so far."""

    def __init__(self, name: str, entry: Call | Sliced) -> None:
        self.name = name
        self.call = entry.call if isinstance(entry, Sliced) else entry
        self.factor = entry.factor if isinstance(entry, Sliced) else 1.0
        self.best = inf
        self.spent = 0.0
        self.peak: int | None = None
        self.is_cold = True  # its only time so far may be mostly the cost of a first call

    def first_round(self) -> Any:
        settle()
        (self.spent, answer), self.peak = with_peak(lambda: clock(self.call))
        self.best = self.spent * self.factor
        self.is_cold = self.spent < 0.15
        return answer

    def next_round(self) -> None:
        settle()
        spent, self.is_cold = 0.0, False
        while spent < SHORTEST_SAMPLE:
            seconds = clock(self.call)[0]
            spent += seconds
            self.best = min(self.best, seconds * self.factor)
        self.spent += spent


def race(
    ours: Call,
    peers: Mapping[str, Call | Sliced],
    check: Callable[[Any, Any], object] | None,
) -> Result:
    """Time ``ours`` and each peer in turns, and hold its best time against the fastest peer's.

    ``check(our_answer, their_answer)`` is called for every peer and raises ``AssertionError`` if
    they disagree. ``ours`` is called once beforehand, to load its kernels. A peer that takes
    over a second runs only once, so import it before the race.
    """
    if not peers:
        raise Unavailable("no peer is installed")
    ours()
    gc.collect()
    us = _Contender("nearkin", ours)
    others = [_Contender(name, entry) for name, entry in peers.items()]
    our_answer = us.first_round()
    for other in others:
        their_answer = other.first_round()
        if check is not None:
            check(our_answer, their_answer)
    del our_answer, their_answer

    for _ in range(ROUNDS):
        cutoff = STILL_IN_THE_RACE * min(other.best for other in others)
        others = [other for other in others if other.best <= cutoff or other.is_cold]
        for contender in (us, *others):
            if contender.spent < SECONDS_EACH:
                contender.next_round()

    fastest = min(others, key=lambda other: other.best)
    return Result(
        us.best,
        fastest.best,
        fastest.name,
        peak=us.peak,
        their_peak=fastest.peak,
        estimated=fastest.factor != 1,
    )
