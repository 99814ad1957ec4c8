"""Counting the pairs of points within each of many radii, with or without weights."""

from collections.abc import Iterator

import numpy as np

from nearkin.index import Index
from nearkin.spatial.arguments import Array, real_array
from nearkin.spatial.hits import Hits

Weights = tuple[Array | None, Array | None]

_BATCH_HITS = 2_000_000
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
    weights = real_array(weights).astype(np.float64, copy=False)
    if weights.shape != (size,):
        raise ValueError(f"a tree of {size} points needs {size} weights, not {weights.shape}")
    return weights


def count_type(weights: Weights) -> type:
    """Return the type of a count of pairs."""
    return np.int64 if weights[0] is None and weights[1] is None else np.float64


def count_in_shells(index: Index, queries: Array, edges: Array, weights: Weights) -> Array:
    """Count the pairs with ``edges[i - 1] < distance <= edges[i]``. The edges ascend."""
    query_weights, stored_weights = weights
    if stored_weights is None and len(edges) <= _FEW_RADII:
        return _by_counting(index, queries, edges, query_weights)
    return _by_listing(index, queries, edges, weights)


def _by_counting(index: Index, queries: Array, edges: Array, weights: Array | None) -> Array:
    shells = np.empty(len(edges), np.int64 if weights is None else np.float64)
    inner: Array | int = 0
    for shell, edge in enumerate(edges):
        counts = index.count_within(queries, edge)
        shells[shell] = (counts - inner if weights is None else (counts - inner) * weights).sum()
        inner = counts
    return shells


def _by_listing(index: Index, queries: Array, edges: Array, weights: Weights) -> Array:
    query_weights, stored_weights = weights
    shells: Array = np.zeros(len(edges), count_type(weights))
    for batch in _batches(index.count_within(queries, edges[-1])):
        hits = Hits(*index.within(queries[batch], edges[-1]))
        products = None if stored_weights is None else stored_weights[hits.indices]
        if query_weights is not None:
            own = query_weights[batch][hits.query_of_each()]
            products = own if products is None else own * products
        shells += np.bincount(edges.searchsorted(hits.distances), products, len(edges))
    return shells


def _batches(counts: Array) -> Iterator[slice]:
    """Cut the queries into runs that find a bounded number of pairs."""
    totals, start = counts.cumsum(), 0
    while start < len(counts):
        stop = int(totals.searchsorted(totals[start] + _BATCH_HITS, side="right"))
        yield slice(start, stop)
        start = stop
