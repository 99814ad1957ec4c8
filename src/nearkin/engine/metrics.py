"""What "near" means, and the bounds that let a cheap screen stand in for it.

Four quantities describe how far a point is from a query:

- the *reported distance*, which `distance.measure` defines and users see;
- the *length* D of their difference in the metric's own norm. The two are equal, except that cosine
  and haversine report a rising function of D;
- the *span* N: the difference, scaled by axis, in the screen's norm. The norms are equivalent, so
  N <= stretch * D and D <= shrink * N, and both constants are rounded up by far more than the exact
  function's own error;
- the *screen value* v, a sum of terms in the points' precision, taken in any order, from the query
  rounded to that precision.

Let e be the span of the query's rounding error plus the most that underflow can lose. By the
triangle inequality, and `screen_errors`,

    root(v) <= (N + e) * slack    and    N <= (root(v) + e) * slack.

So a point within a given distance has v <= `loose_bound`, and one with v <= `sure_bound` is within
it. A box is screened by the same arithmetic on its nearest or farthest corner, and rounding never
reverses an order, so what holds for the corner holds for every point inside.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.engine.arrays import SPARE, Array
from nearkin.engine.compile import inline
from nearkin.engine.inputs import Points
from nearkin.engine.norms import L1, L2, LInf, Lp, Screen
from nearkin.engine.simd.arithmetic import convert, magnitude, minimum
from nearkin.engine.simd.lanes import counted
from nearkin.engine.simd.primitive import Lanes

LENGTH, COSINE, HAVERSINE = range(3)
"""What is reported: D itself; D * D / 2; or the arc over a chord D of the Earth."""

EARTH_RADIUS_KM = 6371.0088
"""The IUGG's mean radius."""

_TINY = 2.0**-1022


class Metric(NamedTuple):
    """A distance and its screen. An option that is None costs nothing in the kernels."""

    norm: Screen | Lp
    screen: Screen
    report: int
    stretch: float
    shrink: float
    weights: Array | None  # multiply each term of the exact distance
    scales: Array | None  # multiply each gap in the screen
    periods: Array | None  # infinite on an axis that does not wrap
    variant: int  # tells apart the metrics that need different builds of a kernel

    @property
    def is_mild(self) -> bool:
        """Whether float32 is enough to screen for this metric, and for it under any other p."""
        if self.periods is not None or self.weights is None:
            return self.periods is None and self.scales is None
        factors = self.weights.min(), self.weights.max(), self.stretch
        return all(2.0**-30 < factor < 2.0**30 for factor in factors)


def make_metric(
    p: float,
    dimensions: int,
    report: int = LENGTH,
    weights: Array | None = None,
    periods: Array | None = None,
    unit: float = 1.0,
) -> Metric:
    """Pair the Lp distance with the screen that is closest to it.

    `unit` is a power of two that brings typical gaps to where their squares fit in a float64.
    """
    screens: list[Screen] = [L2(), L1(), LInf()]
    screen = min(screens, key=lambda norm: abs(1 / norm.p - 1 / p))
    # For p <= q, |x|_q <= |x|_p <= d ** (1/p - 1/q) * |x|_q (Hölder's inequality).
    ratio = dimensions ** (1 / screen.p - 1 / p)
    outward = 1 + 1e-12 + dimensions * 2.0**-50
    stretch, shrink = max(ratio, 1) * outward * unit, max(1 / ratio, 1) * outward / unit
    scales = None
    if weights is not None or unit != 1:
        scales = np.zeros(dimensions + SPARE)
        scales[:dimensions] = unit
        if weights is not None:
            scales[:dimensions] *= weights ** (1 / p or 1)
    norm = screen if p == screen.p else Lp(p)
    options = norm is screen, weights is None, scales is None, periods is None
    variant = sum(option << bit for bit, option in enumerate(options)) + 16 * int(min(screen.p, 3))
    return Metric(norm, screen, report, stretch, shrink, weights, scales, periods, variant)


@inline
def times(value: Lanes, factors: Array | None, axis: int) -> Lanes:
    """Apply an axis's weight or scale, if there is one."""
    if factors is None:
        return value
    return value * factors[axis]


@inline
def shorter_way(direct: Lanes, far: Lanes, periods: Array | None, axis: int) -> Lanes:
    """The lesser of a `direct` gap and the way round a periodic axis to something `far` off."""
    if periods is None:
        return direct
    return minimum(periods[axis] - magnitude(far), magnitude(direct))


@inline
def round_query(metric: Metric, points: Points, queries: Array, q: int, rounded: Array) -> float:
    """Write query `q` in the screen's precision, and return e. Its L1 norm bounds the others."""
    error = 0.0
    for axis in range(counted(points.width)):
        shifted = queries[q, axis] - points.origin
        rounded[axis] = convert(shifted, rounded)
        lost = magnitude(shifted - rounded[axis])
        if points.origin:
            lost += magnitude(shifted) * 2.0**-52
        error += times(lost, metric.scales, axis)
    return error + points.underflow


@inline
def length_of(metric: Metric, distance: float) -> float:
    """The length that a reported distance stands for."""
    if metric.report == LENGTH:
        return distance
    if metric.report == COSINE:
        return math.sqrt(2 * (distance + _TINY))  # the square may have underflowed
    half_angle = distance / (2 * EARTH_RADIUS_KM)
    return 2 * math.sin(half_angle) if half_angle < math.pi / 2 else math.inf


@inline
def longest_span(metric: Metric, length: float) -> float:
    """The greatest span of a point within `length`."""
    return (length + _TINY) * metric.stretch


@inline
def longest_length(metric: Metric, points: Points, value: float, error: float) -> float:
    """The greatest length of a point whose screen value is at most `value`."""
    return float((metric.screen.root(value) + error) * points.slack * metric.shrink)


@inline
def loose_bound(metric: Metric, points: Points, span: float, error: float) -> float:
    """The greatest screen value of a point within `span`."""
    reach = (span + error) * points.slack
    return float(metric.screen.unroot(reach)) if reach < points.overflow else math.inf


@inline
def sure_bound(metric: Metric, points: Points, length: float, error: float) -> float:
    """A screen value at or below which a point is certainly within `length`."""
    reach = (length - _TINY) / (metric.shrink * points.slack) - error * points.slack
    if reach > 0:
        return float(metric.screen.unroot(minimum(reach, minimum(points.overflow, 2.0**500))))
    return -1.0
