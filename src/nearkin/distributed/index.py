"""``DaskIndex``: checks the input, indexes each block once, and sizes the work."""

from functools import partial
from itertools import accumulate
from math import ceil, inf, isnan
from numbers import Integral
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT
from distributed import futures_of
from numpy.typing import ArrayLike

from nearkin.distributed import graph, tasks
from nearkin.learn import WEIGHTINGS

_CHUNK_BYTES = 32 * 2**20  # of queries and their answer, in one task
_SMALLEST_CHUNK = 2048  # rows; with fewer, scheduling a task costs more than running it
_TASKS_PER_THREAD = 4


class DaskIndex:
    """Exact neighbour search over a Dask array, with answers identical to ``Index``'s.

    The constructor indexes every block and waits for that, on the current Dask client or, with
    none, on Dask's local scheduler. The blocks stay on the workers until the index is dropped.

    Parameters
    ----------
    points
        A 2-D Dask array with a row for each point. Its chunk sizes may be unknown.
    metric, p, feature_weights, algorithm
        As for :class:`nearkin.Index`.
    threads
        The threads for one task. Dask already runs a task on each core, so one is usual.

    Examples
    --------
    >>> import dask
    >>> points = da.arange(100.0, chunks=25)[:, None]
    >>> distances, rows = DaskIndex(points).query([[49.75]], k=2)
    >>> dask.compute(distances, rows)
    (array([[0.25, 0.75]]), array([[50, 49]]))
    """

    def __init__(
        self,
        points: da.Array,
        metric: str = "euclidean",
        *,
        p: float | None = None,
        feature_weights: ArrayLike | None = None,
        algorithm: str = "auto",
        threads: int | None = 1,
    ) -> None:
        points = _whole_rows(da.asarray(points), "points")
        options = {"metric": metric, "p": p, "feature_weights": feature_weights}
        options |= {"algorithm": algorithm, "threads": threads}
        build = delayed(partial(tasks.build, options=options))
        blocks = persist(*map(build, points.to_delayed().ravel(), range(points.numblocks[0])))
        sizes = compute(*map(delayed(tasks.count_rows), blocks))
        if not sum(sizes):
            raise ValueError("points must have at least one row")

        self.dimensions: int = points.shape[1]
        self._rows: int = sum(sizes)
        self._blocks = [block for block, size in zip(blocks, sizes, strict=True) if size]
        self._first_rows = list(accumulate(filter(None, sizes), initial=0))[:-1]

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<DaskIndex of {self._rows:,} x {self.dimensions} in {len(self._blocks)} blocks>"

    def query(
        self, queries: Any, k: int = 1, *, max_distance: Any = inf
    ) -> tuple[da.Array, da.Array]:
        """Find each query's k nearest points, lazily.

        Parameters
        ----------
        queries
            A NumPy or Dask array with a row for each query.
        k, max_distance
            As for :meth:`nearkin.Index.query`.

        Returns
        -------
        distances, rows
            Dask arrays of shape (queries, k). Compute them together, with ``dask.compute``, to
            search only once.

        Examples
        --------
        >>> DaskIndex(da.eye(4, chunks=2)).query([0, 0, 0, 1])[1].compute()
        array([[3]])
        """
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= self._rows:
            raise ValueError(f"k must be a whole number from 1 to {self._rows}, not {k!r}")
        futures = futures_of(self._blocks[0])
        threads = sum(futures[0].client.nthreads().values()) if futures else CPU_COUNT
        enough = max(min(threads, ceil(_TASKS_PER_THREAD * threads / len(self._blocks))), 1)
        chunked = self._in_chunks(queries, int(k), enough)
        limit = _limits(max_distance, chunked)
        scouting = chunked.numblocks[0] >= enough  # or most threads would wait for the scouts
        return graph.nearest(self._blocks, self._first_rows, chunked, int(k), limit, scouting)

    def classify(self, queries: Any, labels: Any, k: int = 5, *, weights: Any = "uniform") -> Any:
        """Predict each query's label, lazily, by a vote. A tied vote goes to the lowest label.

        Parameters
        ----------
        queries, k
            As for :meth:`query`.
        labels
            A 1-D NumPy or Dask array with a label for each point.
        weights
            ``"uniform"``, ``"distance"``, or a function from distances to weights.

        Examples
        --------
        >>> index = DaskIndex(da.arange(4, chunks=2)[:, None])
        >>> index.classify([[0], [3]], ["low", "low", "high", "high"], k=3).compute().tolist()
        ['low', 'high']
        """
        targets = self._targets(labels, "labels")
        predict = partial(tasks.classify, _checked_weights(weights))
        return graph.predictions(predict, *self.query(queries, k), targets, targets.dtype)

    def regress(self, queries: Any, values: Any, k: int = 5, *, weights: Any = "uniform") -> Any:
        """Predict the mean of the neighbours' ``values``, lazily. See :meth:`classify`.

        Examples
        --------
        >>> index = DaskIndex(da.arange(4, chunks=2)[:, None])
        >>> index.regress([[0]], [10, 20, 30, 40], k=2).compute()
        array([15.])
        """
        targets = self._targets(values, "values")
        predict = partial(tasks.regress, _checked_weights(weights))
        return graph.predictions(predict, *self.query(queries, k), targets, np.float64)

    def _in_chunks(self, queries: Any, k: int, chunks: int) -> Any:
        """Cut the queries to fit in memory, and into this many chunks if each is worth a task."""
        if not isinstance(queries, da.Array):
            queries = np.atleast_2d(queries)
        elif queries.ndim == 1:
            queries = queries[None]
        if queries.shape[1:] != (self.dimensions,):
            raise ValueError(f"queries must have {self.dimensions} columns, not {queries.shape}")
        if isnan(count := queries.shape[0]):
            return _whole_rows(queries, "queries")

        fitting = _CHUNK_BYTES // (16 * k + self.dimensions * queries.dtype.itemsize)
        size = max(min(max(ceil(count / chunks), _SMALLEST_CHUNK), fitting), 1)
        if not isinstance(queries, da.Array):
            return da.from_array(queries, (size, -1), name=False)  # hashing them would be wasted
        return queries.rechunk((tuple(_split(queries.chunks[0], size)), -1))

    def _targets(self, targets: Any, name: str) -> Any:
        if not isinstance(targets, da.Array):
            targets = da.from_array(np.asarray(targets), 2**22, name=False)
        elif isnan(targets.size):
            targets = targets.copy().compute_chunk_sizes()
        if targets.shape != (self._rows,):
            raise ValueError(f"{self._rows} points need {name} of that length, not {targets.shape}")
        return targets


def _whole_rows(array: da.Array, name: str) -> Any:
    if array.ndim != 2 or isnan(array.shape[1]):
        raise ValueError(f"{name} must be 2-D with a known width, not of shape {array.shape}")
    return array.rechunk({1: -1})


def _split(chunks: tuple[int, ...], largest: int) -> list[int]:
    """Cut each chunk that is too large, without moving rows between chunks."""
    pieces = [min(largest, size - start) for size in chunks for start in range(0, size, largest)]
    return pieces or [0]


def _limits(max_distance: Any, queries: da.Array) -> Any:
    if np.ndim(max_distance) == 0:
        return float(max_distance)
    if np.shape(max_distance) != queries.shape[:1]:
        raise ValueError("max_distance must be one number or one for each of a known row count")
    return da.asarray(max_distance).rechunk(queries.chunks[:1])


def _checked_weights(weights: Any) -> Any:
    if not callable(weights) and weights not in WEIGHTINGS:
        raise ValueError(f"weights must be 'uniform', 'distance' or a function, not {weights!r}")
    return weights
