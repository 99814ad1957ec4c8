"""A k-nearest search to be raced, and the check of its answers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.results import Array

Stage = Literal["build", "query", "both"]

_RUN = 128  # queries stay in runs this long, since real clouds arrive in a helpful order
_CHECKED_VALUES = 4_000_000


class PeerMissed(AssertionError):
    """The peer's neighbours are farther than nearkin's, by more than rounding explains."""


@dataclass(frozen=True)
class Problem:
    """The input of a search, which ``stage`` of it is timed, and the dtypes open to the peers."""

    points: Array
    queries: Array
    k: int = 10
    stage: Stage = "both"
    metric: str = "euclidean"
    dtypes: tuple[str, ...] = ("float32", "float64")
    _converted: dict[str, tuple[Array, Array]] = field(default_factory=dict, init=False)

    def as_dtype(self, dtype: str) -> tuple[Array, Array]:
        """Return the points and queries as a peer wants them. No peer is charged for this."""
        if dtype not in self._converted:
            self._converted[dtype] = np.asarray(self.points, dtype), np.asarray(self.queries, dtype)
        return self._converted[dtype]

    @cached_property
    def _shuffled_runs(self) -> Array:
        rows = np.arange(len(self.queries))
        places = np.random.default_rng(0).permutation(len(rows) // _RUN + 1)
        return np.argsort(places[rows // _RUN], kind="stable")

    def sample(self, count: int, turn: int = 0) -> Array:
        """Return the ascending row numbers of ``count`` queries that stand for all of them.

        Each ``turn`` gives others, as far as there are enough.
        """
        start = turn * count % max(len(self.queries) - count + 1, 1)
        return np.sort(self._shuffled_runs[start : start + count])

    def check(self, distances: Array, indices: Array, rows: Array, their_indices: Array) -> None:
        """Hold nearkin's answer against a peer's answer for the queries in ``rows``.

        Both sides' neighbours are measured afresh in float64, as peers round and break ties in
        their own ways. A peer that rounds may miss a few neighbours; nearkin may miss none.
        """
        step = -(-len(rows) * self.k * self.points.shape[1] // _CHECKED_VALUES)
        theirs = their_indices.reshape(len(rows), self.k)[::step].astype(np.int64)
        rows = rows[::step]
        ours = self._measure(rows, indices[rows])
        best_known = np.sort(self._measure(rows, theirs), axis=1)
        assert_allclose(distances[rows], ours, rtol=1e-9, atol=1e-12, err_msg="wrong distances")
        assert (np.diff(np.sort(indices[rows]), axis=1) > 0).all(), "a neighbour is repeated"
        assert (ours <= best_known * (1 + 1e-9) + 1e-12).all(), "a peer found nearer neighbours"
        agreed = np.isclose(ours, best_known, rtol=1e-4, atol=1e-12).mean()
        if agreed <= 0.98:
            raise PeerMissed(f"found only {agreed:.0%} of the neighbours")

    def _measure(self, rows: Array, neighbours: Array) -> Array:
        queries = self.queries[rows, None].astype(np.float64)
        points = self.points[neighbours].astype(np.float64)
        if self.metric == "cosine":
            lengths = np.linalg.norm(queries, axis=2) * np.linalg.norm(points, axis=2)
            return np.asarray(1 - (queries * points).sum(axis=2) / lengths)
        order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[self.metric]
        return np.asarray(np.linalg.norm(queries - points, order, axis=2))
