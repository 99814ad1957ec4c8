"""The local outlier factor (Breunig, Kriegel, Ng and Sander, SIGMOD 2000)."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from nearkin.learn.arrays import Floats, Integers
from nearkin.neighbors.queries import KNeighborsQueries

AUTOMATIC_OFFSET = -1.5
LEAST_REACH = 1e-10  # keeps the density finite among duplicates
ABSURD_FACTOR = 1e7


def _only_if_novelty(is_wanted: bool, method: str) -> Callable[[Any], Any]:
    def check(model: "LocalOutlierFactor") -> bool:
        if bool(model.novelty) != is_wanted:
            rows = "new" if is_wanted else "the training"
            raise AttributeError(
                f"{method} is not available when novelty={model.novelty}. It judges {rows} rows, "
                f"which needs novelty={is_wanted}."
            )
        return True

    decorator: Callable[[Any], Any] = available_if(check)
    return decorator


class LocalOutlierFactor(OutlierMixin, KNeighborsQueries):
    """Find points that lie in sparser surroundings than their neighbours do.

    Parameters
    ----------
    n_neighbors
        The size of a neighbourhood; cut down to the number of other rows if need be.
    contamination
        The fraction of the training rows to call outliers. ``"auto"`` draws the line at 1.5.
    novelty
        False judges the training rows, with ``fit_predict``. True judges new rows, with
        ``predict``, ``decision_function`` and ``score_samples``.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Attributes
    ----------
    negative_outlier_factor_
        Each training row's score: near -1 for an ordinary row, lower for an outlier.
    offset_
        The score below which a row is an outlier.
    n_neighbors_
        The size of neighbourhood that was used.

    Examples
    --------
    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [50]])
    array([ 1,  1,  1, -1])
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Score each row of X against the others. ``y`` is ignored.

        Examples
        --------
        >>> LocalOutlierFactor(1).fit([[0], [1], [5]]).negative_outlier_factor_.round(2)
        array([-1., -1., -4.])
        """
        with self._fitting(X):
            rows = self.n_samples_fit_
            if self.n_neighbors > rows:
                warnings.warn(
                    f"n_neighbors ({self.n_neighbors}) is greater than the {rows} samples; "
                    "n_neighbors will be set to (n_samples - 1).",
                    stacklevel=2,
                )
            self.n_neighbors_ = max(1, min(self.n_neighbors, rows - 1))
            distances, indices = self.kneighbors(None, self.n_neighbors_)
        self._k_distances = distances[:, -1].copy()
        self._densities = self._density(distances, indices)
        scores = self._score(self._densities, indices, self._search.points)
        self.negative_outlier_factor_ = scores
        self.offset_ = AUTOMATIC_OFFSET
        if self.contamination != "auto":
            self.offset_ = np.percentile(scores, 100 * self.contamination)
        if scores.min() < -ABSURD_FACTOR and not self.novelty:
            warnings.warn(
                "Duplicate values are leading to incorrect results. Increase the number of "
                "neighbors for more accurate results.",
                stacklevel=2,
            )
        return self

    @_only_if_novelty(False, "fit_predict")
    def fit_predict(self, X: Any, y: Any = None) -> Integers:
        """Fit to X, and return -1 for each of its outliers and 1 for each other row.

        Examples
        --------
        >>> LocalOutlierFactor(1).fit_predict([[0], [1], [5]])
        array([ 1,  1, -1])
        """
        return np.where(self.fit(X).negative_outlier_factor_ < self.offset_, -1, 1)

    @_only_if_novelty(True, "predict")
    def predict(self, X: Any = None) -> Integers:
        """Return -1 for each outlier in X (the training rows if None), and 1 for the rest.

        Examples
        --------
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).predict([[2], [5]])
        array([ 1, -1])
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    @_only_if_novelty(True, "decision_function")
    def decision_function(self, X: Any) -> Any:
        """Return each row's score less ``offset_``: negative for an outlier.

        Examples
        --------
        >>> model = LocalOutlierFactor(1, novelty=True).fit([[0], [1]])
        >>> model.decision_function([[2], [5]]).round(1)
        array([ 0.5, -2.5])
        """
        return self.score_samples(X) - self.offset_

    @_only_if_novelty(True, "score_samples")
    def score_samples(self, X: Any) -> NDArray[Any]:
        """Return each row's outlier factor, negated: the lower, the more unusual.

        Examples
        --------
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).score_samples([[2], [5]]).round()
        array([-1., -4.])
        """
        queries, search = self._check_queries(X), self._fitted_search()
        if queries is None:
            return self.negative_outlier_factor_
        distances, indices = search.query(queries, self._check_k(self.n_neighbors_, queries))
        return self._score(self._density(distances, indices), indices, queries)

    def _density(self, distances: Floats, indices: Integers) -> Floats:
        reaches = np.maximum(distances, self._k_distances[indices], out=distances)
        densities: Floats = 1 / (reaches.mean(axis=1) + LEAST_REACH)
        return densities

    def _score(self, densities: Floats, indices: Integers, points: Any) -> NDArray[Any]:
        scores: Floats = -self._densities[indices].mean(axis=1) / densities
        is_single = points.dtype == self._search.points.dtype == np.float32
        return scores.astype(np.float32) if is_single else scores
