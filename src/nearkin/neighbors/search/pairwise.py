"""Search by measuring every pair, a bounded block of queries at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.utils import assert_all_finite

from nearkin.engine.compile import kernel
from nearkin.engine.threads import run_spans, usable_threads
from nearkin.learn.arrays import Floats, Integers
from nearkin.limits import require_memory
from nearkin.neighbors.search.base import Search, Table
from nearkin.neighbors.search.metrics import BOOLEAN_METRICS
from nearkin.neighbors.search.runs import Runs

Result = TypeVar("Result")

BLOCK_PAIRS = 2**21  # distances that one thread holds at once
_NOT_IN_SCIPY = ("haversine", "nan_euclidean")


class PairwiseSearch(Search):
    """The search for sparse input, functions, and metrics that the engine lacks.

    A distance that is undefined (NaN) counts as infinite.
    """

    def __init__(self, points: Any, metric: Any, params: dict[str, Any]) -> None:
        self.metric, self.params = metric, params
        if metric == "pyfunc":
            self.params = dict(params)
            self.metric = self.params.pop("func")
        elif metric == "p":
            self.metric = "minkowski"
        elif metric == "sokalmichener":  # gone from SciPy, where it had the same formula
            self.metric = "rogerstanimoto"
        super().__init__(self._prepare(points).copy())

    def query(self, queries: Any, k: int) -> Table:
        require_memory(16 * queries.shape[0] * k, f"{k} neighbours of each query")
        parts = self._each_block(queries, lambda block, _: nearest_in_block(block, k))
        distances, indices = zip(*parts, strict=True)
        return np.concatenate(distances), np.concatenate(indices)

    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        found = 0

        def collect(block: Floats, span: slice) -> Runs:
            nonlocal found
            flat = np.flatnonzero(block <= radii[span, None])
            found += len(flat)
            require_memory(16 * found, "the neighbours within the radius")
            offsets = np.searchsorted(flat, np.arange(len(block) + 1) * len(self))
            runs = Runs(block.ravel()[flat], flat % len(self), offsets)
            return runs if by_row else runs.sort(by_row, threads=1)

        return Runs.join(self._each_block(queries, collect))

    def count_within(self, queries: Any, radii: Floats) -> Integers:
        parts = self._each_block(queries, lambda block, span: (block <= radii[span, None]).sum(1))
        return np.concatenate(parts)

    def _prepare(self, points: Any) -> Any:
        assert_all_finite(points, allow_nan=self.metric == "nan_euclidean", input_name="X")
        if self.metric in (*BOOLEAN_METRICS, "yule"):
            return points.astype(bool, copy=False)
        return points if callable(self.metric) else points.astype(np.float64, copy=False)

    def _measure(self, queries: Any) -> Any:
        if isinstance(self.metric, DistanceMetric):
            return self.metric.pairwise(queries, self.points)
        if not (callable(self.metric) or issparse(self.points) or self.metric in _NOT_IN_SCIPY):
            return cdist(queries, self.points, self.metric, **self.params)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return pairwise_distances(queries, self.points, self.metric, **self.params)

    def _each_block(self, queries: Any, reduce: Callable[[Floats, slice], Result]) -> list[Result]:
        queries = self._prepare(queries)
        results = {}

        def task(start: int, stop: int) -> None:
            span = slice(start, stop)
            block = self._measure(queries if stop - start == queries.shape[0] else queries[span])
            results[start] = reduce(np.fmin(block, np.inf, dtype=np.float64, order="C"), span)

        # A Python function holds the interpreter's lock, and may not expect threads.
        threads = 1 if callable(self.metric) else usable_threads(self.threads)
        run_spans(task, queries.shape[0], max(1, BLOCK_PAIRS // len(self)), threads)
        return [results[start] for start in sorted(results)]


def nearest_in_block(block: Floats, k: int) -> Table:
    """Return the k least of each row and their columns, the lowest columns first among equals."""
    indices = np.empty((len(block), k), np.int64)
    _pick_columns(block, np.ascontiguousarray(np.partition(block, k - 1)[:, :k]), indices)
    distances = np.take_along_axis(block, indices, 1)
    order = distances.argsort(kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


@kernel
def _pick_columns(block: Floats, least: Floats, indices: Integers) -> None:
    k = least.shape[1]
    for row in range(len(block)):
        edge, places_at_edge, picked = least[row, k - 1], 0, 0
        for value in least[row]:
            places_at_edge += value == edge
        for column in range(block.shape[1]):
            value = block[row, column]
            if value <= edge and (value < edge or places_at_edge > 0):
                places_at_edge -= value == edge
                indices[row, picked] = column
                picked += 1
