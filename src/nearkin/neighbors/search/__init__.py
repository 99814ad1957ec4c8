"""One way to search, whatever scikit-learn metric and kind of input was asked for."""

from typing import Any

from scipy.sparse import issparse

from nearkin.neighbors.search.base import Search
from nearkin.neighbors.search.indexed import indexed_search
from nearkin.neighbors.search.metrics import peer_uses_tree
from nearkin.neighbors.search.pairwise import PairwiseSearch
from nearkin.neighbors.search.precomputed import PrecomputedSearch

__all__ = ["Search", "make_search"]


def make_search(points: Any, metric: Any, params: dict[str, Any], algorithm: str) -> Search:
    """Search on the engine where it has the metric, and through pairwise distances elsewhere."""
    search: Search | None = None
    if metric == "precomputed":
        search = PrecomputedSearch(points)
    elif not issparse(points):
        search = indexed_search(points, metric, params)
    if search is None:
        search = PairwiseSearch(points, metric, params, peer_uses_tree(algorithm, points))
    search.recipe = metric, params, algorithm
    return search
