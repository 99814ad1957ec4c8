"""Stores points row by row: as bytes if that loses nothing, whatever type they came in."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.arrays import SPARE, Array, aligned_zeros, round_up, rows_per_block
from nearkin.engine.inputs import Points, screen_errors
from nearkin.engine.threads import run_spans


class Rows(NamedTuple):
    """Stored points, a 2-D view of their values, and the highest of those if they are bytes."""

    points: Points
    table: Array
    highest: float

    @property
    def in_bytes(self) -> bool:
        """Whether the values are bytes."""
        return self.table.itemsize == 1


def byte_range(source: Array, threads: int | None) -> tuple[float, float] | None:
    """Return the lowest and highest value, if they are whole and at most 255 apart."""
    lows, highs = [], []

    def survey(start: int, stop: int) -> None:
        lows.append(float(source[start:stop].min()))
        highs.append(float(source[start:stop].max()))

    sample = source[:: len(source) // 8 + 1]
    if source.dtype.kind == "f" and (sample != np.rint(sample)).any():
        return None
    run_spans(survey, len(source), 4 * rows_per_block(source.shape[1]), threads)
    low, high = min(lows), max(highs)
    return (low, high) if high - low <= 255 and low == int(low) and abs(low) < 2**52 else None


def copy_bytes(source: Array, origin: float, target: Array) -> bool:
    """Write `source - origin` into the bytes `target`, and return whether that lost nothing."""
    if source.dtype == np.uint8 and not origin:
        target[...] = source
        return True
    with np.errstate(invalid="ignore"):
        shifted = np.subtract(source, origin, dtype=np.float64) if origin else source
        np.copyto(target, shifted, casting="unsafe")
    return bool(((target + origin if origin else target) == source).all())


def store_rows(source: Array, dtype: np.dtype[Any], threads: int | None, allow_bytes: bool) -> Rows:
    """Copy the points, as bytes if allowed and possible, and otherwise as `dtype`."""
    size, dimensions = source.shape
    lossy: list[int] = []

    def copy(start: int, stop: int) -> None:
        if table.dtype != np.uint8:
            table[start:stop] = source[start:stop]
        elif not lossy and not copy_bytes(source[start:stop], origin, table[start:stop]):
            lossy.append(start)

    layouts = [(dtype, dimensions, 0.0, 0.0)]
    if allow_bytes and (extent := byte_range(source, threads)):
        origin = 0.0 if extent[0] >= 0 and extent[1] <= 255 else extent[0]
        layouts.insert(0, (np.dtype(np.uint8), round_up(dimensions, 8), origin, extent[1] - origin))
    for layout in layouts:
        kind, step, origin, highest = layout
        values = aligned_zeros((size + 3) * step + SPARE, kind)  # points are read in fours
        table = values[: size * step].reshape(size, step)[:, :dimensions]
        run_spans(copy, size, rows_per_block(dimensions), threads)
        if not lossy:
            break
    rows = np.arange(size, dtype=np.int32)
    points = Points(values, step, 1, dimensions, origin, rows, *screen_errors(kind, dimensions))
    return Rows(points, table, highest)
