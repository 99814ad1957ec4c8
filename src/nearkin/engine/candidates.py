"""A list of candidates: points that passed the screen and have not been measured yet.

It is two int32 arrays: the positions, and the ordinals of their screen values, called keys. Only a
short list is ever sorted, so the cost for each candidate does not grow with k.
"""

import math

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import inline
from nearkin.engine.simd.arithmetic import (
    above_ordinal,
    folded,
    lane_max,
    lane_min,
    maximum,
    minimum,
    ordinal,
    where,
)
from nearkin.engine.simd.lanes import (
    bits,
    count_bits,
    lane_numbers,
    lanes_of,
    marked,
    permute,
    set_bits,
    splat,
)
from nearkin.engine.simd.memory import load, local, store
from nearkin.engine.simd.primitive import Lanes
from nearkin.engine.simd.sorting import sorted_lanes

BLOCK = 64
"""The most candidates added at once."""
SHORT = 32
"""The longest list that is sorted in the processor's registers."""
_FOLDED = 16
FEW = _FOLDED * 3 // 4
"""The most that `quick_cutoff` is asked for. Beyond that, folding hides too many."""
_LANES = 32
_PADDING = 2**31 - 1
_RUNGS = 16
_TALLY = _RUNGS + 1


@inline
def append(keys: Array, positions: Array, end: int, values: Lanes, hits: int, first: int) -> int:
    """Add the lanes of `values` that `hits` marks; lane 0 is at `first`. Returns the new end."""
    offered = local(np.int32, BLOCK)
    store(offered, 0, ordinal(values))
    for lane in range(0, lanes_of(values), 8):
        chosen = set_bits(hits >> lane)
        store(keys, end, permute(load(offered, lane, 8), chosen))
        store(positions, end, chosen + (first + lane))
        end += count_bits(hits >> lane & 255)
    return end


@inline
def quick_cutoff(values: Lanes, hits: int, wanted: int) -> float:
    """Find a value that at least `wanted` of those marked in `hits` are within. It may be infinite.

    The values are folded into a few lanes first, which hides only those that meet a lower one.
    """
    values = where(marked(hits, values), values, math.inf)
    if wanted == 1:
        return float(lane_min(values))
    ranked = local(np.int32, _FOLDED)
    store(ranked, 0, sorted_lanes(folded(ordinal(values), _FOLDED)))
    return float(above_ordinal(ranked[wanted - 1], values))


@inline
def rank(keys: Array, start: int, end: int, ranked: Array) -> None:
    """Sort the keys of a `SHORT` list into `ranked`, with each one's place as its lowest bits."""
    places = lane_numbers(SHORT)
    listed = where(places < end - start, load(keys, start, SHORT), _PADDING)
    store(ranked, 0, sorted_lanes((listed & -SHORT) | places))


@inline
def keep_ranked(keys: Array, positions: Array, start: int, ranked: Array, key: int) -> int:
    """Put a list in the order of `ranked`, and cut it off after `key`. Returns the new end."""
    old_keys, old_positions = local(np.int32, SHORT), local(np.int32, SHORT)
    store(old_keys, 0, load(keys, start, SHORT))
    store(old_positions, 0, load(positions, start, SHORT))
    kept = 0
    while kept < SHORT and ranked[kept] <= (key | (SHORT - 1)):
        place = ranked[kept] & (SHORT - 1)
        keys[start + kept], positions[start + kept] = old_keys[place], old_positions[place]
        kept += 1
    return start + kept


@inline
def cutoff(keys: Array, start: int, end: int, wanted: int, spare: int, octave: int) -> int:
    """Find a key with at least `wanted` keys at or below it, and if possible only `spare` more.

    Each round counts the keys below a ladder of evenly spaced rungs, and goes on between the two
    that straddle `wanted`. Keys grow by `octave` for each doubling, and the lowest may be far down
    (a query equal to a point), so the first ladder is short.
    """
    store(keys, end, splat(_PADDING, keys, _LANES))
    lowest, highest = splat(_PADDING, keys, _LANES), splat(0, keys, _LANES)
    for i in range(start, end, _LANES):
        block = load(keys, i, _LANES)
        lowest = minimum(lowest, block)
        highest = maximum(highest, where(block == _PADDING, 0, block))
    tally = local(keys, _TALLY)
    low, high = np.int64(lane_min(lowest)), np.int64(lane_max(highest))
    enough, below, reach = wanted + spare, end - start, 3 * octave
    while below > enough and low < high:
        stride = minimum(high - low, reach) // _RUNGS + 1
        rungs, counts = high - (lane_numbers(_RUNGS) + 1) * stride, splat(0, keys, _RUNGS)
        for i in range(start, end):
            counts += where(rungs < keys[i], splat(-1, keys, _RUNGS), 0)
        counts += end - start
        held = count_bits(bits(counts >= wanted))
        store(tally, 1, counts)
        tally[0], high = below, high - held * stride
        below, reach = tally[held], minimum(8 * reach, 1 << 30)
        low = where(held < _RUNGS, high - stride + 1, low)
    return int(high)


@inline
def keep_up_to(keys: Array, positions: Array, start: int, end: int, key: int) -> int:
    """Drop the candidates above `key` from a list that `cutoff` has padded. Returns the new end."""
    kept = start
    for i in range(start, end, 8):
        block, places = load(keys, i, 8), load(positions, i, 8)
        hits = bits(block <= key)
        store(keys, kept, permute(block, set_bits(hits)))
        store(positions, kept, permute(places, set_bits(hits)))
        kept += count_bits(hits)
    return kept
