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
_FEW_RADII, _FEW_PAIRS, _SAMPLE = 2, 100_000, 16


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
    listed = (_shells_to_list if second is None else _partial_shells)(index, queries, edges)
    if listed:
        padded = np.concatenate([edges[:listed], _PADDING])
        factors = [_UNWEIGHTED if each is None else each for each in weights]

        def tally(pile: Array) -> Array:
            totals = np.zeros(listed)
            _tally(pile, padded, factors[0], factors[1], totals)
            return totals

        for totals in Join(index, queries, float(edges[listed - 1])).digest(tally):
            shells[:listed] += totals.astype(shells.dtype)
    if listed < len(edges) and second is not None:  # the next edge takes in every pair
        everything = (len(queries) if first is None else first.sum()) * second.sum()
        shells[listed] = everything - shells.sum()
    elif listed < len(edges):
        inner = index.count_within(queries, edges[listed - 1]) if listed else None
        for shell, edge in enumerate(edges[listed:].tolist(), listed):
            counts = index.count_within(queries, edge)
            added = counts if inner is None else counts - inner
            shells[shell], inner = (added if first is None else added * first).sum(), counts
    return shells


def _partial_shells(index: Index, queries: Array, edges: Array) -> int:
    """Return how many edges leave some pair out, or all of them if the pairs are few anyway."""
    count = len(edges)
    if len(queries) * len(index) >= _FEW_PAIRS:
        while count and all(
            index.count_within(some, edges[count - 1]).min() == len(index)
            for some in (queries[:_SAMPLE], queries)
        ):
            count -= 1
    return count


def _shells_to_list(index: Index, queries: Array, edges: Array) -> int:
    """Return how many of the inner shells to fill by listing their pairs. The rest are counted.

    One listing serves many shells, but costs as much as the ball holds. A count serves one shell,
    and costs about as much as lies at the ball's surface.
    """
    if len(edges) <= _FEW_RADII:
        return 0
    if len(queries) * len(index) < _FEW_PAIRS:
        return len(edges)
    sample = queries[:: len(queries) // _SAMPLE + 1]
    found = index.count_within(np.tile(sample, (len(edges), 1)), edges.repeat(len(sample)))
    inside = found.reshape(len(edges), -1).mean(axis=1)
    # Costs for one query, in units of listing one pair.
    counting = 40 + 4 * np.minimum(inside, len(index) - inside) ** (1 - 1 / index.dimensions)
    costs = np.append(0, 40 + inside) + np.append(counting[::-1].cumsum()[::-1], 0)
    return int(costs.argmin())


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
