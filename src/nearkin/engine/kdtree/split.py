"""Orders points by splitting them in two, again and again (Bentley, 1975).

A split looks at a small sample for its axis and cut, then swaps the points that are on the wrong
side. The search prunes by boxes, not by cuts, so any split is correct and a good one is only fast.
"""

import math
from typing import Any

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import inline, kernel
from nearkin.engine.simd.arithmetic import (
    convert,
    lane_max,
    lane_min,
    lane_sum,
    maximum,
    minimum,
    where,
)
from nearkin.engine.simd.lanes import bits, count_bits, low_bits, set_bits
from nearkin.engine.simd.memory import claim, gather, load, local, store

SPLIT = np.dtype(
    [
        ("cut", "f8"),
        ("start", "i4"),
        ("stop", "i4"),
        ("low", "i4"),  # the child below the cut, followed by the other; 0 for a leaf
        ("axis", "i4"),
        ("depth", "i2"),
        ("height", "i1"),  # see `nodes`
        ("fan", "i1"),
    ],
    align=True,
)
LEAF_BYTES = 256
"""A leaf holds up to this much of each axis: 64 points in float32, 32 in float64."""
SMALLEST_LEAF = 8
MOST_DEPTH = 96
"""Below depth 64 a range is just halved, so no input costs more than n log n."""
CLAIM = 64
"""How many splits a thread takes from the shared table at once."""
USED, CROWDED = 0, 1
"""Shared counters: splits handed out, and long runs of identical points met."""

_SAMPLE = 16
_CROWD = 96


@inline
def _choose(columns: Array, start: int, size: int, scales: Array) -> tuple[int, float, int]:
    """Pick the widest axis of a sample, and a cut with some of the sample on each side.

    The axis is -1 if the whole sample is one point. The flip is 255 if the low side is mostly at
    the back already, as in half the ranges of a scanned cloud, which then need few swaps.
    """
    picks, sample = local(np.int32, _SAMPLE), local(columns, _SAMPLE)
    for i in range(_SAMPLE):  # uneven steps, so as not to fall in with a pattern in the rows
        picks[i] = start + ((i * 256 + (i * i * 97 + 41) % 160) * size >> 12)
    best, widest = -1, 0.0
    for axis in range(len(columns)):
        values = gather(columns, axis * columns.shape[1], picks, 0, 1, _SAMPLE)
        width = (lane_max(values) - lane_min(values)) * (scales[axis] if len(scales) else 1.0)
        best, widest = where(width > widest, axis, best), maximum(width, widest)
    if best < 0:
        return best, 0.0, 0
    values = gather(columns, best * columns.shape[1], picks, 0, 1, _SAMPLE)
    cut = lane_sum(values * (1 / _SAMPLE))
    if not 4 <= count_bits(bits(values < cut)) <= _SAMPLE - 4:
        # The mean is lopsided: take the median, or the next value up if that is the lowest.
        store(sample, 0, values)
        cut = lane_min(where(values > lane_min(values), values, math.inf))
        for i in range(_SAMPLE):
            if count_bits(bits(values < sample[i])) <= _SAMPLE // 2:
                cut = maximum(cut, sample[i])
    below = bits(values < cut)
    return best, float(cut), where(count_bits(below & 255) < count_bits(below >> 8), 255, 0)


@inline
def _strays(
    columns: Array, base: int, start: int, stop: int, cut: float, flip: int, out: Array
) -> int:
    """List the positions in a range whose value is below `cut`, or with `flip` 255, is not."""
    count = 0
    for i in range(start, stop, 8):
        hits = bits(load(columns, base + i, 8) < cut) ^ flip
        store(out, count, set_bits(hits) + i)
        count += count_bits(hits & low_bits(minimum(stop - i, 8)))
    return count


@inline
def _partition(
    columns: Array,
    rows: Array,
    start: int,
    stop: int,
    axis: int,
    cut: float,
    flip: int,
    strays: Array,
) -> int:
    """Move the points below `cut` to the front of a range, or with `flip` 255, to the back.

    Returns where the two sides meet.
    """
    base, below = axis * columns.shape[1], 0
    for i in range(start, stop, 32):
        below += count_bits(
            bits(load(columns, base + i, 32) < cut) & low_bits(minimum(stop - i, 32))
        )
    middle = stop - below if flip else start + below
    front, back = strays[0], strays[1]
    count = _strays(columns, base, start, middle, cut, flip ^ 255, front)
    _strays(columns, base, middle, stop, cut, flip, back)
    for i in range(count):
        a, b = front[i], back[i]
        rows[a], rows[b] = rows[b], rows[a]
    for j in range(len(columns)):
        for i in range(count):
            a, b = front[i], back[i]
            columns[j, a], columns[j, b] = columns[j, b], columns[j, a]
    return middle


@inline
def _new_leaf(split: Any, start: int, stop: int, depth: int) -> None:
    split.start, split.stop, split.depth = start, stop, depth
    split.low = split.axis = split.height = 0
    split.cut = 0.0


@kernel
def split_down(
    columns: Array,
    rows: Array,
    scales: Array,
    splits: Array,
    counters: Array,
    root: int,
    largest: int,
    strays: Array,
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Split the range of `splits[root]` until no piece has more than `largest` points.

    Returns the size and the number of each child of the root, if it was split.
    """
    if root == 0:
        _new_leaf(splits[0], 0, len(rows), 0)
    waiting = local(np.int64, MOST_DEPTH)
    waiting[0], top = root, 1
    free = last = 0
    while top:
        top -= 1
        split = splits[waiting[top]]
        start, stop = split.start + 0, split.stop + 0
        if stop - start <= largest:
            continue
        axis, cut, flip = _choose(columns, start, stop - start, scales)
        if axis < 0 and stop - start > _CROWD:
            counters[CROWDED] = 1
        middle = (start + stop) // 2
        if axis >= 0 and split.depth < MOST_DEPTH - 32:
            middle = _partition(
                columns, rows, start, stop, axis, convert(cut, columns), flip, strays
            )
            middle = minimum(maximum(middle, start + SMALLEST_LEAF), stop - SMALLEST_LEAF)
        if free == last:
            free = claim(counters, USED, CLAIM)
            last = free + CLAIM
        split.low, split.axis, split.cut = free, maximum(axis, 0), cut
        front, back = free + (flip & 1), free + 1 - (flip & 1)
        _new_leaf(splits[front], start, middle, split.depth + 1)
        _new_leaf(splits[back], middle, stop, split.depth + 1)
        waiting[top], waiting[top + 1] = back, front
        top, free = top + 2, free + 2
    for unused in range(free, last):
        splits[unused].low = 0
    low = splits[root].low + 0
    a, b = splits[low], splits[low + (low > 0)]
    return (a.stop - a.start, low), (b.stop - b.start, low + 1)


@kernel
def number_rows(rows: Array, start: int, stop: int) -> None:
    """Set each of a range of `rows` to its own position."""
    for position in range(start, stop):
        rows[position] = position
