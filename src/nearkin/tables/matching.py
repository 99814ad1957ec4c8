"""Finds, for each row of a left table, its nearest rows in a right table."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.index import MISSING, Index
from nearkin.limits import require_memory
from nearkin.tables.bundles import SMALL_GROUP, Floats, Rows, bundle_groups, first_of_group
from nearkin.tables.formats.source import CELL_BYTES
from nearkin.tables.keys import Keys, Labels, pair_keys
from nearkin.tables.read import Table, TableFile

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")

_CELLS_PER_STEP = 4_000_000
_QUERIES_PER_BUNDLE = 8192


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
        if self.within is not None and not (
            isinstance(self.within, Real) and float(self.within) >= 0
        ):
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
    matched: int = 0
    incomplete: int = 0
    """Left rows that lack a coordinate or a label."""
    unusable: int = 0
    """Right rows that lack a coordinate or a label."""
    guesses: list[str] = field(default_factory=list)
    """What the user should hear of how the tables were read."""


class _Side(NamedTuple):
    """A table's rows as the search sees them."""

    points: Floats
    groups: Rows
    """Codes for the `same` columns."""
    labels: Rows
    """Codes for the `different` column."""
    complete: Rows
    """The rows that have all of these."""


class Matcher:
    """Reads the right table once, and then matches any number of left rows against it."""

    def __init__(self, left: TableFile, right: TableFile, request: Request) -> None:
        self._request = request
        self._metric = request.metric or ("euclidean" if request.on else "haversine")
        self._reach = math.inf if request.within is None else request.within
        coordinates = request.on or [str(request.lat), str(request.lon)]
        self._keys, keys = pair_keys(left, right, coordinates, request.same, request.different)
        if not request.on and len(keys.coordinates) != 2:
            raise ValueError("--lat and --lon take one column each")
        self._left = left
        self._width = len(left.columns) + len(right.columns) + 1

        self.right = right.read(keys.kinds, list(keys.kinds))
        self._same = Labels(self.right.values, keys.same)
        self._different = Labels(self.right.values, keys.different)
        self._stored = stored = self._describe(self.right, keys)
        self._most = np.minimum(self._sizes(stored), min(request.k, len(self.right)))
        self._indexes: dict[int, Index] = {}
        unusable = len(self.right) - len(stored.complete)
        self.tally = Tally(unusable=unusable, guesses=list(self.right.notes))

    def matches(self, *, in_memory: bool) -> Iterator[tuple[Table, Matches]]:
        """Yield each batch of left rows with its matches, in pieces if these are many.

        If the caller keeps them all `in_memory`, too many are refused before the search.
        """
        stored = self._stored
        for number, batch in enumerate(self._left.batches(self._keys.kinds, [*self._keys.kinds])):
            side = self._describe(batch, self._keys)
            if not number:  # The first batch shows how busy each group will be.
                self._bundles = bundle_groups(self._sizes(stored), self._sizes(side))
                self._members = dict(_by_group(stored.complete, self._bundles[stored.groups]))
            self.tally.guesses += batch.notes
            self.tally.left += len(batch)
            self.tally.incomplete += len(batch) - len(side.complete)
            wanted = self._wanted(side)
            ends = np.maximum(wanted, 1).cumsum()
            if in_memory and len(ends):
                size = int(ends[-1]) * self._width * CELL_BYTES
                require_memory(size, f"a join with {ends[-1]:,} rows")
            cuts = np.flatnonzero(np.diff(ends * self._width // _CELLS_PER_STEP)) + 1
            for start, stop in itertools.pairwise([0, *cuts.tolist(), len(batch)]):
                yield batch, self._match(side, wanted, start, stop)

    def _describe(self, table: Table, keys: Keys) -> _Side:
        points = keys.points(table, self._metric)
        groups = self._same.codes(table.values, keys.same)
        labels = self._different.codes(table.values, keys.different)
        complete = (groups >= 0) & (labels >= 0)
        complete[np.flatnonzero(np.isnan(points)) // points.shape[1]] = False
        return _Side(points, groups, labels, np.flatnonzero(complete))

    def _sizes(self, side: _Side) -> Rows:
        """Count the rows of each group, and last those whose labels only the left table has."""
        return np.bincount(side.groups[side.complete], minlength=len(self._same) + 1)

    def _index(self, bundle: int) -> Index:
        if bundle not in self._indexes:
            points = self._stored.points.take(self._members[bundle], axis=0)
            self._indexes[bundle] = Index(points, self._metric, threads=self._request.threads)
        return self._indexes[bundle]

    def _wanted(self, side: _Side) -> Rows:
        """Return the most matches that each row can have."""
        wanted = np.zeros(len(side.points), np.int64)
        wanted[side.complete] = self._most[side.groups[side.complete]]
        if self._reach < math.inf:  # A huge k then means "all that are in reach".
            for group, rows in _by_group(np.flatnonzero(wanted > SMALL_GROUP), side.groups):
                in_reach = self._index(group).count_within(side.points[rows], self._reach)
                wanted[rows] = np.minimum(wanted[rows], in_reach)
        return wanted

    def _match(self, side: _Side, wanted: Rows, start: int, stop: int) -> Matches:
        """Match the rows from `start` to `stop`, giving each its own run of slots."""
        sizes = np.maximum(wanted[start:stop], 1)
        firsts = sizes.cumsum() - sizes
        right, distances = np.full(sizes.sum(), MISSING), np.empty(sizes.sum())
        bundles = self._bundles[side.groups[start:stop]]
        for alike in _by_size(np.flatnonzero(wanted[start:stop]), sizes):
            asked, answers = [], []
            k = int(sizes[alike].max())
            for bundle, rows in _by_group(alike, bundles):
                for step in _in_steps(rows) if self._is_shared(bundle) else [rows]:
                    asked.append(step)
                    answers.append(self._ask(bundle, side, step + start, k))
            lengths, found = map(np.concatenate, zip(*answers, strict=True))
            filled = found != MISSING
            slots = (firsts[np.concatenate(asked), np.newaxis] + np.arange(k))[filled]
            right[slots], distances[slots] = found[filled], lengths[filled]

        kept = right != MISSING
        self.tally.matched += int(np.count_nonzero(kept[firsts]))
        kept[firsts] = True
        left = np.repeat(np.arange(start, stop), sizes)[kept]
        rows_found, distance = pl.Series(right[kept]), pl.Series("distance", distances[kept])
        if (absent := rows_found == MISSING).any():
            rows_found, distance = rows_found.set(absent, None), distance.set(absent, None)
        return Matches(left, rows_found, distance)

    def _ask(self, bundle: int, side: _Side, rows: Rows, k: int) -> tuple[Floats, Rows]:
        """Return `k` slots for each of `rows`: distances, and positions in the right table."""
        members, shared, labels = self._members[bundle], self._is_shared(bundle), None
        if self._request.different is not None:
            labels = (self._stored.labels[members], side.labels[rows])
        points, count = side.points.take(rows, axis=0), len(members) if shared else k
        index = self._index(bundle)
        lengths, found = index.query(
            points, min(count, len(members)), max_distance=self._reach, different=labels
        )
        if shared or len(members) < k:
            groups = self._stored.groups[members], side.groups[rows]
            lengths, found = first_of_group(lengths, found, *groups, k)
        return lengths, np.where(found == MISSING, MISSING, members.take(found, mode="clip"))

    def _is_shared(self, bundle: int) -> bool:
        return bundle >= len(self._bundles)


def _in_steps(rows: Rows) -> Iterator[Rows]:
    for start in range(0, len(rows), _QUERIES_PER_BUNDLE):
        yield rows[start : start + _QUERIES_PER_BUNDLE]


def _by_size(rows: Rows, sizes: Rows) -> Iterator[Rows]:
    """Split `rows` so that sizes differ under twofold, and one crowded row does not slow all."""
    own = sizes[rows]
    if len(own) and own.max() < 2 * own.min():
        yield rows
    else:
        for _, places in _by_group(np.arange(len(rows)), np.log2(own).astype(np.int64)):
            yield rows[places]


def _by_group(rows: Rows, groups: Rows) -> Iterator[tuple[int, Rows]]:
    """Yield each group among `rows`, with its rows in order."""
    codes = groups[rows]
    if (codes != codes[:1]).any():
        # NumPy sorts short integers several times faster.
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        rows, codes = rows[order], codes[order]
    starts = np.flatnonzero(np.diff(codes, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
        yield int(codes[start]), rows[start:stop]
