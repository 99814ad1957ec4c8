"""What a search kernel is given: the stored points, the queries, and the rows to skip."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.arrays import NO_BYTES, NO_INT32, NO_INT64, Array
from nearkin.engine.compile import inline


class Points(NamedTuple):
    """Stored points, in whichever order and layout suits the traversal.

    The point at a position has `values[position * point_step + axis * axis_step] + origin` on each
    axis, exactly, and is known to the caller as `rows[position]`.
    """

    values: Array
    point_step: int
    axis_step: int
    width: Any  # the number of axes, in a form that `counted` takes
    origin: float
    rows: Array
    # How far the screen's arithmetic on these values can stray. See `metrics`.
    slack: float
    underflow: float
    overflow: float


def screen_errors(dtype: np.dtype[Any], dimensions: int) -> tuple[float, float, float]:
    """Return `slack`, `underflow` and `overflow` for a screen on values of `dtype`.

    A sum of d terms, each from a subtraction and two products, is within d + 8 roundings of the
    truth in any order, and each rounding is half an epsilon. Twice that many also covers the few
    that computing a bound takes. A term that underflows loses less than the smallest normal number.
    """
    epsilon, tiny, overflow = (
        (2.0**-52, 2.0**-1022, math.inf) if dtype.itemsize == 8 else (2.0**-23, 2.0**-126, 2.0**60)
    )
    slack = math.exp(min(700, (dimensions + 16) * epsilon))
    return slack, math.sqrt(dimensions * tiny), overflow


class Queries(NamedTuple):
    """Query points as float64 rows, with what belongs to each. An empty array is not in use."""

    values: Array
    limits: Array  # the greatest distance wanted: one for all, or one each
    own: Array = NO_INT64  # a stored row that the query must not find
    labels: Array = NO_INT32  # stored rows with this label are skipped

    def of_batch(self, start: int, stop: int) -> "Queries":
        """Return these values with the limits, rows and labels of queries `start` to `stop`."""
        limits = self.limits if len(self.limits) == 1 else self.limits[start:stop]
        return Queries(self.values, limits, self.own[start:stop], self.labels[start:stop])

    def select(self, chosen: slice | Array) -> "Queries":
        """Return some of the queries."""
        count = len(self.values)
        picked = (each[chosen] if len(each) == count else each for each in self)
        return Queries(*map(np.ascontiguousarray, picked))


class Filter(NamedTuple):
    """Which stored rows a search may find. Each array is by row, or empty if not in use."""

    kept: Array = NO_BYTES
    removed_in: Array = NO_INT64  # the version of the index that a row was removed in
    stamped: Array = NO_BYTES  # a bit for each row with such a version: small enough to be cached
    version: int = 0
    labels: Array = NO_INT32

    def leaves(self, rows: Array) -> Array:
        """Return whether each of `rows` is kept and not removed."""
        left = self.kept[rows].view(bool) if len(self.kept) else np.ones(len(rows), bool)
        return left & (self.removed_in[rows] > self.version) if len(self.removed_in) else left


NO_FILTER = Filter()


@inline
def filters(rows: Filter) -> bool:
    """Whether any row could be skipped."""
    return len(rows.kept) + len(rows.removed_in) + len(rows.labels) > 0


@inline
def admits(rows: Filter, row: int, label: int) -> bool:
    """Whether a query with `label` may find `row`."""
    admitted = True
    if len(rows.kept):
        admitted &= rows.kept[row] != 0
    if len(rows.removed_in) and rows.stamped[row >> 3] >> (row & 7) & 1:
        admitted &= rows.removed_in[row] > rows.version
    if len(rows.labels):
        admitted &= rows.labels[row] != label
    return admitted
