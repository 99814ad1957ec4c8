"""Finding the pairs of points within a radius, a bounded pile at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nearkin.engine.compile import kernel
from nearkin.engine.kdtree.pairs import PAIR, Digest
from nearkin.index import Index
from nearkin.limits import require_memory
from nearkin.spatial.arguments import Array

_PILE = 2**17  # few enough to stay in the cache, and for the allocator to reuse their room
_UNCHECKED_BYTES = 2**28


class Join(NamedTuple):
    """The pairs of a query ``i`` and a stored row ``j`` whose distance ``v`` is within the radius.

    With ``later_only`` the queries are the stored points, and only pairs with ``i < j`` count.
    """

    stored: Index
    queries: Array
    radius: float | Array
    later_only: bool = False

    def digest(self, digest: Callable[[Array], Digest]) -> list[Digest]:
        """Return what ``digest`` makes of each pile of pairs. It must copy what it keeps."""
        digests = self.stored._pairs(self.queries, self.radius, self.later_only, digest)
        return [digest(pile) for pile in self._listed()] if digests is None else digests

    def collect(self, convert: Callable[[Array], Array], bytes_each: int) -> Array:
        """Join the converted piles, unless a result of ``bytes_each`` a pair cannot fit."""
        allowed = _UNCHECKED_BYTES

        def checked(pile: Array) -> Array:
            nonlocal allowed
            if 0 <= allowed < bytes_each * len(pile):  # from here on, a count costs little
                total = self.stored.count_within(self.queries, self.radius).sum()
                total //= 1 + self.later_only
                require_memory(bytes_each * total, f"the {total:,} pairs within the radius")
            allowed -= bytes_each * len(pile)
            return convert(pile)

        parts = self.digest(checked) or [convert(np.empty(0, PAIR))]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _listed(self) -> Iterator[Array]:
        """Make the piles from radius searches, for an index that is not one plain tree."""
        totals, start = self.stored.count_within(self.queries, self.radius).cumsum(), 0
        while start < len(totals):
            stop = int(totals.searchsorted(totals[start] + _PILE, side="right"))
            radius = self.radius if isinstance(self.radius, float) else self.radius[start:stop]
            found = self.stored.within(self.queries[start:stop], radius)
            pile = np.empty(len(found[0]), PAIR)
            yield pile[: _pile_up(*found, start, self.later_only, pile)]
            start = stop


@kernel
def _pile_up(
    distances: Array, rows: Array, offsets: Array, first_query: int, later_only: bool, pile: Array
) -> int:
    """Write a radius search's result as pairs, and return how many are kept."""
    kept = 0
    for run in range(len(offsets) - 1):
        query = first_query + run
        for entry in range(offsets[run], offsets[run + 1]):
            pair = pile[kept]
            pair.i, pair.j, pair.v = query, rows[entry], distances[entry]
            kept += not later_only or query < rows[entry]
    return kept
