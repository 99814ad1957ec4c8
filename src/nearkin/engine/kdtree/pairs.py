"""Every pair of a query and a point within its limit, from one walk and in no sorted order.

A radius search counts, searches again and sorts. Joining two sets of points needs none of that:
pairs pile up in a buffer that stays in the cache, and are handed on whenever the walk pauses.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.candidates import BLOCK
from nearkin.engine.compile import inline_methods, method_of
from nearkin.engine.distance import LANES, measure
from nearkin.engine.inputs import NO_FILTER, Points, Queries
from nearkin.engine.kdtree.tree import Tree, quick_walk
from nearkin.engine.metrics import Metric
from nearkin.engine.seats import SEAT, sit
from nearkin.engine.simd.lanes import count_bits, lanes_of, set_bits
from nearkin.engine.simd.memory import carve, store
from nearkin.engine.simd.primitive import Lanes
from nearkin.engine.threads import run_spans

Digest = TypeVar("Digest")

PAIR = np.dtype([("i", np.int64), ("j", np.int64), ("v", np.float64)], align=True)
"""A query's number, a stored row, and their distance."""

_STEPS = 4096
_WAITING = 256
_ROOM = _WAITING + BLOCK + 8 + LANES


def copy_words(pile: Array) -> Array:
    """Copy pairs as int64, to be viewed as `PAIR` again. NumPy copies records far more slowly."""
    return pile.view(np.int64).copy()


class Pile(NamedTuple):
    """Room for the pairs that one stretch of a walk finds."""

    pairs: Array
    end: Array  # one number: how many there are
    first_query: int
    later_only: bool  # keep only the rows numbered above their query


@inline_methods
class Pairs(NamedTuple):
    """A collector that measures every candidate, and piles up those within the limit."""

    seats: Array
    pile: Pile
    positions: Array
    distances: Array

    def counts_wholes(self) -> bool:
        return False

    def take_whole(self, number: int, size: int) -> None:
        pass

    def begin(
        self, number: int, metric: Metric, points: Points, queries: Queries, q: int, error: float
    ) -> None:
        sit(self.seats[0], metric, points, queries, q, error)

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
        seat = self.seats[0]
        end = seat.end
        for lane in range(0, lanes_of(values), 8):
            store(self.positions, end, set_bits(hits >> lane) + (first + lane))
            end += count_bits(hits >> lane & 255)
        seat.end = end
        if end >= _WAITING:
            self.finish(number, metric, points, queries)

    def finish(self, number: int, metric: Metric, points: Points, queries: Queries) -> None:
        seat, positions, distances = self.seats[0], self.positions, self.distances
        pile, waiting, limit = self.pile, seat.end, seat.limit
        query, out = pile.first_query + seat.query, pile.end[0]
        if pile.later_only:
            waiting = 0
            for i in range(seat.end):
                position = positions[waiting] = positions[i]
                waiting += points.rows[position] > query
        measure(metric, points, queries.values, seat.query, positions, 0, waiting, distances)
        for i in range(waiting):
            pair, distance = pile.pairs[out], distances[i]
            pair.i, pair.j, pair.v = query, points.rows[positions[i]], distance
            out += distance <= limit
        pile.end[0], seat.end = out, 0


@method_of(Pile, "collector")
def _pairs(self: Pile, scratch: Array, count: int) -> Pairs:
    seats, scratch = carve(scratch, SEAT, count)
    distances, scratch = carve(scratch, np.float64, _ROOM)
    self.end[0] = seats[0].end = 0
    return Pairs(seats, self, carve(scratch, np.int32, _ROOM)[0], distances)


def stream_pairs(
    tree: Tree,
    metric: Metric,
    queries: Queries,
    first_query: int,
    later_only: bool,
    digest: Callable[[Array], Digest],
    threads: int | None,
) -> list[Digest]:
    """Call `digest` on each pile of pairs, from any thread, and return what the calls gave.

    The pile is overwritten afterwards. The piles and their order do not depend on the threads.
    """
    count, digests = len(queries.values), {}
    variant, order = (tree.variant, metric.variant, Pile), tree.order(queries.values, 1)
    fixed = variant, tree.nodes, tree.points, metric, NO_FILTER, queries, order
    # The walk pauses only between queries, and the last one may find every point.
    room = min(_STEPS * BLOCK + tree.size, count * tree.size) + 1
    idle: list[Pile] = []

    def step(start: int, stop: int) -> int:
        try:
            pile = idle.pop()
        except IndexError:
            pile = Pile(np.empty(room, PAIR), np.empty(1, np.int64), first_query, later_only)
        scratch = np.empty(SEAT.itemsize + 12 * _ROOM + 8 * tree.dimensions, np.uint8)
        reached, _ = quick_walk(*fixed, start, stop, pile, scratch, _STEPS)
        digests[start] = digest(pile.pairs[: pile.end[0]])
        idle.append(pile)
        return int(reached)

    run_spans(step, count, min(max(count // 32, 256), 4096), threads)
    return [digests[start] for start in sorted(digests)]
