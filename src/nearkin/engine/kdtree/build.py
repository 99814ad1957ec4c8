"""Builds a kd-tree's arrays, on as many threads as the work deserves."""

from collections import deque
from typing import Any

import numpy as np

from nearkin.engine.arrays import SPARE, Array, aligned_zeros, round_up, rows_per_block
from nearkin.engine.kdtree import nodes, split
from nearkin.engine.threads import run_each, run_spans, usable_threads

Piece = tuple[int, int]
"""A range that is still to be split: its size, and its number in the table of splits."""


def _for_one_pass(columns: Array, threads: int | None) -> int | None:
    """Points that fit in a core's caches are quicker to go over there than to share."""
    return threads if columns.nbytes > 1 << 22 else 1


def copy_columns(source: Array, dtype: np.dtype[Any], threads: int | None) -> tuple[Array, Array]:
    """Return the points axis by axis, padded, and their row numbers."""
    size, dimensions = source.shape
    # An odd number of cache lines keeps the axes from evicting one another.
    columns = np.empty((dimensions, round_up(size + SPARE, 32) + 16), dtype)
    columns[:, size:] = 0
    rows = np.empty(size, np.int32)

    def copy(start: int, stop: int) -> None:
        columns[:, start:stop] = source[start:stop].T
        split.number_rows(rows, start, stop)

    run_spans(copy, size, rows_per_block(dimensions), _for_one_pass(columns, threads))
    return columns, rows


def split_points(
    columns: Array, rows: Array, scales: Array | None, threads: int | None
) -> tuple[Array, bool]:
    """Put the points in leaf order. Returns the splits, and whether many points are identical."""
    size, dimensions, threads = len(rows), len(columns), usable_threads(threads)
    leaf = split.LEAF_BYTES // columns.itemsize
    # A range above this size is split once and its halves queued. A smaller one is one task. Tasks
    # are few, because points that move to another core's cache cost as much as a few splits.
    share = min(max(size // (2 * threads), 1 << 14), (1 << 19) // dimensions + 2 * leaf)
    tasks = 2 * split.MOST_DEPTH * (size // share) + 1
    splits = np.empty(2 * size // split.SMALLEST_LEAF + split.CLAIM * tasks + 1, split.SPLIT)
    counters, waiting = np.array([1, 0]), deque([(size, 0)])
    fixed = columns, rows, np.empty(0) if scales is None else scales, splits, counters

    def divide(piece: Piece) -> None:
        count, number = piece
        strays = np.empty((2, count // 2 + 16), np.int32)
        halves = split.split_down(*fixed, number, count - 1 if count > share else leaf, strays)
        if count > share:
            waiting.extend(sorted(halves, reverse=True))

    if size <= share:
        divide(waiting.pop())
    else:
        while 0 < len(waiting) < threads:  # a thread that finds nothing to do does not wait
            run_each(divide, [waiting.popleft() for _ in range(len(waiting))], threads)
        run_each(divide, waiting, threads)
    used, crowded = counters.tolist()
    return splits[:used], bool(crowded)


def make_nodes(columns: Array, splits: Array, threads: int | None) -> tuple[Array, Array]:
    """Return the boxes and the children of every node."""
    count, dimensions = nodes.plan_nodes(splits), len(columns)
    children = np.zeros((count, nodes.FAN), nodes.CHILD)
    nodes.link_nodes(splits, np.empty(count, np.int32), children)
    boxes = aligned_zeros(count * dimensions * 2 * nodes.FAN, columns.dtype)
    boxes = boxes.reshape(count, dimensions, 2, nodes.FAN)

    def fit_leaves(first: int, last: int) -> None:
        nodes.fit_boxes(columns, children, boxes, first, last, True)

    run_spans(fit_leaves, count, rows_per_block(dimensions * 32), _for_one_pass(columns, threads))
    nodes.fit_boxes(columns, children, boxes, 0, count, False)
    return boxes, children
