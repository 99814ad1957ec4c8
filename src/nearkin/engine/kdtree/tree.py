"""The kd-tree as a searcher: it orders the queries and shares them among threads."""

from typing import Any

import numpy as np

from nearkin.engine.answers import Answer
from nearkin.engine.arrays import NO_INT32, Array
from nearkin.engine.collectors import scratch_for
from nearkin.engine.compile import Shortcut
from nearkin.engine.inputs import Filter, Points, Queries, screen_errors
from nearkin.engine.kdtree import build, nodes, route
from nearkin.engine.kdtree.walk import Nodes, walk
from nearkin.engine.metrics import Metric
from nearkin.engine.threads import run_spans, usable_threads

quick_walk = Shortcut(walk)
_NO_LABELS = np.empty((0, nodes.FAN), np.int32)
_NO_ROUTER = route.Router(NO_INT32, np.empty(0))
_STEP_VALUES = 1 << 19
"""Steps times axes that a walk takes before it returns, to notice Ctrl-C."""
_UNROLLED = (2, 3)
"""Numbers of axes that get kernels of their own."""


class Tree:
    """A kd-tree. It keeps the points axis by axis, in leaf order, so a leaf is a few vectors."""

    def __init__(
        self, source: Array, dtype: np.dtype[Any], scales: Array | None, threads: int | None
    ) -> None:
        self.size, self.dimensions = size, dimensions = source.shape
        self._columns, rows = build.copy_columns(source, dtype, threads)
        splits, self.crowded = build.split_points(self._columns, rows, scales, threads)
        self.nodes = Nodes(*build.make_nodes(self._columns, splits, threads), _NO_LABELS)
        unrolled, step = dimensions in _UNROLLED, self._columns.shape[1]
        width, errors = (
            (0,) * dimensions if unrolled else dimensions,
            screen_errors(dtype, dimensions),
        )
        self.points = Points(self._columns.ravel(), 1, step, width, 0.0, rows, *errors)
        self.variant = dtype.itemsize, unrolled and dimensions
        self._levels = min(route.MOST_LEVELS, (size // 32).bit_length())
        self._router = _NO_ROUTER
        if self._levels > 6:
            count = 1 << self._levels
            self._router = route.Router(np.empty(count, np.int32), np.empty(count))
            route.fill_router(splits, self._router)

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
        order = self.order(queries.values, threads) if count >= 512 else NO_INT32
        variant, width = (self.variant, metric.variant, type(answer)), self.dimensions
        fixed = variant, tree, points, metric, wanted, queries, order

        def step(start: int, stop: int) -> int:
            nonlocal steps
            scratch = scratch_for(answer, 1, 8 * width)
            reached, taken = quick_walk(
                *fixed, start, stop, answer, scratch, _STEP_VALUES // width + 1
            )
            steps += taken
            return int(reached)

        if count == 1:
            step(0, 1)
            return steps
        # A span is long enough to be worth a thread, and short enough to end with the others.
        span = 40_000 // ((answer.usual_k + 8) * min(width, 16) ** 2) + 1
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
