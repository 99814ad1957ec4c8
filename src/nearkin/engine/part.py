"""One fixed set of points, with its duplicates grouped and its filters applied."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.engine import groups as grouping
from nearkin.engine.answers import MISSING, Answer, Neighbours
from nearkin.engine.arrays import Array
from nearkin.engine.compile import kernel
from nearkin.engine.grouped import Grouped
from nearkin.engine.groups import Groups
from nearkin.engine.inputs import NO_FILTER, Filter, Queries
from nearkin.engine.kdtree.tree import Tree
from nearkin.engine.metrics import Metric
from nearkin.engine.planner import Planner, count_steps, starts_with_tree
from nearkin.engine.scan.scan import Scan


class Settings(NamedTuple):
    """How to search."""

    metric: Metric
    algorithm: str
    threads: int | None


def typical_size(source: Array) -> float:
    """Return the rough magnitude of the values, ignoring zeros and a few outliers."""
    if source.dtype.kind != "f":
        return 1.0
    if 2.0**-30 < max(map(abs, source[len(source) // 2, :8].tolist())) < 2.0**30:
        return 1.0
    sample = np.abs(source[:: len(source) // 16 + 1])
    sizes = np.sort(sample.max(axis=1)[sample.any(axis=1)])
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


def working_precision(source: Array, metric: Metric) -> np.dtype[Any]:
    """Return float32 if it holds the points exactly and can screen them well, else float64."""
    fits = source.itemsize <= (4 if source.dtype.kind == "f" else 2)
    single = fits and metric.is_mild and 2.0**-30 < typical_size(source) < 2.0**30
    return np.dtype(np.float32 if single else np.float64)


class Part:
    """Points numbered from 0. Runs of identical ones are stored once, and searched as one."""

    def __init__(self, source: Array, settings: Settings, groups: Groups | None = None) -> None:
        self.size, self._grouped = len(source), None if groups is None else Grouped(groups)
        self._positions: tuple[Array, Array] | None = None
        dtype = working_precision(source, settings.metric)
        if groups is None:
            with_tree = starts_with_tree(
                self.size, source.shape[1], settings.algorithm, settings.metric
            )
            if with_tree or not grouping.has_crowds(source):
                self.planner = Planner(source, dtype, *settings)
                if not isinstance(self.planner.searcher, Tree) or not self.planner.searcher.crowded:
                    return
            groups = grouping.group_rows(source)
            self._grouped = Grouped(groups)
        self.planner = Planner(source[groups.first], dtype, *settings)

    @property
    def grouped(self) -> bool:
        """Whether duplicates are held as groups."""
        return self._grouped is not None

    @property
    def nbytes(self) -> int:
        """The memory held."""
        extras = [*(self._grouped.groups if self._grouped else ()), *(self._positions or ())[1:]]
        return self.planner.searcher.nbytes + sum(array.nbytes for array in extras)

    def coordinates(self, rows: Array) -> Array:
        """Return the points in `rows`."""
        searcher, known = self.planner.searcher, self._positions
        stored = rows if self._grouped is None else self._grouped.groups.of_row[rows]
        if isinstance(searcher, Scan):
            return searcher.coordinates(stored)
        if known is None or known[0] is not searcher.points.rows:
            known = searcher.points.rows, np.empty(searcher.size, np.int32)
            known[1][known[0]] = np.arange(searcher.size, dtype=np.int32)
            self._positions = known
        return searcher.coordinates(known[1][stored])

    def search(self, settings: Settings, queries: Queries, wanted: Filter, answer: Answer) -> None:
        """Fill in `answer` from the rows that `wanted` admits."""
        metric, _, threads = settings
        if len(wanted.kept) and self._cheaper_alone(metric, queries, wanted, answer):
            self._search_alone(settings, queries, wanted, answer)
            return
        searcher, grouped = self.planner.choose(metric, queries, answer, threads), self._grouped
        if grouped is None:
            searcher.search(metric, queries, wanted, answer, threads)
        elif len(wanted.labels) and grouped.crowds(searcher).mix(wanted.labels):
            # Split the groups by label, so that each is skipped or found whole.
            groups = grouping.group_rows(np.column_stack([grouped.groups.of_row, wanted.labels]))
            split = Part(self.coordinates(np.arange(self.size)), settings, groups)
            split.search(settings, queries, wanted, answer)
        else:
            grouped.search(searcher, metric, queries, wanted, answer, threads)

    def _cheaper_alone(
        self, metric: Metric, queries: Queries, wanted: Filter, answer: Answer
    ) -> bool:
        """Whether indexing the kept rows costs less than skipping the others."""
        planner, searcher = self.planner, self.planner.searcher
        kept, count, k = int(np.count_nonzero(wanted.kept)), len(queries.values), answer.usual_k
        if kept == 0:
            return True
        if isinstance(searcher, Scan):
            copying = 3e5 + 8 * kept * planner.dimensions
            return bool(count * planner.scan_cost(k) * (1 - kept / self.size) > copying)
        building = 1.5 * planner.build_cost(kept)
        if count * k * (self.size / kept - 1) * 20 > building:
            return True
        if count * self.size * 4 < building or count < 64:
            return False
        # The kept rows may all lie far away, which only a trial shows. Groups allow no quick one.
        if self.grouped:
            return True
        steps = [
            count_steps(searcher, metric, queries, each, answer) for each in (wanted, NO_FILTER)
        ]
        return bool(count * (steps[0] * 1.5 - steps[1]) * planner.step_cost() > building)

    def _search_alone(
        self, settings: Settings, queries: Queries, wanted: Filter, answer: Any
    ) -> None:
        rows = np.flatnonzero(wanted.kept.view(bool))
        rows = rows[wanted.leaves(rows)] if len(wanted.removed_in) else rows
        if not len(rows):
            answer.distances[:], answer.rows[:] = np.inf, MISSING
        else:
            labels = wanted.labels[rows] if len(wanted.labels) else wanted.labels
            alone = Part(self.coordinates(rows), settings)
            alone.search(settings, localise(queries, rows), Filter(labels=labels), answer)
            rename(answer, rows)


def localise(queries: Queries, rows: Array) -> Queries:
    """Renumber the queries' own rows as places in the sorted `rows`; -1 for one not there."""
    if not len(queries.own):
        return queries
    places = np.searchsorted(rows, queries.own)
    return queries._replace(own=np.where(rows.take(places, mode="clip") == queries.own, places, -1))


def rename(found: Neighbours, rows: Array) -> None:
    """Turn places in `rows` into the rows there."""
    _rename(found.rows, rows)


@kernel
def _rename(places: Array, rows: Array) -> None:
    for i in range(len(places)):
        if places[i] != MISSING:
            places[i] = rows[places[i]]
