"""Applies a filter to grouped rows, without grouping them again.

A search orders tied groups by their names, and filters them by their names too. So each group is
named after its first row that the filter admits. That takes work only for the *crowds*, the groups
of more than one row.
"""

from typing import NamedTuple

import numpy as np

from nearkin.engine.answers import MISSING, Neighbours
from nearkin.engine.arrays import NO_INT32, Array
from nearkin.engine.groups import Groups
from nearkin.engine.inputs import Filter


class Crowds(NamedTuple):
    """The names of all the groups, and the rows of the crowds."""

    names: Array  # in the searcher's order
    numbers: Array  # of the crowds, ascending
    positions: Array  # of the crowds, in the searcher
    offsets: Array
    members: Array

    @staticmethod
    def among(groups: Groups, stored: Array) -> "Crowds":
        """Find the crowds of a searcher that holds the groups in the order `stored`."""
        sizes = np.diff(groups.offsets)
        positions = np.flatnonzero(sizes[stored] > 1)
        positions = positions[np.argsort(stored[positions])]
        numbers, members = stored[positions], groups.members[np.repeat(sizes > 1, sizes)]
        offsets = np.append(0, sizes[numbers].cumsum())
        return Crowds(groups.first[stored], numbers, positions, offsets, members)

    def thinned(self, wanted: Filter) -> "Crowds":
        """Return the crowds with only the rows that are kept and not removed."""
        left = np.flatnonzero(wanted.leaves(self.members))
        names, offsets, members = self.names.copy(), left.searchsorted(self.offsets), self.members
        alive = offsets[:-1] < offsets[1:]
        names[self.positions[alive]] = members[left[offsets[:-1][alive]]]
        return self._replace(names=names, offsets=offsets, members=members[left])

    def mix(self, labels: Array) -> bool:
        """Whether the rows of some crowd have different labels."""
        each = labels[self.members]
        return bool((each != np.repeat(each[self.offsets[:-1]], np.diff(self.offsets))).any())

    def regroup(self, found: Neighbours, of_row: Array) -> Groups:
        """Return the groups that the names in `found` stand for, and put their numbers there."""
        slots = np.flatnonzero(found.rows != MISSING)
        names, count = found.rows[slots], len(self.numbers)
        numbers, singles = of_row[names], np.arange(len(slots))
        places = self.numbers.searchsorted(numbers)
        crowded = np.append(self.numbers, -1)[places] == numbers
        found.rows[slots] = np.where(crowded, places, count + singles)
        offsets = np.append(self.offsets, self.offsets[-1] + 1 + singles)
        return Groups(NO_INT32, offsets, np.append(self.members, names.astype(np.int32)))
