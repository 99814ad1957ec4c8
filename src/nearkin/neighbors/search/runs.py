"""The result of a radius search: a run of neighbours for each query."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.engine.compile import kernel
from nearkin.engine.ordering import SORT_SPARE, sort_neighbours
from nearkin.engine.threads import run_spans
from nearkin.learn.arrays import Floats, Integers, offsets_of

SORTED_AT_ONCE = 2**17  # entries in one thread's task


class Runs(NamedTuple):
    """Each query's neighbours, end to end, as ``Index.within`` gives them."""

    distances: Floats
    indices: Integers
    offsets: Integers

    @classmethod
    def from_pairs(cls, pairs: NDArray[np.void], queries: int, rows: int) -> "Runs":
        """Arrange the engine's unordered pairs by query, and then by row."""
        order = (pairs["i"] * rows + pairs["j"]).argsort()
        offsets = pairs["i"][order].searchsorted(np.arange(queries + 1))
        return cls(pairs["v"][order], pairs["j"][order], offsets)

    @classmethod
    def join(cls, parts: list["Runs"]) -> "Runs":
        """Put the results of consecutive batches of queries together."""
        distances, indices, offsets = zip(*parts, strict=True)
        lengths = np.concatenate([np.diff(part) for part in offsets])
        return cls(np.concatenate(distances), np.concatenate(indices), offsets_of(lengths))

    def select(self, keep: NDArray[np.bool_]) -> "Runs":
        """Return the entries marked in ``keep``."""
        if keep.all():
            return self
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~keep), self.offsets)
        return Runs(self.distances[keep], self.indices[keep], offsets)

    def without(self, rows: Integers) -> "Runs":
        """Leave one row out of each query's neighbours."""
        return self.select(self.indices != np.repeat(rows, np.diff(self.offsets)))

    def sort(self, by_row: bool, threads: int | None) -> "Runs":
        """Order each query's neighbours, in place: by row, or by distance and then row."""

        def task(start: int, stop: int) -> None:
            offsets = self.offsets[start : stop + 1]
            room = 2 * (int(np.diff(offsets).max()) + SORT_SPARE)
            scratch = np.empty(room), np.empty(room, np.int64)
            bits = self.distances.view(np.int64)
            _sort_runs(self.distances, bits, self.indices, offsets, by_row, *scratch)

        count = len(self.offsets) - 1
        run_spans(task, count, 1 + count * SORTED_AT_ONCE // (len(self.indices) + 1), threads)
        return self

    def split(self, entries: NDArray[Any]) -> NDArray[np.object_]:
        """Cut ``entries`` into an array of arrays, one for each query."""
        pieces = [entries[start:stop] for start, stop in pairwise(self.offsets.tolist())]
        return np.fromiter(pieces, object, len(pieces))


@kernel
def _sort_runs(
    distances: Floats,
    distance_bits: Integers,
    indices: Integers,
    offsets: Integers,
    by_row: bool,
    keys: Floats,
    riders: Integers,
) -> None:
    # To sort by row, the two swap parts: rows are the keys, and distances ride along as bits.
    rider_source = distance_bits if by_row else indices
    for run in range(len(offsets) - 1):
        start, count = offsets[run], offsets[run + 1] - offsets[run]
        for place in range(count):
            keys[place] = indices[start + place] if by_row else distances[start + place]
            riders[place] = rider_source[start + place]
        first = sort_neighbours(keys, riders, count)
        for place in range(count):
            rider_source[start + place] = riders[first + place]
            if by_row:
                indices[start + place] = int(keys[first + place])
            else:
                distances[start + place] = keys[first + place]
