"""The Lp distances."""

from math import inf, log2, sqrt
from numbers import Real

from nearkin.textbook.node import Point

POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": inf}


def distance(a: Point, b: Point, p: float) -> float:
    """Return the p-th root of the sum of the p-th powers of the gaps between two points."""
    gaps = [abs(x - y) for x, y in zip(a, b, strict=True)]
    largest = max(gaps)
    if p == inf or largest in (0, inf):
        return largest
    # Where the powers would overflow or vanish, measure in units of the largest gap.
    unit = largest if p * abs(log2(largest)) > 900 else 1.0
    total = 0.0
    for gap in gaps:
        total += (gap / unit) ** p
    return unit * (sqrt(total) if p == 2 else float(total ** (1 / p)))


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
