"""A set of points that can change, as a few fixed parts (Bentley and Saxe, 1980).

New points make a new part, which is merged with those before it until each is several times the
next. A removed row is stamped with the version that removed it. A `Forest` is one version and never
changes, so a search needs no lock and sees all of a change or none of it.
"""

from typing import NamedTuple

import numpy as np

from nearkin.engine.answers import Counts, Neighbours
from nearkin.engine.arrays import NO_BYTES, NO_INT32, NO_INT64, Array
from nearkin.engine.inputs import NO_FILTER, Filter, Queries
from nearkin.engine.merge import merge
from nearkin.engine.part import Part, Settings, localise, rename

_RATIO = 8
_NEVER = np.iinfo(np.int64).max


class Member(NamedTuple):
    """A part, and how its rows stand in the forest."""

    part: Part
    ids: Array | None  # ascending; None for 0, 1, 2, ...
    removed_in: Array = NO_INT64
    removed: int = 0

    @property
    def size(self) -> int:
        """How many rows are left."""
        return self.part.size - self.removed

    @property
    def nbytes(self) -> int:
        """The memory held."""
        return (
            self.part.nbytes + self.removed_in.nbytes + (0 if self.ids is None else self.ids.nbytes)
        )

    def places(self, ids: Array, version: int) -> tuple[Array, Array]:
        """Return which of `ids` are here and not removed, and where those are."""
        places = ids if self.ids is None else np.searchsorted(self.ids, ids)
        here = (places >= 0) & (places < self.part.size)
        if self.ids is not None:
            here &= self.ids.take(places, mode="clip") == ids
        if self.removed:
            here &= self.removed_in.take(places, mode="clip") > version
        return here, places[here]

    def living(self, version: int) -> tuple[Array, Array]:
        """Return the places and the ids of the rows that are left."""
        places = np.flatnonzero(self.removed_in > version) if self.removed else np.arange(self.size)
        return places, places if self.ids is None else self.ids[places]


class Forest:
    """One version of a set of points. Members hold ascending, separate ranges of ids."""

    def __init__(
        self, members: tuple[Member, ...] = (), next_id: int = 0, version: int = 0
    ) -> None:
        self.members, self.next_id, self.version = members, next_id, version
        self.size = sum([member.size for member in members])
        # Tidy: a search costs what it would on a new index. Plain: and needs no room on the side.
        self.is_tidy = len(members) < 2 and not (members and members[0].removed)
        self.is_plain = self.size == next_id and len(members) == 1 and not members[0].part.grouped

    def ids(self) -> Array:
        """Return the ids in use, in order."""
        return np.concatenate([NO_INT64, *(each.living(self.version)[1] for each in self.members)])

    def coordinates(self, ids: Array) -> Array:
        """Return the points with the ascending `ids`, of which there is at least one."""
        if self.size == self.next_id and len(self.members) == 1:
            return self.members[0].part.coordinates(ids)
        pieces = [each.part.coordinates(each.places(ids, self.version)[1]) for each in self.members]
        return np.concatenate(pieces)

    def added(self, source: Array, settings: Settings, ids: Array | None = None) -> "Forest":
        """Return the forest with more points, which get the next ids unless `ids` are given."""
        if ids is None and self.next_id:
            ids = np.arange(self.next_id, self.next_id + len(source))
        next_id = len(source) if ids is None else int(ids[-1]) + 1
        members, size, keep = self.members, len(source), len(self.members)
        while keep and members[keep - 1].size < _RATIO * size:
            keep, size = keep - 1, size + members[keep - 1].size
        if keep < len(members):
            older, older_ids = self._gather(members[keep:])
            source, ids = np.concatenate([*older, source]), np.concatenate([*older_ids, ids])
        members = *members[:keep], _member(source, ids, settings)
        return Forest(members, next_id, self.version)

    def without(self, ids: Array, settings: Settings) -> "Forest":
        """Return the forest without the distinct `ids`. Only the latest version may be asked."""
        found = [member.places(ids, self.version) for member in self.members]
        known = np.any([here for here, _ in found] or [np.zeros(len(ids), bool)], axis=0)
        if not known.all():
            raise ValueError(f"row {ids[known.argmin()]} is not in the index")
        after = Forest((), self.next_id, self.version + 1)
        members = []
        try:
            for member, (_, places) in zip(self.members, found, strict=True):
                if len(places):
                    stamps = (
                        member.removed_in if member.removed else np.full(member.part.size, _NEVER)
                    )
                    stamps[places] = after.version
                    member = member._replace(
                        removed_in=stamps, removed=member.removed + len(places)
                    )
                if member.size:
                    wasteful = member.removed > member.part.size // 4
                    members.append(after._rebuilt((member,), settings) if wasteful else member)
            return Forest(tuple(members), self.next_id, after.version)
        except BaseException:
            self.forget_later_removals()
            raise

    def forget_later_removals(self) -> None:
        """Wipe the stamps of a change that did not finish."""
        for member in self.members:
            member.removed_in[member.removed_in > self.version] = _NEVER

    def tidied(self, settings: Settings) -> "Forest":
        """Return the same points as one part."""
        if self.is_tidy:
            return self
        return Forest((self._rebuilt(self.members, settings),), self.next_id, self.version)

    def _gather(self, members: tuple[Member, ...]) -> tuple[list[Array], list[Array]]:
        living = [member.living(self.version) for member in members]
        points = [
            each.part.coordinates(places) for each, (places, _) in zip(members, living, strict=True)
        ]
        return points, [ids for _, ids in living]

    def _rebuilt(self, members: tuple[Member, ...], settings: Settings) -> Member:
        points, ids = self._gather(members)
        return _member(np.concatenate(points), np.concatenate(ids), settings)

    def _filter(self, member: Member, kept: Array, labels: Array) -> Filter:
        if not (member.removed or len(kept) or len(labels)):
            return NO_FILTER
        mine = slice(member.part.size) if member.ids is None else member.ids
        kept, labels = (each[mine] if len(each) else each for each in (kept, labels))
        return Filter(kept, member.removed_in, self.version, labels)

    def count_into(self, settings: Settings, queries: Queries, counts: Array) -> None:
        """Add to `counts` the points within each query's limit."""
        for member in self.members:
            found = Counts(np.empty_like(counts))
            member.part.search(settings, queries, self._filter(member, NO_BYTES, NO_INT32), found)
            counts += found.counts

    def nearest(
        self,
        settings: Settings,
        queries: Queries,
        out: Neighbours,
        kept: Array = NO_BYTES,
        labels: Array = NO_INT32,
    ) -> None:
        """Fill in `out`. `kept` and `labels`, if in use, have an entry for every id ever given."""
        if self.is_plain and not len(kept) + len(labels):
            return self.members[0].part.search(settings, queries, NO_FILTER, out)
        count = len(queries.values)
        for member in self.members:
            found = (
                out if member is self.members[0] else Neighbours.empty(count, out.k, out.offsets)
            )
            mine = queries
            if found is not out and not len(out.offsets):  # only nearer points can matter now
                mine = mine._replace(
                    limits=np.minimum(mine.limits, out.distances[out.k - 1 :: out.k])
                )
            if member.ids is not None:
                mine = localise(mine, member.ids)
            member.part.search(settings, mine, self._filter(member, kept, labels), found)
            if member.ids is not None:
                rename(found, member.ids)
            if found is not out:
                before = out._replace(distances=out.distances.copy(), rows=out.rows.copy())
                merge(before, found, out, count, settings.threads)


def _member(source: Array, ids: Array | None, settings: Settings) -> Member:
    from_zero = ids is None or ids[-1] == len(ids) - 1
    return Member(Part(source, settings), None if from_zero else ids)
