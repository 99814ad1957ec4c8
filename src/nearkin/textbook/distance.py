"""The Lp distances, rounded just as :class:`nearkin.Index` rounds them, so that ties agree."""

from math import frexp, inf, ldexp, prod, sqrt
from numbers import Real

from nearkin.textbook.node import Point

POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": inf}


def distance(a: Point, b: Point, p: float) -> float:
    """Return the p-th root of the sum of the p-th powers of the gaps between two points."""
    gaps = [abs(x - y) for x, y in zip(a, b, strict=True)]
    largest = max(gaps)
    if p == inf or largest in (0, inf):
        return largest
    unit = 1.0
    total = _sum_of_powers(gaps, p)
    if not 1e-180 <= total < inf:  # the powers vanish or overflow: measure in a better unit
        unit = ldexp(0.5, frexp(largest)[1]) if p <= 2 else largest
        total = _sum_of_powers([gap / unit for gap in gaps], p)
    return unit * (sqrt(total) if p == 2 else float(total ** (1 / p)))


def _sum_of_powers(gaps: list[float], p: float) -> float:
    total = 0.0
    try:
        for gap in gaps:
            total += prod([gap] * int(p)) if p.is_integer() and p <= 32 else gap**p
    except OverflowError:
        return inf
    return total


def power_of(metric: str | None, p: float | None) -> float:
    """Return the p that a metric's name, or an explicit `p`, stands for."""
    if metric not in (None, "minkowski", *POWERS):
        raise ValueError(f"metric must be {', '.join(POWERS)} or minkowski, not {metric!r}")
    if p is None:
        return POWERS.get(metric or "", 2.0)
    if not isinstance(p, Real) or not p >= 1:
        raise ValueError(f"p must be a number of at least 1, not {p!r}")
    if metric in POWERS and POWERS[metric] != p:
        raise ValueError(f"{metric} has p = {POWERS[metric]:g}: for p = {p:g}, use minkowski")
    return float(p)
