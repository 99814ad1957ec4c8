"""One way to search, whatever scikit-learn metric and kind of input was asked for."""

from typing import Any

from scipy.sparse import issparse

from nearkin.neighbors.search.base import Search
from nearkin.neighbors.search.indexed import indexed_search
from nearkin.neighbors.search.pairwise import PairwiseSearch
from nearkin.neighbors.search.precomputed import PrecomputedSearch

__all__ = ["Search", "make_search"]


def make_search(points: Any, metric: Any, params: dict[str, Any]) -> Search:
    """Search on the engine where it has the metric, and through pairwise distances elsewhere."""
    if metric == "precomputed":
        return PrecomputedSearch(points)
    if issparse(points) or (search := indexed_search(points, metric, params)) is None:
        return PairwiseSearch(points, metric, params)
    return search
