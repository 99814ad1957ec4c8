"""Search by measuring every pair, a bounded block of queries at a time."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product, starmap
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.utils import assert_all_finite

from nearkin.engine.compile import kernel
from nearkin.engine.ordering import SORT_SPARE, sort_neighbours
from nearkin.engine.threads import run_spans, usable_threads
from nearkin.learn.arrays import Floats, Integers
from nearkin.limits import require_memory
from nearkin.neighbors.search.base import Search, Table
from nearkin.neighbors.search.metrics import BOOLEAN_METRICS, inverse_covariance
from nearkin.neighbors.search.runs import Runs

Result = TypeVar("Result")

BLOCK_PAIRS = 2**20  # distances that one thread holds at once, unless the points are many
MOST_PAIRS = 2**26  # and that all threads ever hold
SPARE_CANDIDATES = 16
_NOT_IN_SCIPY = ("haversine", "nan_euclidean")


class PairwiseSearch(Search):
    """The search for sparse input, functions, and metrics that the engine lacks.

    A distance that is undefined (NaN) is reported as infinite, and lies within no radius.
    """

    def __init__(self, points: Any, metric: Any, params: dict[str, Any], as_tree: bool) -> None:
        self.metric, self.params, self.as_tree = metric, params, as_tree
        if metric == "pyfunc":
            if not callable(params.get("func")):
                raise ValueError("The pyfunc metric needs a function as its parameter 'func'.")
            self.params = dict(params)
            self.metric = self.params.pop("func")
        elif metric == "p":
            self.metric = "minkowski"
        elif metric == "mahalanobis":
            self.params = {"VI": inverse_covariance(params, points.shape[1])}
        elif metric == "braycurtis" and as_tree:  # SciPy's differs on zero and negative values
            self.metric = DistanceMetric.get_metric(metric, **params)
        elif metric == "sokalmichener":  # gone from SciPy, where it had the same formula
            self.metric = "rogerstanimoto"
        super().__init__(self._prepare(points).copy())

    def query(self, queries: Any, k: int) -> Table:
        require_memory(16 * queries.shape[0] * k, f"{k} neighbours of each query")
        parts = self._each_block(queries, lambda block, _: _nearest_in_block(block, k))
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
        as_given = callable(self.metric) and not self.as_tree
        return points if as_given else points.astype(np.float64, copy=False)

    def _measure(self, queries: Any) -> Any:
        if isinstance(self.metric, DistanceMetric):
            return self.metric.pairwise(queries, self.points)
        if callable(self.metric):
            function = partial(self.metric, **self.params) if self.params else self.metric
            values = starmap(function, product(_rows(queries), _rows(self.points)))
            return np.fromiter(map(float, values), np.float64).reshape(-1, len(self))
        if not issparse(self.points) and self.metric not in _NOT_IN_SCIPY:
            return cdist(queries, self.points, self.metric, **self.params)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return pairwise_distances(queries, self.points, self.metric, **self.params)

    def _each_block(self, queries: Any, reduce: Callable[[Floats, slice], Result]) -> list[Result]:
        queries = self._prepare(queries)
        results = {}

        def task(start: int, stop: int) -> None:
            span = slice(start, stop)
            block = self._measure(queries if stop - start == queries.shape[0] else queries[span])
            results[start] = reduce(np.require(block, np.float64, ["C", "A", "W"]), span)

        # A function may not expect threads, and scikit-learn's sparse Manhattan starts its own.
        alone = callable(self.metric) or self.metric in ("manhattan", "cityblock", "l1")
        threads = 1 if alone else usable_threads(self.threads)
        # The points are prepared again for every block, which larger blocks must pay for.
        preparing = 0 if self.metric == "precomputed" else self.points.size
        pairs = max(BLOCK_PAIRS, min(8 * preparing, MOST_PAIRS // threads))
        blocks = -(-queries.shape[0] * len(self) // pairs)
        if queries.shape[0] * len(self) > BLOCK_PAIRS // 4:
            blocks += -blocks % threads
        run_spans(task, queries.shape[0], -(-queries.shape[0] // max(blocks, 1)) or 1, threads)
        return [results[start] for start in sorted(results)]


def _rows(points: Any) -> Any:
    """Return what a metric function is given: 1-D arrays, or sparse matrices of one row."""
    return [points[[row]] for row in range(points.shape[0])] if issparse(points) else points


def _nearest_in_block(block: Floats, k: int) -> Table:
    distances, indices = np.empty((len(block), k)), np.empty((len(block), k), np.int64)
    room = 2 * (2 * k + SPARE_CANDIDATES + SORT_SPARE)
    _keep_nearest(block, distances, indices, np.empty(room), np.empty(room, np.int64))
    return distances, indices


@kernel
def _keep_nearest(
    block: Floats, distances: Floats, indices: Integers, values: Floats, columns: Integers
) -> None:
    """Collect what beats the k-th so far; each time that the space fills, sort and keep k."""
    k, last = distances.shape[1], block.shape[1] - 1
    for row in range(len(block)):
        held, bound = 0, math.nan
        for column in range(last + 1):
            value = block[row, column]
            if not value >= bound:
                values[held], columns[held] = math.inf if math.isnan(value) else value, column
                held += 1
            if held == 2 * k + SPARE_CANDIDATES or column == last:
                first = sort_neighbours(values, columns, held)
                for place in range(k):
                    values[place] = distances[row, place] = values[first + place]
                    columns[place] = indices[row, place] = columns[first + place]
                held, bound = k, values[k - 1]
