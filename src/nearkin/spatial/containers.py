"""The pairs of a join, in each of the containers that SciPy returns.

The numbers passed to ``collect`` are the bytes that a pair takes on its way into the container.
"""

from itertools import pairwise
from struct import iter_unpack
from typing import Any

import numpy as np

from nearkin.engine.kdtree.pairs import PAIR, copy_words
from nearkin.spatial.arguments import Array
from nearkin.spatial.pairs import Join

_LOW_BITS = 32
# Seen as one complex number, both row numbers of a pair are copied in one step.
_ROWS_AS_ONE = np.dtype({"names": ["ij"], "formats": [np.complex128], "itemsize": PAIR.itemsize})


def lists(join: Join) -> list[list[int]]:
    """Return an ascending list of rows for each query."""
    if len(join.queries) == 1:
        return [sorted(join.collect(lambda pile: pile["j"].copy(), 56).tolist())]
    # With the query's number in the high bits, a single sort orders every list.
    keys = join.collect(lambda pile: pile["i"] << _LOW_BITS | pile["j"], 64)
    keys.sort()
    ends = keys.searchsorted(np.arange(0, len(join.queries) + 1 << _LOW_BITS, 1 << _LOW_BITS))
    keys &= (1 << _LOW_BITS) - 1
    rows = keys.tolist()
    return [rows[start:stop] for start, stop in pairwise(ends.tolist())]


def pairs(join: Join, output_type: str) -> set[tuple[int, int]] | Array:
    """Return the pairs without their distances."""
    _check(output_type, ("set", "ndarray"))
    found = join.collect(_both_rows, 200 if output_type == "set" else 32)
    if output_type == "set":
        return set(iter_unpack("qq", found.data))
    return found.view(np.int64).reshape(-1, 2)


def matrix(join: Join, output_type: str) -> Any:
    """Return the distances as a sparse matrix with a row for each query."""
    _check(output_type, ("dok_matrix", "coo_matrix", "dict", "ndarray"))
    hashed = output_type in ("dok_matrix", "dict")
    words = join.collect(copy_words, 250 if hashed else 64)
    found = words.view(PAIR)
    if output_type == "ndarray":
        return found
    if hashed:
        # Making each Python number only as it is needed is a third quicker than lists.
        entries = dict(zip(iter_unpack("qq8x", words.data), found["v"].data, strict=True))
        if output_type == "dict":
            return entries

    from scipy import sparse  # a fifth of a second that other searches need not pay

    shape = len(join.queries), len(join.stored)
    if output_type == "coo_matrix":
        return sparse.coo_matrix((found["v"].copy(), (found["i"], found["j"])), shape)
    table = sparse.dok_matrix(shape)
    table._dict = entries  # its public update() checks each key in Python
    return table


def _both_rows(pile: Array) -> Array:
    return pile.view(_ROWS_AS_ONE)["ij"].copy()


def _check(output_type: str, allowed: tuple[str, ...]) -> None:
    if output_type not in allowed:
        raise ValueError(f"output_type must be one of {', '.join(allowed)}, not {output_type!r}")
