"""Counting the pairs of points within each of many radii, with or without weights."""

import numpy as np

from nearkin.engine.compile import kernel
from nearkin.engine.simd.lanes import bits, count_bits
from nearkin.engine.simd.memory import load
from nearkin.index import Index
from nearkin.spatial.arguments import Array, real_array
from nearkin.spatial.pairs import Join

Weights = tuple[Array | None, Array | None]

_LANES = 32
_PADDING, _UNWEIGHTED = np.full(_LANES, np.inf), np.empty(0)
_FEW_RADII = 6  # up to here a count for each radius beats listing the pairs, however few they are


def pair_weights(weights: object, sizes: tuple[int, int], same_tree: bool) -> Weights:
    """Return the weights of the two trees' points, each ``None`` if not given."""
    if weights is None:
        return None, None
    if not isinstance(weights, tuple):
        if not same_tree:
            raise ValueError("with two different trees, weights must be a tuple, one for each")
        weights = weights, weights
    if len(weights) != 2:
        raise ValueError(f"a tuple of weights must have 2 entries, not {len(weights)}")
    return _checked(weights[0], sizes[0]), _checked(weights[1], sizes[1])


def _checked(weights: Array | None, size: int) -> Array | None:
    if weights is None:
        return None
    weights = real_array(weights).astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(f"a tree of {size} points needs {size} weights, not {weights.shape}")
    return weights


def count_in_shells(index: Index, queries: Array, edges: Array, weights: Weights) -> Array:
    """Count the pairs with ``edges[i - 1] < distance <= edges[i]``. The edges ascend."""
    first, second = weights
    shells: Array = np.zeros(len(edges), np.int64 if first is None and second is None else float)
    if second is None and len(edges) <= _FEW_RADII:
        inner: Array | int = 0
        for shell, edge in enumerate(edges.tolist()):
            counts = index.count_within(queries, edge)
            shells[shell] = (counts - inner if first is None else (counts - inner) * first).sum()
            inner = counts
    elif len(edges):
        padded = np.concatenate([edges, _PADDING])
        factors = [_UNWEIGHTED if each is None else each for each in weights]

        def tally(pile: Array) -> Array:
            totals = np.zeros(len(edges))
            _tally(pile, padded, factors[0], factors[1], totals)
            return totals

        for totals in Join(index, queries, float(edges[-1])).digest(tally):
            shells += totals.astype(shells.dtype)
    return shells


@kernel
def _tally(pile: Array, edges: Array, first: Array, second: Array, totals: Array) -> None:
    """Add each pair's weight to its shell. The edges end with ``_LANES`` infinite ones."""
    for number in range(len(pile)):
        pair, shell, left = pile[number], 0, len(totals)
        while left > _LANES:  # bisect until one comparison covers the edges that are left
            half = left >> 1
            shell += half * (edges[shell + half - 1] < pair.v)
            left -= half
        if left > 1:
            shell += count_bits(bits(load(edges, shell, _LANES) < pair.v))
        weight = first[pair.i] if len(first) else 1.0
        totals[shell] += weight * second[pair.j] if len(second) else weight
