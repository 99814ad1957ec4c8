"""Puts neighbours in the one order: by distance, then by row."""

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import inline, subroutine
from nearkin.engine.simd.arithmetic import convert, minimum, ordinal, where
from nearkin.engine.simd.lanes import lane_numbers, splat
from nearkin.engine.simd.memory import load, local, store

_RUN = 128
_LANES = 16
_RUN_SPACE = _RUN + _LANES
SORT_SPARE = _LANES


@inline
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """Whether one neighbour comes before another."""
    return (distance < other_distance) | (distance == other_distance) & (row < other_row)


@inline
def _sort_run(distances: Array, rows: Array, source: int, target: int, count: int) -> None:
    """Sort up to `_RUN` neighbours into another place, with few branches.

    Counting the smaller keys gives each its rank. A key is the top of a distance with its place in
    the low bits, so ranks are distinct and nearly right, and an insertion sort has little left.
    """
    keys, ranks = local(np.int32, _RUN_SPACE), local(np.int32, _RUN_SPACE)
    for i in range(0, count, _LANES):
        coarse = ordinal(convert(load(distances, source + i, _LANES), np.float32)) & -_RUN
        store(keys, i, coarse | (lane_numbers(_LANES) + i))
    for i in range(0, count, _LANES):
        mine, smaller = load(keys, i, _LANES), splat(0, np.int32, _LANES)
        for j in range(count):
            smaller = smaller - where(mine > keys[j], splat(-1, np.int32, _LANES), 0)
        store(ranks, i, smaller)
    for i in range(count):
        distances[target + ranks[i]] = distances[source + i]
        rows[target + ranks[i]] = rows[source + i]
    sort_by_insertion(distances, rows, target, count)


@inline
def sort_by_insertion(distances: Array, rows: Array, start: int, count: int) -> None:
    """Sort neighbours that are few, or nearly in order, where they are."""
    for i in range(start + 1, start + count):
        if distances[i] <= distances[i - 1]:
            distance, row, j = distances[i], rows[i], i
            while j > start and precedes(distance, row, distances[j - 1], rows[j - 1]):
                distances[j], rows[j] = distances[j - 1], rows[j - 1]
                j -= 1
            distances[j], rows[j] = distance, row


@inline
def merge_runs(
    first: tuple[Array, Array, int, int],
    second: tuple[Array, Array, int, int],
    merged: tuple[Array, Array, int, int],
) -> int:
    """Merge two sorted runs, each (distances, rows, start, stop), as far as there is room.

    Returns where the merged run ends.
    """
    a_distances, a_rows, a, a_stop = first
    b_distances, b_rows, b, b_stop = second
    distances, rows, out, stop = merged
    while out < stop and a < a_stop and b < b_stop:
        from_a = precedes(a_distances[a], a_rows[a], b_distances[b], b_rows[b])
        distances[out] = minimum(a_distances[a], b_distances[b])
        rows[out] = where(from_a, a_rows[a], b_rows[b])
        a, b, out = a + from_a, b + 1 - from_a, out + 1
    if b < b_stop:
        a_distances, a_rows, a, a_stop = b_distances, b_rows, b, b_stop
    while out < stop and a < a_stop:
        distances[out], rows[out] = a_distances[a], a_rows[a]
        a, out = a + 1, out + 1
    return out


@subroutine
def sort_neighbours(distances: Array, rows: Array, count: int) -> int:
    """Sort the first `count` neighbours, using the second half of the arrays as well.

    Returns where the sorted ones start. Each half needs `SORT_SPARE` spare elements.
    """
    source, target = len(rows) // 2, 0
    for start in range(0, count, _RUN):
        _sort_run(distances, rows, start, source + start, minimum(count - start, _RUN))
    length = _RUN
    while length < count:
        for start in range(0, count, 2 * length):
            middle, stop = minimum(start + length, count), minimum(start + 2 * length, count)
            merge_runs(
                (distances, rows, source + start, source + middle),
                (distances, rows, source + middle, source + stop),
                (distances, rows, target + start, target + stop),
            )
        source, target, length = target, source, 2 * length
    return source
