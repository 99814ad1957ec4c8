"""What ``Index`` costs besides searching: memory, and the time to a first answer."""

import os
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from tempfile import mkdtemp

import numpy as np

from benchmarks import data
from benchmarks.memory import run_python
from benchmarks.race import clock, race
from benchmarks.results import Array, Bench, Result, Row

# Each input, its metric, and the bytes that a point takes at working precision.
_INPUTS: dict[str, tuple[Callable[[Bench], Array], str, int]] = {
    "1M 3-D float32": (lambda bench: data.uniform(10**6).astype(np.float32), "euclidean", 3 * 4),
    "1M 3-D float64": (lambda bench: data.uniform(10**6), "euclidean", 3 * 8),
    "1M places": (lambda bench: data.places(10**6), "haversine", 3 * 8),
    "MNIST bytes": (lambda bench: bench.load("mnist", "X_train"), "euclidean", 784),
    "wordllama": (lambda bench: bench.load("wordllama256"), "euclidean", 256 * 4),
    "wordllama, cosine": (lambda bench: bench.load("wordllama256"), "cosine", 256 * 8),
}

_FIRST_ANSWER = """
import numpy, nearkin
points = (numpy.random.default_rng(0).random((5000, {width})) * 255).astype("{dtype}")
distances, _ = nearkin.Index(points, algorithm="{algorithm}").query(points[:500], 5)
assert not distances[:, 0].any()
"""
_PATHS = {
    "tree": _FIRST_ANSWER.format(width=3, dtype="float64", algorithm="kd_tree"),
    "float scan": _FIRST_ANSWER.format(width=64, dtype="float32", algorithm="brute"),
    "byte scan": _FIRST_ANSWER.format(width=64, dtype="uint8", algorithm="brute"),
}


def rows() -> Iterator[Row]:
    for name in _INPUTS:
        yield Row(f"memory/index, {name}", 1, partial(_index_memory, name=name), peer=False)
    for name in ("1M 3-D float64", "MNIST bytes", "wordllama, cosine"):
        yield Row(f"memory/query, {name}", 1, partial(_query_memory, name=name), peer=False)
    yield Row("start/first answer", 1, _first_answer, peer=False)
    for path in _PATHS:
        yield Row(f"start/compiling the {path}", 1, partial(_compiling, path=path), peer=False)


def _traced(call: Callable[[], object]) -> tuple[int, int]:
    """Return the bytes that a call's answer holds, and its peak. Kernels allocate nothing."""
    tracemalloc.start()
    try:
        answer = call()  # noqa: F841 (it must be alive to be counted)
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def _index_memory(bench: Bench, name: str) -> Result:
    from nearkin import Index

    make, metric, point_bytes = _INPUTS[name]
    points = make(bench)

    def used_index() -> Index:
        index = Index(points, metric)
        index.query(points[:2000], 10)  # some structures are made on first use
        return index

    used_index()
    held, peak = _traced(used_index)
    allowed = len(points) * (1.5 * point_bytes + 16)
    return Result(held, allowed, "1.5 x the points + 16 bytes each", "B", peak)


def _query_memory(bench: Bench, name: str) -> Result:
    from nearkin import Index

    make, metric, _ = _INPUTS[name]
    points = make(bench)
    queries = data.uniform(4_000_000, seed=1) if points.shape[1] == 3 else points[:10_000]
    index = Index(points, metric)
    index.query(queries[:2000], 2)
    output, peak = _traced(partial(index.query, queries, 2))
    return Result(peak - output, 128e6, "the limit, beyond the output", "B", peak)


def _first_answer(bench: Bench) -> Result:
    peer = {"import sklearn.neighbors": partial(run_python, "import sklearn.neighbors")}
    result = race(partial(run_python, _PATHS["tree"]), peer, check=None)  # the script asserts
    return replace(result, peak=run_python(_PATHS["tree"]).peak, their_peak=None)


def _compiling(bench: Bench, path: str) -> Result:
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": mkdtemp(dir=bench.scratch)}
    run = partial(run_python, _PATHS[path], env=empty_cache)
    (cold, process), (warm, _) = clock(run), clock(run)
    return Result(cold - warm, 10, "the limit", peak=process.peak)
