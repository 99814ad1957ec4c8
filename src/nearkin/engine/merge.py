"""Merges partial answers: from the parts of an index, or the blocks of a cluster."""

from collections.abc import Sequence

import numpy as np

from nearkin.engine.answers import Neighbours, mark_missing, place_of
from nearkin.engine.arrays import Array, kernel_ready, rows_per_block
from nearkin.engine.compile import kernel
from nearkin.engine.ordering import merge_runs
from nearkin.engine.threads import run_spans


@kernel
def _merge(a: Neighbours, b: Neighbours, out: Neighbours, first: int, last: int) -> None:
    for q in range(first, last):
        (a_start, a_stop), (b_start, b_stop) = place_of(a, q), place_of(b, q)
        start, stop = place_of(out, q)
        end = merge_runs(
            (a.distances, a.rows, a_start, a_stop),
            (b.distances, b.rows, b_start, b_stop),
            (out.distances, out.rows, start, stop),
        )
        mark_missing(out, end, stop)


def merge(a: Neighbours, b: Neighbours, out: Neighbours, count: int, threads: int | None) -> None:
    """Fill `out` with the nearest of `a` and `b`, for each of `count` queries."""
    run_spans(lambda *span: _merge(a, b, out, *span), count, rows_per_block(out.k + 1), threads)


def merge_nearest(answers: Sequence[tuple[Array, Array]], k: int) -> tuple[Array, Array]:
    """Return the k nearest of several (distances, rows) answers to the same queries."""
    count = len(answers[0][0])
    if any(array.shape != (count, pair[0].shape[1]) for pair in answers for array in pair):
        raise ValueError("answers to merge must be for the same queries")
    best = Neighbours.empty(count, 0)
    for distances, rows in answers:
        flat = (
            kernel_ready(distances, np.float64).ravel(),
            kernel_ready(rows, np.int64).ravel(),
        )
        merged = Neighbours.empty(count, int(k))
        merge(best, Neighbours(*flat, rows.shape[1]), merged, count, 1)
        best = merged
    return best.distances.reshape(count, k), best.rows.reshape(count, k)
