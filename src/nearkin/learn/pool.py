"""The training points, and the search for everyone who has a say in a prediction."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.engine.groups import Groups, group_rows
from nearkin.index import Index
from nearkin.learn.arrays import Floats, Integers, offsets_of
from nearkin.learn.neighbours import Neighbours
from nearkin.limits import require_memory

TIES = ("first", "share")
BATCH_ENTRIES = 2**20  # neighbours held at once
TRIAL_QUERIES = 128

Arrays: TypeAlias = tuple[NDArray[Any], ...]
Batch: TypeAlias = tuple[Integers, Neighbours]


class Searcher(Protocol):
    """The part of ``Index`` that a pool needs."""

    def __len__(self) -> int: ...

    def query(self, queries: Any, k: int) -> tuple[Floats, Integers]: ...


def group_duplicates(points: NDArray[Any]) -> Groups | None:
    """Return the groups of identical rows, or None if all the rows differ."""
    groups = group_rows(points)
    return groups if len(groups.offsets) <= len(points) else None


class Pool:
    """Training points, searchable under a rule for ties.

    Parameters
    ----------
    points
        One training point in each row. Kept, not copied, for leave-one-out.
    ties
        ``"first"`` takes exactly k rows. ``"share"`` takes every row tied with the k-th as well,
        and holds identical rows as one group, so that duplicates cost nothing.
    **options
        Passed to :class:`nearkin.Index`.

    Examples
    --------
    >>> pool = Pool([[0.0], [2.0], [2.0], [5.0]], ties="share")
    >>> [(positions, neighbours)] = pool.neighbours([[1.0]], k=1)
    >>> neighbours.distances, neighbours.sizes
    (array([1., 1.]), array([1, 2]))
    """

    def __init__(self, points: ArrayLike, ties: str = "share", **options: Any) -> None:
        points = np.asarray(points)
        groups = group_duplicates(points) if ties == "share" and points.ndim == 2 else None
        try:
            index = Index(points if groups is None else points[groups.first], **options)
        except ValueError:
            Index(points, **options)  # so that the error names the row as the caller counts it
            raise
        self._hold(index, points, ties, groups)

    @classmethod
    def over(
        cls, searcher: Searcher, points: Any, ties: str, groups: Groups | None = None
    ) -> "Pool":
        """Make a pool from a search of the points, or of the first point in each group.

        Examples
        --------
        >>> points = np.array([[0], [2]])
        >>> len(Pool.over(Index(points), points, "first"))
        2
        """
        pool = cls.__new__(cls)
        pool._hold(searcher, points, ties, groups)
        return pool

    def _hold(self, searcher: Searcher, points: Any, ties: str, groups: Groups | None) -> None:
        if ties not in TIES:
            raise ValueError(f"ties must be 'first' or 'share', not {ties!r}")
        self.searcher, self.points, self.groups = searcher, points, groups
        self.shared = ties == "share"

    def __len__(self) -> int:
        return len(self.searcher if self.groups is None else self.groups.of_row)

    def neighbours(
        self, queries: Any, k: int, *, rows: ArrayLike | None = None, cost: int = 1
    ) -> Iterator[Batch]:
        """Yield, in batches of bounded size, some queries' positions and their neighbours.

        With ``queries=None`` the queries are the training points (all, or those in ``rows``),
        each left out of its own neighbours. ``cost`` is how many entries the caller will make of
        each one. Under ``"share"`` the batches are not in order.

        Examples
        --------
        >>> [found.indices for _, found in Pool([[0], [2], [3]]).neighbours(None, k=1)]
        [array([1, 2, 1])]
        """
        queries, left_out, count = self._read(queries, rows)
        available = len(self) - (left_out is not None)
        if not isinstance(k, int | np.integer) or not 1 <= k <= available:
            raise ValueError(f"k must be a whole number from 1 to {available}, not {k!r}")

        def search(batch: Integers, width: int) -> tuple[NDArray[np.bool_], Neighbours]:
            if left_out is not None:
                own = left_out[batch]
                return self._cut(*self.searcher.query(self.points[own], width), k, own)
            chosen = queries if len(batch) == count else queries[batch]
            return self._cut(*self.searcher.query(chosen, width), k, None)

        # One entry more than is needed shows whether a tie runs on; if so, look further.
        spare = self.shared + (left_out is not None)
        waiting, width = np.arange(count), int(k) + spare
        if self.shared:  # an entry is a group, which may hold many of the k rows
            width = min(width, 2 * int(k) * len(self.searcher) // len(self) + 64)
        if self.shared and count > 16 * TRIAL_QUERIES and 2 * k * TRIAL_QUERIES < BATCH_ENTRIES:
            # A trial shows how far ties run here, so that few queries need a second search.
            wide = min(2 * width + 8, len(self.searcher))
            _, trial = search(waiting[:: count // TRIAL_QUERIES], wide)
            width = 4 * wide
            if 2 * trial.query_count > TRIAL_QUERIES:
                width = int(np.quantile(np.diff(trial.offsets), 0.95)) + spare
        while True:
            width = min(width, len(self.searcher))
            size = max(1, BATCH_ENTRIES // max(width * cost, k))  # a sweep makes k answers
            unfinished = []
            for start in range(0, max(len(waiting), 1), size):
                batch = waiting[start : start + size]
                finished, neighbours = search(batch, width)
                unfinished.append(batch[~finished])
                if neighbours.query_count or not count:
                    yield batch[finished], neighbours
            waiting = np.concatenate(unfinished)
            if not len(waiting):
                return
            width *= 4

    def _read(self, queries: Any, rows: ArrayLike | None) -> tuple[Any, Integers | None, int]:
        """Return the queries as a table, the rows to leave out, and how many there are."""
        if queries is None:
            left_out = np.arange(len(self))[slice(None) if rows is None else np.asarray(rows)]
            return None, left_out, len(left_out)
        if getattr(queries, "ndim", 0) != 2 or hasattr(queries, "columns"):  # sparse stays sparse
            queries = np.atleast_2d(queries)
        return queries, None, queries.shape[0]

    def _cut(
        self, distances: Floats, indices: Integers, k: int, left_out: Integers | None
    ) -> tuple[NDArray[np.bool_], Neighbours]:
        """Keep each query's entries up to its k-th row; tell which queries have them all."""
        finished = np.ones(len(indices), bool)
        if not self.shared and left_out is None:
            offsets = np.arange(0, indices.size + 1, k)
            return finished, Neighbours.from_runs(distances.ravel(), indices.ravel(), offsets)
        if self.groups is None:
            sizes = np.ones_like(indices)
        else:
            sizes = self.groups.offsets[1:][indices] - self.groups.offsets[indices]
        if left_out is not None:
            own = left_out if self.groups is None else self.groups.of_row[left_out]
            sizes -= indices == own[:, None]
        rows_so_far = sizes.cumsum(axis=1)
        if self.shared:
            reach = distances[np.arange(len(indices)), (rows_so_far[:, :-1] < k).sum(axis=1)]
            keep = distances <= reach[:, None]
            if indices.shape[1] < len(self.searcher):
                finished = ~keep[:, -1]
            keep &= finished[:, None]
        else:
            keep = rows_so_far <= k
        keep &= sizes > 0
        return finished, Neighbours(
            distances[keep],
            indices[keep],
            offsets_of(keep.sum(axis=1)[finished]),
            sizes[keep],
            self.shared,
            None if left_out is None else left_out[finished],
        )

    def gather(
        self,
        queries: Any,
        k: int,
        answer: Callable[[Neighbours], Arrays],
        *,
        rows: ArrayLike | None = None,
        cost: int = 1,
    ) -> Arrays:
        """Call ``answer`` on each batch of neighbours, and join its arrays in query order.

        Examples
        --------
        >>> Pool([[0], [2]]).gather([[0], [5]], 1, lambda found: (found.distances,))
        (array([0., 3.]),)
        """
        queries, _, count = self._read(queries, rows)
        batches = self.neighbours(queries, k, rows=rows, cost=cost)
        return assemble(((positions, answer(found)) for positions, found in batches), count)


def assemble(batches: Iterable[tuple[Integers, Arrays]], count: int) -> Arrays:
    """Put each batch's arrays at their positions among ``count`` queries."""
    wholes: Arrays = ()
    for positions, parts in batches:
        if len(positions) == count:
            return parts
        if not wholes:
            size = sum(part.itemsize * math.prod(part.shape[1:]) for part in parts)
            require_memory(count * size, "the predictions")
            wholes = tuple(np.empty((count, *part.shape[1:]), part.dtype) for part in parts)
        for whole, part in zip(wholes, parts, strict=True):
            whole[positions] = part
    return wholes
