"""The neighbours of a batch of queries, and the weight that each one carries."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nearkin.engine.compile import inline, kernel
from nearkin.index import MISSING
from nearkin.learn.arrays import Floats, Integers, offsets_of, owners_of

Weighting: TypeAlias = str | Callable[[Floats], ArrayLike]

WEIGHTINGS = ("uniform", "distance")
EVERY_NEIGHBOUR = MISSING  # a k that no neighbourhood reaches


class Neighbours(NamedTuple):
    """Each query's neighbours, nearest first, stored end to end.

    Attributes
    ----------
    distances, indices
        One entry for each neighbouring row, or each group of identical rows.
    offsets
        Query ``q`` owns the entries from ``offsets[q]`` up to ``offsets[q + 1]``.
    sizes
        How many rows each entry stands for.
    shared
        Whether equally distant entries form one *shell*, whose rows are all treated alike.
        Otherwise each entry is a shell of its own.
    left_out
        Under leave-one-out, the training row that each query is.

    Examples
    --------
    >>> Neighbours.from_table([[0.5, 2.0]], [[7, 3]]).weigh("distance", k=2)
    array([1.  , 0.25])
    """

    distances: Floats
    indices: Integers
    offsets: Integers
    sizes: Integers
    shared: bool = False
    left_out: Integers | None = None

    @classmethod
    def from_runs(cls, distances: Floats, indices: Integers, offsets: Integers) -> "Neighbours":
        """Wrap the result of ``Index.within``.

        Examples
        --------
        >>> Neighbours.from_runs(np.array([0.5]), np.array([7]), np.array([0, 1])).sizes
        array([1])
        """
        return cls(distances, indices, offsets, np.ones(len(indices), np.int64))

    @classmethod
    def from_table(cls, distances: ArrayLike, indices: ArrayLike) -> "Neighbours":
        """Wrap the result of ``Index.query``, skipping slots that hold no neighbour.

        Examples
        --------
        >>> Neighbours.from_table([[0.5, math.inf]], [[7, MISSING]]).indices
        array([7])
        """
        distances, indices = np.asarray(distances, np.float64), np.asarray(indices, np.int64)
        if distances.ndim != 2 or distances.shape != indices.shape:
            raise ValueError("distances and indices must be 2-D arrays of the same shape")
        found = indices != MISSING
        return cls.from_runs(distances[found], indices[found], offsets_of(found.sum(axis=1)))

    @property
    def query_count(self) -> int:
        """The number of queries.

        Examples
        --------
        >>> Neighbours.from_table([[0.5, 2.0]], [[7, 3]]).query_count
        1
        """
        return len(self.offsets) - 1

    def weigh(self, weighting: Weighting, k: int) -> Floats:
        """Return the weight of one row of each entry. Only a function's weights depend on k.

        Examples
        --------
        >>> Neighbours.from_table([[0.5, 2.0]], [[7, 3]]).weigh(lambda table: 3 - table, k=2)
        array([2.5, 1. ])
        """
        if callable(weighting):
            return self._weigh_with(weighting, k)
        if weighting == "uniform":
            return np.ones(len(self.distances))
        if weighting == "distance":
            weights = np.empty(len(self.distances))
            _invert_distances(self.distances, self.offsets, weights)
            return weights
        raise ValueError(f"weights must be 'uniform', 'distance' or a function, not {weighting!r}")

    def portions(self, k: int) -> Floats:
        """Return how much of a place among the k nearest each row of each entry holds.

        Examples
        --------
        >>> Neighbours.from_table([[2.0, 2.0]], [[3, 7]])._replace(shared=True).portions(k=1)
        array([0.5, 0.5])
        """
        portions = np.zeros(len(self.distances))
        _share_places(self.distances, self.offsets, self.sizes, self.shared, k, portions)
        return portions

    def _weigh_with(self, function: Callable[[Floats], ArrayLike], k: int) -> Floats:
        """Show the function each query's k distances; a shell gets the mean of its places."""
        owners = owners_of(self.offsets)
        rows_before = offsets_of(self.sizes)
        places = np.clip(k - (rows_before[:-1] - rows_before[self.offsets[owners]]), 0, self.sizes)
        if places.sum() != k * self.query_count:
            raise ValueError("a weight function needs the same number of neighbours for each query")
        table = np.repeat(self.distances, places).reshape(-1, k)
        weights = np.asarray(function(table), np.float64)
        if weights.shape not in (table.shape, (1, k)):  # one row weighs every query by rank
            raise ValueError(f"the weight function gave shape {weights.shape}, not {table.shape}")
        weights = np.broadcast_to(weights, table.shape).ravel()
        weights = finite_weights(weights, np.arange(0, table.size + 1, k))
        opens_shell = np.ones(len(owners), bool)
        if self.shared:
            opens_shell[1:] = (self.distances[1:] != self.distances[:-1]) | (np.diff(owners) > 0)
        shells = np.cumsum(opens_shell) - 1
        totals = np.bincount(np.repeat(shells, places), weights, len(shells))
        means: Floats = totals[shells] / np.maximum(np.bincount(shells, places), 1)[shells]
        return means


def finite_weights(weights: Floats, offsets: Integers) -> Floats:
    """Check a function's weights. Infinite ones, as from 1 / 0, take all of a query's weight."""
    if np.isfinite(weights).all():
        return weights
    if not (weights > -math.inf).all():
        raise ValueError("the weight function gave NaN or minus infinity")
    owners, infinite = owners_of(offsets), np.isinf(weights)
    return np.where(np.bincount(owners, infinite)[owners] > 0, infinite, weights)


@inline
def measure_shell(
    distances: Floats, sizes: Integers, shared: bool, start: int, stop: int
) -> tuple[int, int]:
    """Return where the shell that begins at ``start`` ends, and how many rows it holds."""
    end, rows = start + 1, sizes[start]
    while shared and end < stop and distances[end] == distances[start]:
        rows += sizes[end]
        end += 1
    return end, rows


@kernel
def _invert_distances(distances: Floats, offsets: Integers, weights: Floats) -> None:
    for query in range(len(offsets) - 1):
        start, stop = offsets[query], offsets[query + 1]
        if start == stop:
            continue
        nearest = distances[start]
        if nearest == 0 or nearest == math.inf:  # exact matches take all the weight
            for entry in range(start, stop):
                weights[entry] = distances[entry] == nearest
        else:
            # A power of two keeps the weights from overflowing, and rounds just as 1 / d does.
            scale = math.ldexp(0.5, math.frexp(nearest)[1])
            for entry in range(start, stop):
                weights[entry] = scale / distances[entry]


@kernel
def _share_places(
    distances: Floats, offsets: Integers, sizes: Integers, shared: bool, k: int, portions: Floats
) -> None:
    for query in range(len(offsets) - 1):
        start, stop, places = offsets[query], offsets[query + 1], k
        while start < stop and places > 0:
            end, rows = measure_shell(distances, sizes, shared, start, stop)
            for entry in range(start, end):
                portions[entry] = min(places, rows) / rows
            start, places = end, places - rows
