"""Gathers binary splits into nodes of up to eight children, each with its tight box.

One vector operation then screens eight boxes, and a walk takes a third as many steps:

    boxes[node]      axis 0: low  x 8 | high x 8     axis 1: low x 8 | high x 8     ...
    children[node]   (node, start, stop) x 8

A child holds the points at positions start to stop, and is a leaf if its node is 0. An unused child
is an empty leaf whose box is inside out. A node's children come after it.
"""

import math

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import kernel
from nearkin.engine.kdtree.split import LEAF_BYTES
from nearkin.engine.simd.arithmetic import lane_max, lane_min, maximum, where
from nearkin.engine.simd.lanes import lane_numbers, lanes_in
from nearkin.engine.simd.memory import load, local

FAN = 8
CHILD = np.dtype([("node", "i4"), ("start", "i4"), ("stop", "i4")], align=True)
MIXED = -1
"""The label of a child whose points do not all have the same one."""


@kernel
def plan_nodes(splits: Array) -> int:
    """Decide which splits share a node, filling nodes from the leaves up, and count the nodes.

    A split joins the node of its taller children if their `fan` leaves room, and otherwise starts a
    node one higher. Children have higher numbers than their parents.
    """
    count = 1
    for number in range(len(splits) - 1, -1, -1):
        split = splits[number]
        if split.low:
            left, right = splits[split.low], splits[split.low + 1]
            height = maximum(maximum(left.height, right.height), 1)
            fan = where(left.height == height, left.fan, 1) + where(
                right.height == height, right.fan, 1
            )
            split.height, split.fan = height + (fan > FAN), where(fan > FAN, 2, fan)
            count += (left.height > 0) & (left.height < split.height)
            count += (right.height > 0) & (right.height < split.height)
    return count


@kernel
def link_nodes(splits: Array, tops: Array, children: Array) -> None:
    """Fill in `children`, which is all zeros. `tops` gets the split that each node starts at."""
    waiting = local(np.int64, 16)
    tops[0], count = 0, 1
    for node in range(len(children)):
        height, lane, top = splits[tops[node]].height, 0, 1
        waiting[0] = tops[node]
        while top:
            top -= 1
            number = waiting[top]
            split = splits[number]
            if split.low and split.height == height:
                waiting[top], waiting[top + 1] = split.low + 1, split.low
                top += 2
                continue
            child = children[node, lane]
            child.start, child.stop, lane = split.start, split.stop, lane + 1
            if split.low:
                child.node, tops[count], count = count, number, count + 1


@kernel
def fit_boxes(
    columns: Array, children: Array, boxes: Array, first: int, last: int, leaves: bool
) -> None:
    """Fit the boxes of nodes `first` to `last`: those of their leaves, or else the others."""
    lanes = lanes_in(columns, LEAF_BYTES)
    for node in range(last - 1, first - 1, -1):
        for lane in range(FAN):
            child = children[node, lane]
            if (child.node == 0) != leaves:
                continue
            inside = lane_numbers(lanes) < child.stop - child.start
            for axis in range(len(columns)):
                if leaves:
                    values = load(columns, axis * columns.shape[1] + child.start, lanes)
                    low = lane_min(where(inside, values, math.inf))
                    high = lane_max(where(inside, values, -math.inf))
                else:
                    below = (child.node * len(columns) + axis) * 2 * FAN
                    low = lane_min(load(boxes, below, FAN))
                    high = lane_max(load(boxes, below + FAN, FAN))
                boxes[node, axis, 0, lane], boxes[node, axis, 1, lane] = low, high


@kernel
def label_children(children: Array, rows: Array, labels: Array, shared: Array) -> None:
    """Find the label that all of a child's points share, so that a walk can skip it whole."""
    for node in range(len(children) - 1, -1, -1):
        for lane in range(FAN):
            child = children[node, lane]
            label = labels[rows[child.start]]
            if child.node:
                for inner in range(FAN):
                    if children[child.node, inner].stop and shared[child.node, inner] != label:
                        label = MIXED
            else:
                for position in range(child.start, child.stop):
                    if labels[rows[position]] != label:
                        label = MIXED
            shared[node, lane] = label
