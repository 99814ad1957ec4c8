"""Unit vectors, on which cosine and haversine distances are Euclidean ones in disguise."""

import math

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import kernel
from nearkin.engine.simd.arithmetic import binade, lane_max, lane_sum, magnitude, maximum
from nearkin.engine.simd.lanes import splat
from nearkin.engine.simd.memory import load

_LANES = 8


@kernel
def normalise(vectors: Array, start: int, stop: int) -> int:
    """Scale rows to length 1, in place. Returns the first that is all zeros, or -1."""
    width = vectors.shape[1]
    whole = width - width % _LANES
    for row in range(start, stop):
        peaks = totals = splat(0, vectors, _LANES)
        for axis in range(0, whole, _LANES):
            peaks = maximum(peaks, magnitude(load(vectors, row * width + axis, _LANES)))
        peak = lane_max(peaks)
        for axis in range(whole, width):
            peak = maximum(peak, magnitude(vectors[row, axis]))
        if peak == 0:
            return row
        # Scaling by a power of two is exact, and keeps the squares in range.
        scale = 1 / binade(maximum(peak, 2.0**-1000))
        for axis in range(0, whole, _LANES):
            scaled = load(vectors, row * width + axis, _LANES) * scale
            totals += scaled * scaled
        total = lane_sum(totals)
        for axis in range(whole, width):
            total += (vectors[row, axis] * scale) * (vectors[row, axis] * scale)
        length = math.sqrt(total)
        for axis in range(width):
            vectors[row, axis] = vectors[row, axis] * scale / length
    return -1


@kernel
def place_on_sphere(places: Array, vectors: Array, start: int, stop: int) -> int:
    """Turn latitudes and longitudes in degrees into unit vectors, one vector for each place.

    Returns the first row whose latitude is beyond 90, or -1.
    """
    for row in range(start, stop):
        latitude, longitude = places[row, 0], places[row, 1]
        if magnitude(latitude) > 90:
            return row
        if not -180 < longitude <= 180:
            longitude = np.fmod(longitude, 360.0)
            longitude += 360.0 * (longitude <= -180) - 360.0 * (longitude > 180)
        north, east = math.radians(latitude), math.radians(longitude)
        ring = 0.0 if magnitude(latitude) == 90 else math.cos(north)
        vectors[row, 0], vectors[row, 1] = ring * math.cos(east), ring * math.sin(east)
        vectors[row, 2] = math.sin(north)
    return -1
