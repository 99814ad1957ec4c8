"""Searches that run on the engine, translated into scikit-learn's units and conventions."""

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import DistanceMetric
from sklearn.utils import assert_all_finite

from nearkin.engine.compile import kernel
from nearkin.engine.kdtree.pairs import PAIR, copy_words
from nearkin.engine.merge import merge_nearest
from nearkin.index import Index
from nearkin.learn.arrays import Floats, Integers, offsets_of, owners_of
from nearkin.neighbors.search.base import Search, Table
from nearkin.neighbors.search.metrics import POWERS, array_parameter, inverse_covariance
from nearkin.neighbors.search.runs import Runs
from nearkin.space import EARTH_RADIUS_KM

Result = TypeVar("Result")

FEW_PAIRS = 2**17

_PARAMETERS = {
    **{name: ["w"] for name in POWERS},
    "minkowski": ["p", "w"],
    "p": ["p", "w"],
    "seuclidean": ["V"],
    "mahalanobis": ["V", "VI"],
    "haversine": [],
    "cosine": [],
}
# A DistanceMetric does not show its parameters, so only those that have none can be recognised.
_NAME_OF_CLASS = {
    type(DistanceMetric.get_metric(name)): name
    for name in ("euclidean", "manhattan", "chebyshev", "haversine")
}


def indexed_search(points: NDArray[Any], metric: Any, params: dict[str, Any]) -> Search | None:
    """Return a search on the engine, or None if it has no such metric."""
    metric = _NAME_OF_CLASS.get(type(metric), metric)
    if not isinstance(metric, str) or metric not in _PARAMETERS:
        return None
    if unused := params.keys() - _PARAMETERS[metric]:
        warnings.warn(f"The {metric} metric ignores the parameters {sorted(unused)}.", stacklevel=2)
    if metric in POWERS or metric in ("minkowski", "p"):
        p, weights = POWERS.get(metric, params.get("p", 2)), params.get("w")
        if p < 1:
            return None
        if weights is not None and p == math.inf:  # the limit of w ** (1 / p)
            weights = np.sign(weights)
        return IndexedSearch(points, metric="minkowski", p=p, feature_weights=weights)
    if metric == "seuclidean":
        variances = array_parameter(params, "V", points.shape[1:])
        if not (variances > 0).all():
            raise ValueError(f"V must be positive, and is not in column {np.argmin(variances)}.")
        return IndexedSearch(points, feature_weights=1 / variances)
    if metric == "mahalanobis":
        return MahalanobisSearch.if_definite(points, params)
    if metric == "haversine":
        return HaversineSearch(points) if points.shape[1] == 2 else None
    return CosineSearch(points)


class IndexedSearch(Search):
    """An ``Index`` over the points, after any change of coordinates that the metric needs."""

    def __init__(self, points: NDArray[Any], **options: Any) -> None:
        super().__init__(points)
        self.index = self._call(lambda placed: Index(placed, **options), points)

    def query(self, queries: Any, k: int) -> Table:
        return self._call(self._index().query, queries, k)

    def query_others(self, k: int) -> Table:
        return self._index().query(None, k)

    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        index = self._index()
        if len(queries) * len(self) <= FEW_PAIRS:  # sure to fit, so there is no need to count first
            piles = self._call(index._pairs, queries, radii, False, copy_words)
            if piles is not None:
                runs = Runs.from_pairs(np.concatenate(piles).view(PAIR), len(queries), len(self))
                return runs if by_row else runs.sort(by_row, self.threads)
        runs = Runs(*self._call(index.within, queries, radii))
        return runs.sort(by_row, self.threads) if by_row else runs

    def count_within(self, queries: Any, radii: Floats) -> Integers:
        return self._call(self._index().count_within, queries, radii)

    def _place(self, points: NDArray[Any]) -> NDArray[Any]:
        return points

    def _index(self) -> Index:
        return self.index if self.threads is None else self.index.with_options(threads=self.threads)

    def _call(self, function: Callable[..., Result], points: Any, *arguments: Any) -> Result:
        try:
            return function(self._place(points), *arguments)
        except ValueError:
            # The engine looks for NaN as it reads. Callers expect scikit-learn's words for it.
            assert_all_finite(points, input_name="X")
            raise


class MahalanobisSearch(IndexedSearch):
    """With VI = L L', the Mahalanobis distance is the Euclidean one between rows of X L."""

    def __init__(self, points: NDArray[Any], factor: Floats) -> None:
        self.factor = np.ascontiguousarray(factor)
        # A far origin would cost digits. The median does not depend on the order of the rows.
        self.origin = np.median(points, axis=0).astype(np.float64)
        super().__init__(points)

    @classmethod
    def if_definite(cls, points: NDArray[Any], params: dict[str, Any]) -> Search | None:
        """Return the search, or None if the matrix is not positive definite."""
        inverse = inverse_covariance(params, points.shape[1])
        try:
            factor = np.linalg.cholesky((inverse + inverse.T) / 2).astype(np.float64)
        except np.linalg.LinAlgError:
            return None
        return cls(points, factor)

    def _place(self, points: NDArray[Any]) -> Floats:
        placed = np.zeros(points.shape)
        _multiply(np.subtract(points, self.origin, dtype=float, order="C"), self.factor, placed)
        return placed


@kernel
def _multiply(points: Floats, lower: Floats, product: Floats) -> None:
    # BLAS rounds a row differently in different batches, so a point would not match itself.
    for row in range(len(points)):
        for axis in range(len(lower)):
            value = points[row, axis]
            for column in range(axis + 1):
                product[row, column] += value * lower[axis, column]


class HaversineSearch(IndexedSearch):
    """Latitude and longitude in radians; distances on the unit sphere."""

    def __init__(self, points: NDArray[Any]) -> None:
        super().__init__(points, metric="haversine")

    def query(self, queries: Any, k: int) -> Table:
        kilometres, indices = super().query(queries, k)
        return kilometres / EARTH_RADIUS_KM, indices

    def query_others(self, k: int) -> Table:
        kilometres, indices = super().query_others(k)
        return kilometres / EARTH_RADIUS_KM, indices

    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        kilometres, indices, offsets = super().within(queries, _in_kilometres(radii), by_row)
        return Runs(kilometres / EARTH_RADIUS_KM, indices, offsets)

    def count_within(self, queries: Any, radii: Floats) -> Integers:
        return super().count_within(queries, _in_kilometres(radii))

    def _place(self, points: NDArray[Any]) -> Floats:
        degrees: Floats = np.degrees(points, dtype=np.float64)
        if (over := np.flatnonzero(abs(degrees[:, 0]) > 90)).size:  # carry on over the pole
            with np.errstate(invalid="ignore"):
                turn = (degrees[over, 0] + 90) % 360
            degrees[over, 0] = 90 - abs(turn - 180)
            degrees[over, 1] += 180 * (turn > 180)
        return degrees


def _in_kilometres(radii: Floats) -> Floats:
    """Return the longest distances that are reported as no more than ``radii``."""
    kilometres = np.minimum(radii, 4) * EARTH_RADIUS_KM * (1 + 2**-50)
    while (over := kilometres / EARTH_RADIUS_KM > radii).any():
        kilometres[over] = np.nextafter(kilometres[over], 0)
    return kilometres


class CosineSearch(Search):
    """Cosine distance, with a zero vector at distance 1 from everything; the engine refuses it."""

    def __init__(self, points: NDArray[Any]) -> None:
        super().__init__(points)
        nonzero = points.any(axis=1)
        self.rows, self.zero_rows = np.flatnonzero(nonzero), np.flatnonzero(~nonzero)
        others = points[nonzero] if len(self.zero_rows) else points
        self.others = IndexedSearch(others, metric="cosine") if len(others) else None

    def query(self, queries: Any, k: int) -> Table:
        others, live = self._split(queries)
        if others is not None and live.all() and not len(self.zero_rows):
            return others.query(queries, k)
        distances, indices = np.ones((len(live), k)), np.tile(np.arange(k), (len(live), 1))
        if others is not None:
            near, rows = others.query(queries[live], min(k, len(others)))
            zeros = np.tile(self.zero_rows[:k], (len(rows), 1))
            parts = [(near, self.rows[rows]), (np.ones(zeros.shape), zeros)]
            distances[live], indices[live] = merge_nearest(parts, k)
        return distances, indices

    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        others, live = self._split(queries)
        if others is not None and live.all() and not len(self.zero_rows):
            return others.within(queries, radii, by_row)
        parts = []
        for askers, rows in (live, self.zero_rows), (~live, np.arange(len(self))):
            wide = np.flatnonzero(askers & (radii >= 1))
            ones = np.ones(len(wide) * len(rows))
            parts.append((ones, np.tile(rows, len(wide)), np.repeat(wide, len(rows))))
        if others is not None:
            near, rows, offsets = others.within(queries[live], radii[live])
            parts.append((near, self.rows[rows], np.flatnonzero(live)[owners_of(offsets)]))
        distances, indices, owners = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        offsets = offsets_of(np.bincount(owners, minlength=len(live)))
        return Runs(distances[order], indices[order], offsets).sort(by_row, self.threads)

    def _split(self, queries: NDArray[Any]) -> tuple[Search | None, NDArray[np.bool_]]:
        """Return the search of nonzero rows and the queries that need it, if any do."""
        live = np.asarray(queries.any(axis=1))
        if self.others is None or not live.any():
            assert_all_finite(queries, input_name="X")
            return None, np.zeros_like(live)
        return self.others.using(self.threads), live
