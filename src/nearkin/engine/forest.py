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

_RATIO = 5
_NEVER = np.iinfo(np.int64).max


class Member(NamedTuple):
    """A part, and how its rows stand in the forest."""

    part: Part
    ids: Array | None  # ascending; None for 0, 1, 2, ...
    removed_in: Array = NO_INT64
    stamped: Array = NO_BYTES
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

    def places(self, ids: Array, version: int) -> Array:
        """Return where those of the ascending `ids` are that are here and not removed."""
        first, last = (0, self.part.size - 1) if self.ids is None else (self.ids[0], self.ids[-1])
        start, stop = ids.searchsorted((first, last + 1)).tolist()
        places = ids = ids[start:stop]
        if start < stop and self.ids is not None:
            places = self.ids.searchsorted(ids)
            places = places[self.ids[places] == ids]
        return places[self.removed_in[places] > version] if self.removed else places

    def ids_at(self, places: Array) -> Array:
        """Return the ids of the rows at `places`."""
        return places if self.ids is None else self.ids[places]

    def stamp(self, places: Array, version: int) -> "Member":
        """Return the member without `places` from `version` on. Earlier versions still see them."""
        removed_in, stamped = self.removed_in, self.stamped
        if not self.removed:
            size = self.part.size
            removed_in, stamped = np.full(size, _NEVER), np.zeros(size // 8 + 1, np.uint8)
        removed_in[places] = version
        np.bitwise_or.at(stamped, places >> 3, (1 << (places & 7)).astype(np.uint8))
        return Member(self.part, self.ids, removed_in, stamped, self.removed + len(places))

    def living(self, version: int) -> tuple[Array, Array]:
        """Return the places and the ids of the rows that are left."""
        places = np.flatnonzero(self.removed_in > version) if self.removed else np.arange(self.size)
        return places, self.ids_at(places)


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
        pieces = [each.part.coordinates(each.places(ids, self.version)) for each in self.members]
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
        """Return the forest without the distinct, ascending `ids`. Only the latest may be asked."""
        found = [member.places(ids, self.version) for member in self.members]
        if sum(map(len, found)) < len(ids):
            known = np.concatenate([NO_INT64, *map(Member.ids_at, self.members, found)])
            raise ValueError(f"row {np.setdiff1d(ids, known)[0]} is not in the index")
        after = Forest((), self.next_id, self.version + 1)
        members = []
        try:
            for member, places in zip(self.members, found, strict=True):
                member = member.stamp(places, after.version) if len(places) else member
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
        return Filter(kept, member.removed_in, member.stamped, self.version, labels)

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
        count, (first, *others) = len(queries.values), self.members
        best = Neighbours.empty(count, out.k, out.offsets) if others else out
        self._search(first, settings, queries, best, kept, labels)
        for member in others:
            if not len(out.offsets):  # only nearer points can matter now
                limits = np.minimum(queries.limits, best.distances[out.k - 1 :: out.k])
                queries = Queries(queries.values, limits, queries.own, queries.labels)
            found = Neighbours.empty(count, out.k, out.offsets)
            self._search(member, settings, queries, found, kept, labels)
            merged = out if member is others[-1] else Neighbours.empty(count, out.k, out.offsets)
            merge(best, found, merged, count, settings.threads)
            best = merged

    def _search(
        self,
        member: Member,
        settings: Settings,
        queries: Queries,
        out: Neighbours,
        kept: Array,
        labels: Array,
    ) -> None:
        mine = queries if member.ids is None else localise(queries, member.ids)
        member.part.search(settings, mine, self._filter(member, kept, labels), out)
        if member.ids is not None:
            rename(out, member.ids)


EMPTY = Forest()


def _member(source: Array, ids: Array | None, settings: Settings) -> Member:
    from_zero = ids is None or ids[-1] == len(ids) - 1
    return Member(Part(source, settings), None if from_zero else ids)
