"""Identical rows as groups, so that duplicates cost no more than the size of the answer."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.engine.answers import MISSING, Neighbours, mark_missing, place_of
from nearkin.engine.arrays import Array, kernel_ready, rows_per_block
from nearkin.engine.compile import inline, kernel
from nearkin.engine.threads import run_spans

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Groups(NamedTuple):
    """Groups are numbered in the order of their first rows, and list their rows in order."""

    of_row: Array
    offsets: Array
    members: Array

    @property
    def first(self) -> Array:
        """Each group's first row."""
        return np.asarray(self.members[self.offsets[:-1]])


@inline
def _mix(word: np.uint64) -> np.uint64:
    return np.uint64((word ^ (word >> _HALF)) * _ODD)


@kernel
def _assign(points: Array, table: Array, of_row: Array, start: int, stop: int, count: int) -> int:
    """Give rows their groups, through a hash table of first rows plus one. Returns the count."""
    for row in range(start, stop):
        digest = salt = np.uint64(0)
        for axis in range(points.shape[1]):
            salt += _ODD
            value = np.float64(points[row, axis] + 0.0)  # -0.0 becomes 0.0
            digest += _mix(_mix(value.view(np.uint64) + salt))
        slot = np.int64(_mix(digest) >> _HALF)
        while True:
            slot = (slot + 1) & (len(table) - 1)
            first, axis = table[slot] - 1, 0
            if first < 0:
                table[slot], of_row[row], count = row + 1, count, count + 1
                break
            while axis < points.shape[1] and points[first, axis] == points[row, axis]:
                axis += 1
            if axis == points.shape[1]:
                of_row[row] = of_row[first]
                break
    return count


@kernel
def _list_members(of_row: Array, ends: Array, members: Array) -> None:
    for row in range(len(of_row) - 1, -1, -1):
        ends[of_row[row]] -= 1
        members[ends[of_row[row]]] = row


def group_rows(points: Array) -> Groups:
    """Group the identical rows of a 2-D array of finite numbers, in linear time."""
    narrow = points.dtype in (np.uint8, np.float32)
    points = kernel_ready(points, points.dtype if narrow else np.float64)
    size, count = len(points), 0
    table, of_row = np.zeros(4 << size.bit_length() >> 1, np.int32), np.empty(size, np.int32)
    step = 16 * rows_per_block(points.shape[1])
    for start in range(0, size, step):
        count = _assign(points, table, of_row, start, min(start + step, size), count)
    offsets, members = np.zeros(count + 1, np.int64), np.empty(size, np.int32)
    np.cumsum(np.bincount(of_row), out=offsets[1:])
    _list_members(of_row, offsets[1:].copy(), members)
    return Groups(of_row, offsets, members)


def has_crowds(points: Array) -> bool:
    """Tell from a sample whether a point has, on average, more than about eight copies.

    Among 4 sqrt(n) rows, each copy that a point has makes about eight identical pairs.
    """
    if len(points) < 1024:
        return False
    sizes = np.diff(group_rows(points[:: math.isqrt(len(points)) // 4]).offsets)
    return bool((sizes * (sizes - 1)).sum() >= 128)


@inline
def _sink(heap: Array, size: int, members: Array) -> None:
    """Restore a heap of (next, end) runs of `members`, by next row, after its top changed."""
    at, cursor, end = 0, heap[0, 0], heap[0, 1]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and members[heap[child + 1, 0]] < members[heap[child, 0]]
        if members[cursor] < members[heap[child, 0]]:
            break
        heap[at, 0], heap[at, 1], at = heap[child, 0], heap[child, 1], child
    heap[at, 0], heap[at, 1] = cursor, end


@kernel
def _expand(
    groups: Groups,
    found: Neighbours,
    own: Array,
    out: Neighbours,
    start: int,
    stop: int,
    heap: Array,
) -> None:
    for q in range(start, stop):
        (i, last), (at, full) = place_of(found, q), place_of(out, q)
        skipped = own[q] if len(own) else -1
        while at < full and i < last and found.rows[i] != MISSING:
            # Groups at one distance come in the order of their first rows, which is a heap already.
            distance, size = found.distances[i], 0
            while i < last and found.distances[i] == distance and found.rows[i] != MISSING:
                group = found.rows[i]
                heap[size, 0], heap[size, 1] = groups.offsets[group], groups.offsets[group + 1]
                size, i = size + 1, i + 1
            while size and at < full:
                out.distances[at], out.rows[at] = distance, groups.members[heap[0, 0]]
                at += out.rows[at] != skipped
                heap[0, 0] += 1
                if heap[0, 0] == heap[0, 1]:
                    size -= 1
                    heap[0, 0], heap[0, 1] = heap[size, 0], heap[size, 1]
                _sink(heap, size, groups.members)
        mark_missing(out, at, full)


def expand(
    groups: Groups, found: Neighbours, own: Array, out: Neighbours, count: int, threads: int | None
) -> None:
    """Turn the nearest groups of `count` queries into their nearest rows, less each one's own.

    The k nearest rows lie in the k nearest groups, since a group that comes earlier has a first row
    that comes earlier.
    """

    def expand_span(start: int, stop: int) -> None:
        _expand(groups, found, own, out, start, stop, np.empty((found.k + 1, 2), np.int64))

    run_spans(expand_span, count, rows_per_block(out.k + 1), threads)
