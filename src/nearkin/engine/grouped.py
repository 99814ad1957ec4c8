"""Searches points that each stand for a group of identical rows."""

import numpy as np

from nearkin.engine.answers import Answer, Counts, Neighbours
from nearkin.engine.arrays import NO_INT64, Array
from nearkin.engine.crowds import Crowds
from nearkin.engine.groups import Groups, expand
from nearkin.engine.inputs import NO_FILTER, Filter, Queries
from nearkin.engine.kdtree.tree import Tree
from nearkin.engine.metrics import Metric
from nearkin.engine.scan.scan import Scan


class Grouped:
    """Groups, and what has been worked out about them for the latest searcher and version."""

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        self._crowds: tuple[Array, Crowds] | None = None
        self._thinned: tuple[Crowds, int, Crowds] | None = None
        self._offsets: tuple[int, Array] | None = None

    def crowds(self, searcher: Tree | Scan) -> Crowds:
        """Return the crowds as `searcher` holds them."""
        known, stored = self._crowds, searcher.points.rows
        if known is None or known[0] is not stored:
            known = self._crowds = stored, Crowds.among(self.groups, stored)
        return known[1]

    def search(
        self,
        searcher: Tree | Scan,
        metric: Metric,
        queries: Queries,
        wanted: Filter,
        answer: Answer,
        threads: int | None,
    ) -> None:
        """Fill in `answer` with rows. If `wanted` has labels, a group's rows must share one."""
        if isinstance(answer, Counts):
            sized = answer._replace(offsets=self._offsets_left(wanted))
            searcher.search(metric, queries, NO_FILTER, sized, threads)
            return
        count, most, spare = len(queries.values), searcher.size, int(len(queries.own) > 0)
        k, offsets = min(answer.k + spare, most), answer.offsets
        if len(offsets):
            offsets = np.append(0, np.minimum(np.diff(offsets) + spare, most).cumsum())
        found, anyone = Neighbours.empty(count, k, offsets), queries._replace(own=NO_INT64)
        if len(wanted.kept) + len(wanted.removed_in) + len(wanted.labels):
            crowds = self._crowds_left(self.crowds(searcher), wanted)
            searcher.search(metric, anyone, wanted, found, threads, crowds.names)
            groups = crowds.regroup(found, self.groups.of_row)
        else:
            searcher.search(metric, anyone, wanted, found, threads)
            groups = self.groups
        expand(groups, found, queries.own, answer, count, threads)

    def _crowds_left(self, crowds: Crowds, wanted: Filter) -> Crowds:
        if len(wanted.kept):
            return crowds.thinned(wanted)
        known = self._thinned
        if known is None or known[0] is not crowds or known[1] != wanted.version:
            known = self._thinned = crowds, wanted.version, crowds.thinned(wanted)
        return known[2]

    def _offsets_left(self, wanted: Filter) -> Array:
        """Return offsets whose steps are the groups' sizes, less the rows that were removed."""
        groups, known = self.groups, self._offsets
        if not len(wanted.removed_in):
            return groups.offsets
        if known is None or known[0] != wanted.version:
            left = np.append(0, wanted.leaves(groups.members).cumsum())
            known = self._offsets = wanted.version, left[groups.offsets]
        return known[1]
