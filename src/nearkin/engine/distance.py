"""The one definition of distance. Every number that a search reports comes from here."""

import math

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import inline
from nearkin.engine.inputs import Points
from nearkin.engine.metrics import COSINE, EARTH_RADIUS_KM, HAVERSINE, Metric, shorter_way, times
from nearkin.engine.simd.arithmetic import binade, convert, magnitude, maximum, minimum, where
from nearkin.engine.simd.lanes import bits, counted, splat
from nearkin.engine.simd.memory import gather, store

LANES = 4
# With weights up to 1e100, what underflow loses cannot show in a total above this.
_SAFE_TOTAL = 1e-180


@inline
def measure(
    metric: Metric,
    points: Points,
    queries: Array,
    q: int,
    positions: Array,
    first: int,
    count: int,
    distances: Array,
) -> None:
    """Write the distances from query `q` to the points at `positions[first : first + count]`.

    Each lane is one pair: float64 differences, their terms combined from the first axis to the
    last, with no fused multiply-add. A pair whose total overflows or nearly underflows is summed
    again with its gaps divided by the widest. Both arrays need `LANES` spare elements.
    """
    norm = metric.norm
    store(positions, first + count, splat(0, positions, LANES))
    for done in range(0, count, LANES):
        divisor, rescaling = splat(1, np.float64, LANES), False
        while True:
            total = widest = splat(0, np.float64, LANES)
            for axis in range(counted(points.width)):
                base = axis * points.axis_step
                stored = gather(
                    points.values, base, positions, first + done, points.point_step, LANES
                )
                gap = convert(stored, np.float64) + points.origin - queries[q, axis]
                gap = shorter_way(gap, gap, metric.periods, axis)
                widest = maximum(widest, magnitude(gap))
                if rescaling:
                    gap = gap / divisor
                total = norm.combine(total, times(norm.term(gap), metric.weights, axis))
            unsafe = (total < _SAFE_TOTAL) & (widest > 0) | (total == math.inf) & (
                widest < math.inf
            )
            if rescaling or not bits(unsafe):
                break
            # A power of two divides exactly, which keeps ties; a high power needs gaps up to 1.
            safer = binade(maximum(widest, 2.0**-1022)) if norm.p <= 2 else widest
            divisor, rescaling = where(unsafe, safer, divisor), True

        if metric.report == COSINE:
            store(distances, done, minimum(total * 0.5 * divisor * divisor, 2.0))
        else:
            store(distances, done, norm.root(total) * divisor)

    if metric.report == HAVERSINE:
        for i in range(count):
            distances[i] = 2 * EARTH_RADIUS_KM * math.asin(minimum(distances[i] / 2, 1.0))
