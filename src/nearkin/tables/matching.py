"""Finds, for each row of a left table, its nearest rows in a right table."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.index import MISSING, Index
from nearkin.tables.keys import Keys, Labels, pair_keys
from nearkin.tables.read import Table, TableFile

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")

_CELLS_PER_STEP = 4_000_000
_MANY_NEIGHBOURS = 32

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Request:
    """What to join on. :func:`nearkin.join` describes each field."""

    on: Sequence[str] = ()
    lat: str | None = None
    lon: str | None = None
    k: int = 1
    within: float | None = None
    same: Sequence[str] = ()
    different: str | None = None
    metric: str | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        places = [self.lat is not None, self.lon is not None]
        if any(places) if self.on else not all(places):
            raise ValueError("say what to join on: either --on, or both --lat and --lon")
        if not self.on and self.metric not in (None, "haversine"):
            raise ValueError("--metric goes with --on: places are measured along the Earth")
        if self.on and self.metric not in (None, *METRICS):
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {self.metric!r}")
        if not hasattr(self.k, "__index__") or operator.index(self.k) < 1:
            raise ValueError(f"k must be a whole number, 1 or more, not {self.k!r}")
        if self.within is not None and not self.within >= 0:
            raise ValueError(f"within must be 0 or more, not {self.within!r}")


class Matches(NamedTuple):
    """One entry for each pair found, and one with nulls for each left row that has none."""

    left: Rows
    right: pl.Series
    distance: pl.Series


@dataclass
class Tally:
    """Counts of rows, for the user."""

    left: int = 0
    incomplete: int = 0
    """Left rows that lack a coordinate or a label."""
    unmatched: int = 0
    """Other left rows with no match."""
    unusable: int = 0
    """Right rows that lack a coordinate or a label."""
    guesses: list[str] = field(default_factory=list)
    """How each file was read, if that was a guess which could be wrong unnoticed."""


class Matcher:
    """Reads the right table once, and then matches any number of left rows against it."""

    def __init__(self, left: TableFile, right: TableFile, request: Request) -> None:
        self._request = request
        self._metric = request.metric or ("euclidean" if request.on else "haversine")
        self._left = left
        coordinates = request.on or [str(request.lat), str(request.lon)]
        self._keys, keys = pair_keys(left, right, coordinates, request.same, request.different)
        if not request.on and len(keys.coordinates) != 2:
            raise ValueError("--lat and --lon take one column each")
        self.right = right.read(keys.kinds, list(keys.kinds))
        self._labels = Labels(self.right.values, keys)
        self._points, self._groups, self._others, rows = self._describe(self.right, keys)
        self._members = dict(_by_group(rows, self._groups))
        self._indexes: dict[int, Index] = {}
        self._k = max(1, min(request.k, max(map(len, self._members.values()), default=0)))
        self._step = max(1, _CELLS_PER_STEP // (self._k * len([*left.columns, *right.columns])))
        self.tally = Tally(unusable=len(self.right) - len(rows), guesses=list(self.right.notes))

    def least_rows(self, left_rows: int) -> int:
        """Return the number of rows that `left_rows` complete rows are sure to become."""
        request = self._request
        filtered = request.within is not None or request.same or request.different is not None
        return left_rows if filtered else left_rows * self._k

    def __iter__(self) -> Iterator[tuple[Table, Matches]]:
        """Yield each batch of left rows with its matches, in pieces if these are many."""
        for batch in self._left.batches(self._keys.kinds, list(self._keys.kinds)):
            points, groups, others, rows = self._describe(batch, self._keys)
            self.tally.guesses += batch.notes
            self.tally.left += len(batch)
            self.tally.incomplete += len(batch) - len(rows)
            for start in range(0, max(len(batch), 1), self._step):
                stop = min(start + self._step, len(batch))
                some = rows[slice(*np.searchsorted(rows, [start, stop]))] - start
                span = slice(start, stop)
                distances, found = self._search(points[span], groups[span], others[span], some)
                self.tally.unmatched += int(np.count_nonzero(found[some, 0] == MISSING))
                yield batch, _listed(distances, found, start)

    def _describe(self, table: Table, keys: Keys) -> tuple[Floats, Rows, Rows, Rows]:
        """Return each row's point, its `same` and `different` codes, and the complete rows."""
        points = keys.points(table, self._metric)
        groups = self._labels.codes(table.values, keys.same, "same")
        others = self._labels.codes(table.values, keys.different, "different")
        complete = (groups >= 0) & (others >= 0) & ~np.isnan(points).any(axis=1)
        return points, groups, others, np.flatnonzero(complete)

    def _search(
        self, points: Floats, groups: Rows, others: Rows, rows: Rows
    ) -> tuple[Floats, Rows]:
        """Return the distances to the nearest right rows, and their numbers, for `rows`."""
        answers = []
        for group, asking in _by_group(rows, groups):
            if group in self._members:
                answers.append((asking, *self._ask(group, points[asking], others[asking])))
        width = max((found.shape[1] for *_, found in answers), default=1)
        distances = np.full((len(points), width), np.inf)
        nearest = np.full((len(points), width), MISSING)
        for asking, lengths, found in answers:
            distances[asking, : found.shape[1]] = lengths
            nearest[asking, : found.shape[1]] = found
        return distances, nearest

    def _ask(self, group: int, points: Floats, others: Rows) -> tuple[Floats, Rows]:
        members, request = self._members[group], self._request
        if group not in self._indexes:
            stored = self._points[members]
            self._indexes[group] = Index(stored, self._metric, threads=request.threads)
        index = self._indexes[group]
        k = min(self._k, len(members))
        reach = math.inf if request.within is None else request.within
        if k > _MANY_NEIGHBOURS and reach < math.inf:  # A huge k means "all that are in reach".
            k = max(1, min(k, int(index.count_within(points, reach).max())))
        labels = (self._others[members], others) if request.different is not None else None
        distances, found = index.query(points, k, max_distance=reach, different=labels)
        return distances, np.where(found == MISSING, MISSING, members.take(found, mode="clip"))


def _by_group(rows: Rows, groups: Rows) -> Iterator[tuple[int, Rows]]:
    """Yield each group among `rows`, with its rows in order."""
    codes = groups[rows]
    if (codes != codes[:1]).any():
        order = np.argsort(codes, kind="stable")
        rows, codes = rows[order], codes[order]
    starts = np.flatnonzero(np.diff(codes, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
        yield int(codes[start]), rows[start:stop]


def _listed(distances: Floats, found: Rows, first_row: int) -> Matches:
    kept = found != MISSING
    kept[:, 0] = True
    right, distance = pl.Series(found[kept]), pl.Series("distance", distances[kept])
    if (absent := right == MISSING).any():
        right, distance = right.set(absent, None), distance.set(absent, None)
    return Matches(np.nonzero(kept)[0] + first_row, right, distance)
