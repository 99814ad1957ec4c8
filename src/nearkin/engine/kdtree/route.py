"""Orders queries by the part of the tree they fall in, so that their leaves are in the cache."""

from typing import NamedTuple

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import kernel
from nearkin.engine.simd.arithmetic import minimum

MOST_LEVELS = 16
_BLOCK = 64


class Router(NamedTuple):
    """The top splits as a complete binary tree: split i has children 2 i and 2 i + 1."""

    axes: Array
    cuts: Array


@kernel
def fill_router(splits: Array, router: Router) -> None:
    """Copy the top of `splits` into `router`. Below a leaf, any cut will do."""
    numbers = router.axes
    numbers[1] = 0
    for at in range(1, len(numbers)):
        number = numbers[at]
        split = splits[number]
        if 2 * at < len(numbers):
            numbers[2 * at] = split.low if split.low else number
            numbers[2 * at + 1] = split.low + 1 if split.low else number
        router.axes[at], router.cuts[at] = split.axis, split.cut


@kernel
def order_queries(
    router: Router,
    levels: int,
    queries: Array,
    start: int,
    cells: Array,
    tally: Array,
    order: Array,
) -> None:
    """Sort `len(order)` queries from `start` by their cell `levels` down, by counting."""
    for first in range(0, len(order), _BLOCK):
        last = minimum(first + _BLOCK, len(order))
        for i in range(first, last):
            cells[i] = 1
        for _ in range(levels):  # a level at a time for the block, so that the loads overlap
            for i in range(first, last):
                at = np.int64(cells[i])
                cells[i] = 2 * at + (queries[start + i, router.axes[at]] >= router.cuts[at])
    for i in range(len(order)):
        cells[i] -= len(tally)
        tally[cells[i]] += 1
    before = 0
    for cell in range(len(tally)):
        tally[cell], before = before, before + tally[cell]
    for i in range(len(order)):
        order[tally[cells[i]]] = start + i
        tally[cells[i]] += 1
