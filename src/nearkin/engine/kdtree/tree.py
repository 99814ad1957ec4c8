"""Builds a kd-tree and runs its searches, on as many threads as the work deserves."""

from collections import deque
from typing import Any

import numpy as np

from nearkin.engine.answers import Answer
from nearkin.engine.arrays import (
    NO_INT32,
    SPARE,
    Array,
    aligned_zeros,
    round_up,
    rows_per_block,
)
from nearkin.engine.collectors import scratch_for
from nearkin.engine.compile import Shortcut
from nearkin.engine.inputs import Filter, Points, Queries, screen_errors
from nearkin.engine.kdtree import nodes, route, split
from nearkin.engine.kdtree.walk import Nodes, walk
from nearkin.engine.metrics import Metric
from nearkin.engine.threads import run_each, run_spans, usable_threads

quick_walk = Shortcut(walk)
_NO_LABELS = np.empty((0, nodes.FAN), np.int32)
_NO_ROUTER = route.Router(NO_INT32, np.empty(0))
_UNROLLED = (2, 3)
"""Numbers of axes that get kernels of their own."""


class Tree:
    """A kd-tree. It keeps the points axis by axis, in leaf order, so a leaf is a few vectors."""

    def __init__(
        self, source: Array, dtype: np.dtype[Any], scales: Array | None, threads: int | None
    ) -> None:
        self.size, self.dimensions = size, dimensions = source.shape
        # An odd number of cache lines keeps the axes from evicting one another.
        step = round_up(size + SPARE, 32) + 16
        self._columns = np.empty((dimensions, step), dtype)
        self._columns[:, size:] = 0
        rows = np.empty(size, np.int32)

        def copy(start: int, stop: int) -> None:
            self._columns[:, start:stop] = source[start:stop].T
            rows[start:stop] = np.arange(start, stop, dtype=np.int32)

        run_spans(copy, size, rows_per_block(dimensions), threads)
        width = (0,) * dimensions if dimensions in _UNROLLED else dimensions
        self.variant, self._effort = (
            (dtype.itemsize, type(width) is int or width),
            min(dimensions, 16) ** 2,
        )
        errors = screen_errors(dtype, dimensions)
        self.points = Points(self._columns.ravel(), 1, step, width, 0.0, rows, *errors)

        splits = self._split(np.ones(dimensions) if scales is None else scales, threads)
        self.nodes = self._box(splits, threads)
        self._levels = min(route.MOST_LEVELS, (size // 32).bit_length())
        self._router = _NO_ROUTER
        if self._levels > 6:
            count = 1 << self._levels
            self._router = route.Router(np.empty(count, np.int32), np.empty(count))
            route.fill_router(splits, self._router)

    def _split(self, scales: Array, threads: int | None) -> Array:
        size, rows, threads = self.size, self.points.rows, usable_threads(threads)
        # Big ranges are split once and their halves queued. A small one is a task to the end.
        share = (
            max(min(size // (4 * threads), 1 << 16), 1 << 13)
            if self.dimensions <= 16
            else (1 << 20) // self.dimensions
        )
        share = max(share, 2 * split.LEAF)
        tasks = 2 * split.MOST_DEPTH * (size // share) + 1
        splits = np.empty(2 * size // split.SMALLEST_LEAF + split.CLAIM * tasks + 1, split.SPLIT)
        counters, waiting = np.array([1, 0]), deque([(0, size)])

        def divide(piece: tuple[int, int]) -> None:
            number, count = piece
            largest = count - 1 if count > share else split.LEAF
            strays = np.empty((2, count // 2 + 16), np.int32)
            split.split_down(self._columns, rows, scales, splits, counters, number, largest, strays)
            if count > share:
                low = int(splits[number]["low"])
                sizes = [int(half["stop"] - half["start"]) for half in splits[low : low + 2]]
                waiting.extend(
                    sorted(zip((low, low + 1), sizes, strict=True), key=lambda each: -each[1])
                )

        while 0 < len(waiting) < threads:
            run_each(divide, [waiting.popleft() for _ in range(len(waiting))], threads)
        run_each(divide, waiting, threads)
        self.crowded = bool(counters[split.CROWDED])
        return splits[: counters[split.USED]]

    def _box(self, splits: Array, threads: int | None) -> Nodes:
        count, columns = nodes.plan_nodes(splits), self._columns
        children = np.zeros((count, nodes.FAN), nodes.CHILD)
        nodes.link_nodes(splits, np.empty(count, np.int32), children)
        boxes = aligned_zeros(count * self.dimensions * 2 * nodes.FAN, columns.dtype)
        boxes = boxes.reshape(count, self.dimensions, 2, nodes.FAN)

        def fit_leaves(first: int, last: int) -> None:
            nodes.fit_boxes(columns, children, boxes, first, last, True)

        run_spans(fit_leaves, count, rows_per_block(self.dimensions * 64), threads)
        nodes.fit_boxes(columns, children, boxes, 0, count, False)
        return Nodes(boxes, children, _NO_LABELS)

    @property
    def nbytes(self) -> int:
        """The memory held."""
        return sum(
            each.nbytes for each in (self._columns, self.points.rows, *self.nodes, *self._router)
        )

    def coordinates(self, positions: Array) -> Array:
        """Return the points at `positions`, one a row."""
        return self._columns.take(positions, axis=1).T

    def search(
        self,
        metric: Metric,
        queries: Queries,
        wanted: Filter,
        answer: Answer,
        threads: int | None,
        rows: Array | None = None,
    ) -> int:
        """Fill in `answer`, calling the points `rows` if given. Returns about the steps taken."""
        points = self.points if rows is None else self.points._replace(rows=rows)
        tree, count, steps = self.nodes, len(queries.values), 0
        if len(wanted.labels):
            tree = tree._replace(labels=np.empty(tree.children.shape, np.int32))
            nodes.label_children(tree.children, points.rows, wanted.labels, tree.labels)
        order = self.order(queries.values, threads)
        variant = self.variant, metric.variant, type(answer)
        fixed = variant, tree, points, metric, wanted, queries, order
        budget = (1 << 20) // self.dimensions + 1  # a fraction of a second

        def step(start: int, stop: int) -> int:
            nonlocal steps
            scratch, query = scratch_for(answer, 1), np.empty(self.dimensions, points.values.dtype)
            start, taken = quick_walk(*fixed, start, stop, answer, scratch, query, budget)
            steps += taken
            return int(start)

        # A span is long enough to be worth a thread, and short enough to end with the others.
        effort = (answer.k + 8) * self._effort
        span = 40_000 // effort + 1
        if count > span:
            span = min(max(count // (16 * usable_threads(threads)), span), 12 * span)
        run_spans(step, count, span, threads)
        return steps

    def order(self, queries: Array, threads: int | None) -> Array:
        """Return an order that puts nearby queries together, or nothing if it would not pay."""
        if self._router is _NO_ROUTER or len(queries) < 512:
            return NO_INT32
        order = np.empty(len(queries), np.int32)

        def sort(start: int, stop: int) -> None:
            levels = min(self._levels, (stop - start).bit_length())
            cells, tally = np.empty(stop - start, np.int32), np.zeros(1 << levels, np.int32)
            route.order_queries(
                self._router, levels, queries, start, cells, tally, order[start:stop]
            )

        run_spans(sort, len(order), max(16384, -(-len(order) // usable_threads(threads))), threads)
        return order
