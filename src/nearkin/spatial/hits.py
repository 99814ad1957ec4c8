"""The result of a radius search, in each of the containers that SciPy returns."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nearkin.limits import require_memory
from nearkin.spatial.arguments import Array

PAIR_TYPES = ("set", "ndarray")
MATRIX_TYPES = ("dok_matrix", "coo_matrix", "dict", "ndarray")

_RECORD = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)

# What one hit costs in CPython: a list slot and an int; a hash slot, a tuple and its contents.
_LISTED_BYTES, _HASHED_BYTES = 48, 200


def check_output_type(output_type: str, allowed: tuple[str, ...]) -> None:
    """Refuse an unknown container before the search is paid for."""
    if output_type not in allowed:
        raise ValueError(f"output_type must be one of {', '.join(allowed)}, not {output_type!r}")


class Hits(NamedTuple):
    """Query ``i`` found the stored rows ``indices[offsets[i]:offsets[i + 1]]``."""

    distances: Array
    indices: Array
    offsets: Array

    @classmethod
    def none(cls, queries: int) -> "Hits":
        """Return what an empty tree finds."""
        return cls(np.empty(0), np.empty(0, np.int64), np.zeros(queries + 1, np.int64))

    def query_of_each(self) -> Array:
        """Return the number of the query that found each hit."""
        return np.arange(len(self.offsets) - 1).repeat(self.offsets[1:] - self.offsets[:-1])

    def lists(self, stored: int) -> list[list[int]]:
        """Return an ascending list of rows for each query."""
        require_memory(_LISTED_BYTES * len(self.indices), "the lists of neighbours")
        if len(self.offsets) == 2:
            return [sorted(self.indices.tolist())]
        # Lifting each query's rows above the last one's lets a single sort order every list.
        lifts = self.query_of_each() * stored
        rows = self.indices + lifts
        rows.sort()
        rows -= lifts
        flat = rows.tolist()
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def pairs(self, output_type: str) -> set[tuple[int, int]] | Array:
        """Return each pair ``i < j`` of a search of the stored points against themselves."""
        first = self.query_of_each()
        once = (first < self.indices).nonzero()[0]
        if output_type == "set":
            require_memory(_HASHED_BYTES * len(once), "the set of pairs")
            return set(zip(first[once].tolist(), self.indices[once].tolist(), strict=True))
        pairs = np.empty((len(once), 2), np.intp)
        pairs[:, 0], pairs[:, 1] = first[once], self.indices[once]
        return pairs

    def matrix(self, stored: int, output_type: str) -> Any:
        """Return the distances as a sparse matrix with a row for each query."""
        rows = self.query_of_each()
        if output_type == "ndarray":
            records = np.empty(len(rows), _RECORD)
            records["i"], records["j"], records["v"] = rows, self.indices, self.distances
            return records
        if output_type == "dict":
            return self._dictionary(rows)

        from scipy import sparse  # a fifth of a second that other searches need not pay

        shape = len(self.offsets) - 1, stored
        if output_type == "coo_matrix":
            return sparse.coo_matrix((self.distances, (rows, self.indices)), shape)
        matrix = sparse.dok_matrix(shape)
        matrix._dict = self._dictionary(rows)  # its public update() checks each key in Python
        return matrix

    def _dictionary(self, rows: Array) -> dict[tuple[int, int], float]:
        require_memory(_HASHED_BYTES * len(rows), "the dictionary of distances")
        keys = zip(rows.tolist(), self.indices.tolist(), strict=True)
        return dict(zip(keys, self.distances.tolist(), strict=True))
