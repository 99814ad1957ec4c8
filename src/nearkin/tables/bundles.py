"""Lets the small groups of a join share an index, as one for each would cost more than the search.

A query then asks for the whole of its bundle, nearest first, and keeps the rows of its own group.
"""

import numpy as np
from numpy.typing import NDArray

from nearkin.index import MISSING

SMALL_GROUP = 32
_BUNDLE_ROWS = 48
_MANY_GROUPS = 100
_FEW_QUERIES = 32

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]


def bundle_groups(sizes: Rows, queries: Rows) -> Rows:
    """Return each group's bundle. Shared bundles are numbered after the last group.

    A group that has many `queries` repays an index of its own, however small it is.

    Examples
    --------
    >>> bundle_groups(np.array([500, *[20] * 200]), np.array([1, 500, *[1] * 199]))[:6]
    array([  0,   1, 201, 201, 202, 202])
    """
    bundles = np.arange(len(sizes))
    small = (sizes > 0) & (sizes <= SMALL_GROUP) & (queries <= _FEW_QUERIES)
    if np.count_nonzero(small) > _MANY_GROUPS:
        bundles[small] = len(sizes) + sizes[small].cumsum() // _BUNDLE_ROWS
    return bundles


def first_of_group(
    distances: Floats, found: Rows, stored_groups: Rows, query_groups: Rows, k: int
) -> tuple[Floats, Rows]:
    """Keep, of each query's neighbours, the first `k` that are in its group."""
    own = (stored_groups.take(found, mode="clip") == query_groups[:, None]) & (found != MISSING)
    queries, places = np.nonzero(own)
    ranks = np.arange(len(queries)) - np.searchsorted(queries, queries)
    queries, places, ranks = (array[ranks < k] for array in (queries, places, ranks))
    lengths, rows = np.full((len(found), k), np.inf), np.full((len(found), k), MISSING)
    lengths[queries, ranks], rows[queries, ranks] = (
        distances[queries, places],
        found[queries, places],
    )
    return lengths, rows
