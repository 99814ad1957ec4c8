"""Search among distances that the caller has measured: a full matrix, or a sparse graph."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import EfficiencyWarning
from sklearn.utils import check_array

from nearkin.index import MISSING
from nearkin.learn.arrays import Floats, owners_of
from nearkin.neighbors.search.base import Search, Table
from nearkin.neighbors.search.pairwise import PairwiseSearch
from nearkin.neighbors.search.runs import Runs


def check_distances(distances: Any) -> Any:
    """Return a dense array or a CSR graph, of finite distances that are not negative."""
    if not issparse(distances):
        return check_array(distances, ensure_non_negative=True, input_name="X")
    if distances.format not in ("csr", "csc", "coo", "lil"):
        raise TypeError(
            f"Sparse matrix in {distances.format!r} format is not supported due to its handling "
            "of explicit zeros"
        )
    name = "precomputed distance matrix"
    graph = check_array(distances, accept_sparse="csr", ensure_non_negative=True, input_name=name)
    if (np.diff(graph.data)[np.diff(owners_of(graph.indptr)) == 0] < 0).any():
        message = "Precomputed sparse input was not sorted by row values; each search will sort it."
        warnings.warn(message, EfficiencyWarning, stacklevel=4)
    return graph


def require_entries(graph: Any, count: int) -> None:
    """Refuse a sparse graph in which some row has fewer than ``count`` entries."""
    entries = np.diff(graph.indptr)
    if entries.min() < count:
        raise ValueError(
            f"{count} neighbors per samples are required, but some samples have only "
            f"{entries.min()} in the precomputed graph (row {entries.argmin()})."
        )


class PrecomputedSearch(PairwiseSearch):
    """Each query is a row of distances to the stored points. A graph's gaps are out of reach."""

    metric = "precomputed"

    def __init__(self, distances: Any) -> None:
        if distances.shape[0] != distances.shape[1]:
            raise ValueError(f"Precomputed matrix must be square, not of shape {distances.shape}.")
        Search.__init__(self, distances.copy() if issparse(distances) else distances)

    def query(self, queries: Any, k: int) -> Table:
        if not issparse(queries):
            return super().query(queries, k)
        runs = _entries(queries, False, self.threads)
        slots = runs.offsets[:-1, None] + np.arange(k)
        slots[slots >= runs.offsets[1:, None]] = -1
        return np.append(runs.distances, np.inf)[slots], np.append(runs.indices, MISSING)[slots]

    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        if not issparse(queries):
            return super().within(queries, radii, by_row)
        runs = _entries(queries, by_row, self.threads)
        return runs.select(runs.distances <= np.repeat(radii, np.diff(runs.offsets)))

    def _prepare(self, points: Any) -> Any:
        return points

    def _measure(self, queries: Any) -> Any:
        return queries


def _entries(graph: Any, by_row: bool, threads: int | None) -> Runs:
    indices, offsets = graph.indices.astype(np.int64), graph.indptr.astype(np.int64)
    return Runs(graph.data.astype(np.float64), indices, offsets).sort(by_row, threads)
