"""Room for the answer to a search."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.engine.arrays import NO_INT64, Array
from nearkin.engine.compile import inline

MISSING = int(np.iinfo(np.int64).max)
"""The row number in a slot with no neighbour. Using it as an index raises."""


class Neighbours(NamedTuple):
    """Room for neighbours, flat: `k` for each query, or as many as `offsets` give it."""

    distances: Array
    rows: Array
    k: int  # with offsets, the most that any query has
    offsets: Array = NO_INT64

    @staticmethod
    def empty(count: int, k: int, offsets: Array = NO_INT64) -> "Neighbours":
        """Allocate room for `count` queries."""
        total = offsets[-1] if len(offsets) else count * k
        return Neighbours(np.empty(total), np.empty(total, np.int64), k, offsets)

    @property
    def usual_k(self) -> int:
        """The mean number of neighbours, for estimates of effort."""
        return len(self.rows) // (len(self.offsets) - 1) + 1 if len(self.offsets) else self.k

    def sized_for(self, start: int, stop: int) -> "Neighbours":
        """Return the same room, with a `k` that is enough only for queries `start` to `stop`."""
        if not len(self.offsets):
            return self
        most = (self.offsets[start + 1 : stop + 1] - self.offsets[start:stop]).max()
        return Neighbours(self.distances, self.rows, max(int(most), 1), self.offsets)

    def select(self, start: int, stop: int) -> "Neighbours":
        """Return the room of queries `start` to `stop`."""
        if len(self.offsets):
            offsets = self.offsets[start : stop + 1]
            room, k = slice(offsets[0], offsets[-1]), self.sized_for(start, stop).k
            return Neighbours(self.distances[room], self.rows[room], k, offsets - offsets[0])
        if (stop - start) * self.k == len(self.rows):
            return self
        room = slice(start * self.k, stop * self.k)
        return Neighbours(self.distances[room], self.rows[room], self.k)


@inline
def place_of(neighbours: Neighbours, q: int) -> tuple[int, int]:
    """Where the neighbours of query `q` start and stop."""
    if len(neighbours.offsets):
        return neighbours.offsets[q], neighbours.offsets[q + 1]
    return q * neighbours.k, (q + 1) * neighbours.k


@inline
def mark_missing(neighbours: Neighbours, start: int, stop: int) -> None:
    """Mark slots as having no neighbour."""
    for i in range(start, stop):
        neighbours.distances[i], neighbours.rows[i] = math.inf, MISSING


class Counts(NamedTuple):
    """Room for a count for each query."""

    counts: Array
    offsets: Array = NO_INT64  # of the rows that each stored row stands for, or empty if one
    k: int = 1

    @property
    def usual_k(self) -> int:
        """A count takes about the effort of one neighbour."""
        return self.k

    def sized_for(self, start: int, stop: int) -> "Counts":
        """Return the same room."""
        return self


Answer = Neighbours | Counts
