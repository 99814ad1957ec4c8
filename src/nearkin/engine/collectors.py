"""What a search keeps: the nearest neighbours, or a count.

A traversal calls `begin` for a query, `offer` with the points whose screen value is within the
query's `bound`, and `finish`. Each query in progress has a seat: the tree walk uses one, and the
scan one for each query of a block. A radius search is a count, then a search for that many.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.engine import candidates
from nearkin.engine.answers import Answer, Counts, Neighbours, mark_missing, place_of
from nearkin.engine.arrays import Array
from nearkin.engine.candidates import FEW, SHORT
from nearkin.engine.compile import inline, inline_methods, method_of
from nearkin.engine.distance import LANES, measure
from nearkin.engine.inputs import Points, Queries
from nearkin.engine.metrics import Metric, length_of, sure_bound
from nearkin.engine.ordering import sort_by_insertion, sort_neighbours
from nearkin.engine.seats import SEAT, key_of, lower, narrow, sit, value_of
from nearkin.engine.simd.arithmetic import minimum
from nearkin.engine.simd.lanes import bits, count_bits, counted, first_bit
from nearkin.engine.simd.memory import carve, local, prefetch
from nearkin.engine.simd.primitive import Lanes

_QUICK_SPARE = 12  # candidates let in after a quick cutoff, before the bound is tightened
_MEASURED = candidates.BLOCK + LANES


@inline
def _wanted(seat: Any, queries: Queries) -> int:
    """How many candidates give a bound: one more than k if one may be the query itself."""
    return int(seat.k + (len(queries.own) > 0))


@inline_methods
class Nearest(NamedTuple):
    """Keeps each query's k nearest neighbours within its limit.

    Candidates pile up as they come. Now and then `tighten` finds a screen value with k candidates
    below it, and lowers the bound to match. Only those left at the end are measured, unless so many
    are too close to call that the pile has to be settled early.
    """

    seats: Array
    out: Neighbours
    keys: Array
    positions: Array
    distances: Array
    rows: Array

    def counts_wholes(self) -> bool:
        return False

    def take_whole(self, number: int, size: int) -> None:
        pass

    def begin(
        self, number: int, metric: Metric, points: Points, queries: Queries, q: int, error: float
    ) -> None:
        seat = self.seats[number]
        sit(seat, metric, points, queries, q, error)
        seat.out, stop = place_of(self.out, q)
        seat.k = stop - seat.out
        seat.start = seat.end = number * _pile_in_kernel(self.out.k)
        seat.due = seat.start + _wanted(seat, queries)
        if seat.k == 0:
            seat.bound = seat.span = -1.0
        for slot in seat.out, stop - 1:
            prefetch(self.out.distances, slot)
            prefetch(self.out.rows, slot)

    def offer(
        self,
        number: int,
        metric: Metric,
        points: Points,
        queries: Queries,
        values: Lanes,
        hits: int,
        first: int,
    ) -> None:
        seat = self.seats[number]
        wanted = _wanted(seat, queries)
        first_few = seat.end == seat.start and wanted <= minimum(FEW, count_bits(hits))
        if wanted == 1 or first_few:  # these alone give a bound, before any is piled up
            lower(seat, metric, points, candidates.quick_cutoff(values, hits, wanted))
            hits, seat.due = hits & bits(values <= seat.bound), seat.start + wanted + _QUICK_SPARE
        seat.end = candidates.append(self.keys, self.positions, seat.end, values, hits, first)
        if seat.end >= seat.due:
            self.tighten(seat, metric, points, wanted)
            if seat.end - seat.start > seat.k + seat.k // 2 + 32:
                self.settle(seat, metric, points, queries)
                if seat.found == seat.k:
                    last = self.out.distances[seat.out + seat.k - 1]
                    narrow(seat, metric, points, length_of(metric, last))
                seat.due = seat.start + seat.k + 1

    def finish(self, number: int, metric: Metric, points: Points, queries: Queries) -> None:
        seat = self.seats[number]
        if 2 < seat.end - seat.start <= SHORT:
            self.sort_short(seat, metric, points, _wanted(seat, queries))
        self.settle(seat, metric, points, queries)
        mark_missing(self.out, seat.out + seat.found, seat.out + seat.k)

    def tighten(self, seat: Any, metric: Metric, points: Points, wanted: int) -> None:
        """Lower the bound to about the `wanted`-th candidate, and drop those beyond it."""
        # With few axes, a loose bound lets through points that cost less than tightening does.
        spare = wanted // 4 + 1 if counted(points.width) <= 32 else wanted // 8
        if seat.end - seat.start <= SHORT:
            self.sort_short(seat, metric, points, wanted)
        else:
            octave = key_of(points, 2.0) - key_of(points, 1.0)
            key = candidates.cutoff(self.keys, seat.start, seat.end, wanted, spare, octave)
            lower(seat, metric, points, value_of(points, key))
            key = key_of(points, seat.bound)
            seat.end = candidates.keep_up_to(self.keys, self.positions, seat.start, seat.end, key)
        seat.due = seat.end + (seat.end - seat.start - wanted) // 4 + spare + 1

    def sort_short(self, seat: Any, metric: Metric, points: Points, wanted: int) -> None:
        """Tighten a `SHORT` pile by sorting it, which leaves `settle` little to do."""
        ranked = local(np.int32, SHORT)
        candidates.rank(self.keys, seat.start, seat.end, ranked)
        if seat.end - seat.start >= wanted:
            lower(seat, metric, points, value_of(points, ranked[wanted - 1] | (SHORT - 1)))
        key = key_of(points, seat.bound)
        seat.end = candidates.keep_ranked(self.keys, self.positions, seat.start, ranked, key)

    def settle(self, seat: Any, metric: Metric, points: Points, queries: Queries) -> None:
        """Measure the candidates, and keep the k nearest of them and those found before."""
        distances, rows, out = self.distances, self.rows, self.out
        start, waiting, at = seat.start, seat.end - seat.start, seat.out
        measure(
            metric, points, queries.values, seat.query, self.positions, start, waiting, distances
        )
        own, limit, count = queries.own[seat.query] if len(queries.own) else -1, seat.limit, 0
        for i in range(waiting):
            distance, row = distances[i], points.rows[self.positions[start + i]]
            distances[count], rows[count] = distance, row
            count += (distance <= limit) & (row != own)
        for i in range(seat.found):
            distances[count], rows[count] = out.distances[at + i], out.rows[at + i]
            count += 1
        first = 0
        if count <= SHORT:
            sort_by_insertion(distances, rows, 0, count)
        else:
            first = sort_neighbours(distances, rows, count)
        seat.found, seat.end = minimum(count, seat.k), start
        for i in range(seat.found):
            out.distances[at + i], out.rows[at + i] = distances[first + i], rows[first + i]


@inline_methods
class Count(NamedTuple):
    """Counts the points within each query's limit, measuring only those at its very edge."""

    seats: Array
    counts: Array
    offsets: Array

    def counts_wholes(self) -> bool:
        return len(self.offsets) == 0

    def take_whole(self, number: int, size: int) -> None:
        self.seats[number].found += size

    def begin(
        self, number: int, metric: Metric, points: Points, queries: Queries, q: int, error: float
    ) -> None:
        seat = self.seats[number]
        sit(seat, metric, points, queries, q, error)
        seat.sure = sure_bound(metric, points, length_of(metric, seat.limit), error)

    def offer(
        self,
        number: int,
        metric: Metric,
        points: Points,
        queries: Queries,
        values: Lanes,
        hits: int,
        first: int,
    ) -> None:
        seat = self.seats[number]
        doubtful = hits & ~bits(values <= seat.sure)
        if doubtful:
            positions, distances = local(np.int32, _MEASURED), local(np.float64, _MEASURED)
            count = 0
            while doubtful:
                positions[count] = first + first_bit(doubtful)
                doubtful, count = doubtful & (doubtful - 1), count + 1
            measure(metric, points, queries.values, seat.query, positions, 0, count, distances)
            for i in range(count):
                if distances[i] > seat.limit:
                    hits ^= 1 << (positions[i] - first)
        if len(self.offsets) == 0:
            seat.found += count_bits(hits)
            return
        while hits:
            group = points.rows[first + first_bit(hits)]
            seat.found += self.offsets[group + 1] - self.offsets[group]
            hits &= hits - 1

    def finish(self, number: int, metric: Metric, points: Points, queries: Queries) -> None:
        self.counts[self.seats[number].query] = self.seats[number].found


Collector = Nearest | Count


def _pile(k: int) -> int:
    # A pile of up to 1.5 k + 32 grows by a quarter and a block between looks, and is padded.
    return 2 * k + 160


_pile_in_kernel = inline(_pile)


def scratch_for(answer: Answer, seats: int, extra: int = 0) -> Array:
    """Allocate what one thread needs to fill in `answer`, `seats` queries at a time.

    The last `extra` bytes are the traversal's.
    """
    pile = _pile(answer.k)
    return np.empty(seats * (SEAT.itemsize + 8 * pile) + 32 * (pile + answer.k) + extra, np.uint8)


@method_of(Neighbours, "collector")
def _nearest(self: Neighbours, scratch: Array, count: int) -> Nearest:
    pile = _pile_in_kernel(self.k)
    seats, scratch = carve(scratch, SEAT, count)
    distances, scratch = carve(scratch, np.float64, 2 * (pile + self.k))
    rows, scratch = carve(scratch, np.int64, 2 * (pile + self.k))
    keys, scratch = carve(scratch, np.int32, count * pile)
    positions, scratch = carve(scratch, np.int32, count * pile)
    return Nearest(seats, self, keys, positions, distances, rows)


@method_of(Counts, "collector")
def _count(self: Counts, scratch: Array, count: int) -> Count:
    return Count(carve(scratch, SEAT, count)[0], self.counts, self.offsets)
