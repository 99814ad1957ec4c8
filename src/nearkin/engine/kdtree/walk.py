"""The search of a kd-tree (Friedman, Bentley and Finkel, 1977), eight children at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.collectors import Collector
from nearkin.engine.compile import inline, kernel
from nearkin.engine.inputs import Filter, Points, Queries, admits, filters
from nearkin.engine.kdtree.nodes import FAN
from nearkin.engine.kdtree.split import LEAF_BYTES, MOST_DEPTH
from nearkin.engine.metrics import Metric, round_query, shorter_way, times
from nearkin.engine.simd.arithmetic import lane_min, maximum, minimum, where
from nearkin.engine.simd.lanes import (
    bits,
    counted,
    first_bit,
    lane_numbers,
    lanes_in,
    low_bits,
    splat,
)
from nearkin.engine.simd.memory import carve, load, local, prefetch, store
from nearkin.engine.simd.primitive import Lanes

DONE = math.nan
"""Stands for the gap to a child that has been dealt with: no bound admits it."""
_PATH_GAPS = MOST_DEPTH * FAN


class Nodes(NamedTuple):
    """The tree above the points. See `nodes`."""

    boxes: Array
    children: Array
    labels: Array  # the label that each child's points share, or empty if not in use


@kernel
def walk(
    nodes: Nodes,
    points: Points,
    metric: Metric,
    wanted: Filter,
    queries: Queries,
    order: Array,
    start: int,
    stop: int,
    answer: Any,
    scratch: Array,
    budget: int,
) -> tuple[int, int]:
    """Answer queries `start` to `stop` of `order`, or as many as are begun within `budget` steps.

    The query is kept at the end of `scratch`, in 8 bytes an axis. Returns where it stopped, and
    the steps it took.
    """
    query, _ = carve(
        scratch[len(scratch) - 8 * counted(points.width) :], points.values, counted(points.width)
    )
    path, path_gaps = local(np.int64, MOST_DEPTH), local(query, _PATH_GAPS)
    habits = local(np.uint8, MOST_DEPTH)
    store(habits, 0, splat(0, habits, MOST_DEPTH))
    collector = answer.collector(scratch, 1)
    seat, steps = collector.seats[0], 0
    while start < stop and steps < budget:
        q = _next_query(queries, order, start)
        label = queries.labels[q] if len(queries.labels) else 0
        error = round_query(metric, points, queries.values, q, query)
        collector.begin(0, metric, points, queries, q, error)
        node = depth = 0
        gaps = _open(nodes, node, points, metric, wanted, query, label, collector)
        while True:
            reachable = gaps <= seat.bound
            if not bits(reachable):  # the rest of this node is pruned: backtrack
                if depth == 0:
                    break
                depth -= 1
                node, gaps = path[depth], load(path_gaps, depth * FAN, FAN)
                continue
            lane = _nearest_child(gaps, habits, depth)
            gaps = where(lane_numbers(FAN) == lane, DONE, gaps)
            child, steps = nodes.children[node, lane], steps + 1
            if child.node:  # descend into the nearest child
                path[depth] = node
                store(path_gaps, depth * FAN, gaps)
                node, depth = child.node, depth + 1
                gaps = _open(nodes, node, points, metric, wanted, query, label, collector)
                continue
            values = _leaf_values(points, metric, query, child.start)
            hits = bits(values <= seat.bound) & low_bits(child.stop - child.start)
            if filters(wanted):
                hits = _admitted(wanted, points, label, hits, child.start)
            if hits:
                collector.offer(0, metric, points, queries, values, hits, child.start)
        collector.finish(0, metric, points, queries)
        start += 1
    return start, steps


@inline
def _next_query(queries: Queries, order: Array, turn: int) -> int:
    if len(order) == 0:
        return turn
    prefetch(queries.values, order[minimum(turn + 4, len(order) - 1)] * queries.values.shape[1])
    return int(order[turn])


@inline
def _nearest_child(gaps: Lanes, habits: Array, depth: int) -> int:
    """Pick the child with the least gap.

    Usually the child that held the last query holds this one too. Trying it first lets the
    processor run ahead to the next level before the gaps are known.
    """
    if bits(gaps == 0) >> habits[depth] & 1:
        return int(np.int64(habits[depth]))
    least = lane_min(minimum(gaps, math.inf))
    lane = first_bit(bits(gaps == least))
    habits[depth] = where(least == 0, lane, habits[depth])
    return int(lane)


@inline
def _open(
    nodes: Nodes,
    node: int,
    points: Points,
    metric: Metric,
    wanted: Filter,
    query: Array,
    label: int,
    collector: Collector,
) -> Lanes:
    """Screen the boxes of a node's children, dealing at once with any that can be taken whole."""
    prefetch(nodes.children, node * FAN)
    prefetch(nodes.children, node * FAN + FAN - 1)
    nearest = farthest = splat(0, query, FAN)
    for axis in range(counted(points.width)):
        box = (node * counted(points.width) + axis) * 2 * FAN
        below = load(nodes.boxes, box, FAN) - query[axis]
        above = query[axis] - load(nodes.boxes, box + FAN, FAN)
        far = minimum(below, above)
        near = shorter_way(maximum(maximum(below, above), 0), far, metric.periods, axis)
        nearest = metric.screen.accumulate(nearest, times(near, metric.scales, axis))
        farthest = metric.screen.accumulate(farthest, times(far, metric.scales, axis))
    if len(nodes.labels):
        nearest = where(load(nodes.labels, node * FAN, FAN) == label, DONE, nearest)
    if collector.counts_wholes() and not filters(wanted):
        inside = farthest <= collector.seats[0].sure
        nearest, whole = where(inside, DONE, nearest), bits(inside)
        while whole:
            child = nodes.children[node, first_bit(whole)]
            collector.take_whole(0, child.stop - child.start)
            whole &= whole - 1
    return nearest


@inline
def _leaf_values(points: Points, metric: Metric, query: Array, first: int) -> Lanes:
    lanes = lanes_in(query, LEAF_BYTES)
    for ahead in range(0, lanes, 16):  # the rows are wanted once the nearest are known
        prefetch(points.rows, first + ahead)
    values = splat(0, query, lanes)
    for axis in range(counted(points.width)):
        gaps = load(points.values, axis * points.axis_step + first, lanes) - query[axis]
        gaps = shorter_way(gaps, gaps, metric.periods, axis)
        values = metric.screen.accumulate(values, times(gaps, metric.scales, axis))
    return values


@inline
def _admitted(wanted: Filter, points: Points, label: int, hits: int, first: int) -> int:
    admitted = 0
    while hits:
        lane = first_bit(hits)
        admitted |= np.int64(admits(wanted, points.rows[first + lane], label)) << lane
        hits &= hits - 1
    return admitted
