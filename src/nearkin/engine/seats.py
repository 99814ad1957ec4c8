"""The state of one query in progress, and the bound that shrinks as it goes."""

import math
from typing import Any

import numpy as np

from nearkin.engine.compile import inline
from nearkin.engine.inputs import Points, Queries
from nearkin.engine.metrics import Metric, length_of, longest_length, longest_span, loose_bound
from nearkin.engine.simd.arithmetic import above_ordinal, convert, likely, minimum, ordinal

SEAT = np.dtype(
    [
        ("query", "i8"),
        ("error", "f8"),  # e, from rounding the query
        ("limit", "f8"),  # the greatest distance wanted
        ("span", "f8"),  # the greatest span that can still matter
        ("bound", "f8"),  # the greatest screen value that can still matter
        ("sure", "f8"),  # a screen value that needs no measuring to be counted
        ("enough", "f8"),  # a screen value that k of the points offered so far are within
        ("found", "i8"),  # neighbours measured and kept, or counted
        ("k", "i8"),
        ("out", "i8"),  # where the query's neighbours go
        ("start", "i8"),  # of its candidates
        ("end", "i8"),
        ("due", "i8"),  # the end at which to tighten the bound
    ],
    align=True,
)


@inline
def narrow(seat: Any, metric: Metric, points: Points, length: float) -> None:
    """Bound the search to the points within `length`."""
    seat.span = minimum(seat.span, longest_span(metric, length))
    seat.bound = loose_bound(metric, points, seat.span, seat.error)


@inline
def sit(seat: Any, metric: Metric, points: Points, queries: Queries, q: int, e: float) -> None:
    """Give the seat to query `q`, whose rounding error is `e`."""
    seat.query, seat.error, seat.found = q, e, 0
    seat.span = seat.enough = math.inf
    seat.limit = queries.limits[minimum(q, len(queries.limits) - 1)]
    narrow(seat, metric, points, length_of(metric, seat.limit))


@inline
def _screen_zero(points: Points) -> Any:
    """Zero in the screen's precision, which is float32 for bytes."""
    return convert(0, points.values) * np.float32(0)


@inline
def key_of(points: Points, value: float) -> int:
    """The key that a candidate with this screen value has."""
    return int(ordinal(convert(value, _screen_zero(points))))


@inline
def value_of(points: Points, key: int) -> float:
    """The highest screen value that has this key."""
    return float(above_ordinal(key, _screen_zero(points)))


@inline
def lower(seat: Any, metric: Metric, points: Points, enough: float) -> None:
    """Bound the search, given that k of the points offered have screen values up to `enough`."""
    before = seat.bound
    seat.enough = minimum(seat.enough, enough)
    narrow(seat, metric, points, longest_length(metric, points, seat.enough, seat.error))
    # Any higher bound is right too, and with this one the search need not wait for a square root.
    squared = points.slack * points.slack
    generous = enough * (squared * squared * squared + 1e-10)
    if likely(seat.bound <= generous):
        seat.bound = minimum(before, generous)
