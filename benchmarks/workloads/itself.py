"""``Index`` against itself: its choice of algorithm, its growth, and its use of cores."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.testing import assert_equal

from benchmarks import data
from benchmarks.machine import CORES
from benchmarks.race import race
from benchmarks.results import Array, Bench, Result, Row, Unavailable

Search = tuple[Array, Array, int]  # points, queries, k


def _generated(shape: Callable[..., Array], count: int, width: int, queries: int) -> Search:
    return shape(count, width), shape(queries, width, seed=1), 10


def _itself(points: Array, k: int = 3) -> Search:
    return points, points, k


def _ramp(count: int) -> Array:
    up = np.arange(count // 2, dtype=np.float64)
    return np.column_stack([np.concatenate([up, up[::-1] + 0.5]), np.zeros(count)])


def _lattice(count: int) -> Search:
    side = round(count**0.5)
    grid = np.indices((side, side)).reshape(2, -1).T.astype(np.float64)
    return np.random.default_rng(0).permutation(grid), grid + 0.5, 2


def _geometric(count: int) -> Search:
    steps = 2.0 ** np.linspace(-450, 450, count // 40)
    points = np.kron(np.eye(40), steps[:, None])
    return points, points[len(steps) // 2 :: len(steps)] * 1.25, 2


_CHOICES: dict[str, Callable[[Bench], Search]] = {
    "Gaussian 6-D": lambda bench: _generated(data.gaussian, 50_000, 6, 5000),
    "Gaussian 10-D": lambda bench: _generated(data.gaussian, 50_000, 10, 5000),
    "Gaussian 15-D": lambda bench: _generated(data.gaussian, 50_000, 15, 5000),
    "3-D surface in 20-D": lambda bench: _generated(data.surface, 50_000, 20, 5000),
    "clustered 32-D": lambda bench: _generated(data.clustered, 50_000, 32, 5000),
    "1M points, 5 queries": lambda bench: _generated(data.uniform, 1_000_000, 3, 5),
    "letter": lambda bench: _itself(bench.load("letter"), 10),
}

# Each input at its larger size; the smaller has a tenth of the rows.
_HARD_INPUTS: dict[str, tuple[int, Callable[[int], Search]]] = {
    "identical points": (10**6, lambda count: _itself(np.full((count, 3), -2.5))),
    "three values": (10**6, lambda count: _itself(np.floor(data.uniform(count, 1) * 3))),
    "sorted ramp": (10**6, lambda count: _itself(_ramp(count))),
    "lattice ties": (10**6, _lattice),
    "geometric spacing": (360_000, _geometric),
    "huge values": (200_000, lambda count: _itself(data.gaussian(count, 3) * 1e170)),
    "tiny values": (200_000, lambda count: _itself(data.gaussian(count, 3) * 1e-180)),
    "k = n": (300_000, lambda count: (data.gaussian(count, 3), data.gaussian(8, 3, 1), count)),
}


def rows() -> Iterator[Row]:
    for name, make in _CHOICES.items():
        yield Row(f"auto/{name}", 1 / 1.25, partial(_choice, make=make), peer=False)
    # Linear growth gives a ratio of 1, n log n with cache misses about 0.6, and quadratic 0.1.
    for name, (count, build) in _HARD_INPUTS.items():
        yield Row(f"growth/{name}", 0.5, partial(_growth, count=count, make=build), peer=False)
    for stage in ("build", "query", "scan"):
        yield Row(f"threads/{stage}, two against one", 1.8, partial(_threads, stage=stage), False)


def _answer(search: Search, algorithm: str = "auto") -> tuple[Array, Array]:
    from nearkin import Index

    points, queries, k = search
    return Index(points, algorithm=algorithm).query(queries, k)


def _choice(bench: Bench, make: Callable[[Bench], Search]) -> Result:
    search = make(bench)
    forced = {f"algorithm={name}": partial(_answer, search, name) for name in ("kd_tree", "brute")}
    for call in forced.values():
        call()
    return race(partial(_answer, search), forced, assert_equal)


def _growth(bench: Bench, count: int, make: Callable[[int], Search]) -> Result:
    large, small = make(count), make(count // 10)

    def check(answer: tuple[Array, Array], _: object) -> None:
        points, queries, k = large
        for row in (0, len(queries) // 2, len(queries) - 1):
            distances = np.hypot.reduce(np.abs(points - queries[row]), axis=1)
            assert np.allclose(answer[0][row], np.sort(distances)[:k], rtol=1e-12, atol=0)

    against = {"ten times a tenth of the rows": partial(_answer, small)}
    result = race(partial(_answer, large), against, check)
    return replace(result, theirs=10 * result.theirs, their_peak=None)


def _threads(bench: Bench, stage: str) -> Result:
    from nearkin import Index

    if CORES < 2:
        raise Unavailable("needs two cores")
    if stage == "scan":
        points, queries, k = _generated(data.gaussian, 50_000, 64, 2000)
    else:
        points, queries, k = _generated(data.uniform, 1_000_000, 3, 300_000)

    def prepare(threads: int) -> Callable[[], tuple[Array, Array]]:
        if stage == "build":
            return lambda: Index(points, algorithm="kd_tree", threads=threads).query(queries[0], k)
        return partial(Index(points, threads=threads).query, queries, k)

    return race(prepare(2), {"threads=1": prepare(1)}, assert_equal)
