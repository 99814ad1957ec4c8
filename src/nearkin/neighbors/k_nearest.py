"""Classification and regression by the k nearest training points."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from nearkin.learn import Neighbours, Pool
from nearkin.learn.arrays import Floats, owners_of
from nearkin.learn.neighbours import Weighting
from nearkin.learn.pool import group_duplicates
from nearkin.neighbors.parameters import thread_count
from nearkin.neighbors.queries import KNeighborsQueries
from nearkin.neighbors.search import make_search
from nearkin.neighbors.supervised import Classifying, Regressing, check_y


class KNeighborsPredictor(KNeighborsQueries):
    """What the classifier and the regressor share."""

    ties: str
    weights: Any
    _targets: list[Any]

    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of X, and keep their targets: one each, or a row of several.

        Examples
        --------
        >>> KNeighborsClassifier(1).fit([[0], [1]], [7, 8]).classes_
        array([7, 8])
        """
        with self._fitting(X):
            self._fit_pool(check_y(self, y))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a target for each row of X.

        ``X=None`` predicts each training row from the others: leave-one-out.

        Examples
        --------
        >>> KNeighborsRegressor(1).fit([[0], [3], [4]], [10, 20, 60]).predict(None)
        array([20., 60., 20.])
        """

        def answer(targets: Any, neighbours: Neighbours, weights: Floats, k: int) -> Any:
            return targets.predict(neighbours, weights, np.array([k]))[:, 0]

        prediction: NDArray[Any] = self._as_y(self._for_each_output(X, answer))
        return prediction

    def _own_weighting(self) -> Weighting | None:
        weighting: Weighting | None = self.weights
        return weighting

    def _fit_pool(self, y: NDArray[Any]) -> None:
        points, self._groups, self._distinct = self._search.points, None, self._search
        if self.ties == "share" and self.metric != "precomputed" and not issparse(points):
            self._groups = group_duplicates(points)
        if self._groups is not None:
            self._distinct = make_search(points[self._groups.first], *self._search.recipe)
        self._ties = self.ties
        self._fit_targets(y, self._groups)

    def _pool(self) -> Pool:
        search = self._distinct.using(thread_count(self.n_jobs))
        return Pool.over(search, self._search.points, self._ties, self._groups)

    def _for_each_output(
        self, X: Any, answer: Callable[[Any, Neighbours, Floats, int], NDArray[Any]]
    ) -> tuple[NDArray[Any], ...]:
        queries = self._check_queries(X)
        k, weighting = self._check_k(None, queries), self._own_weighting() or "uniform"

        def answers(neighbours: Neighbours) -> tuple[NDArray[Any], ...]:
            weights = neighbours.weigh(weighting, k)
            if callable(weighting):
                _require_some_weight(neighbours, weights * neighbours.portions(k))
            return tuple(answer(targets, neighbours, weights, k) for targets in self._targets)

        cost = max(targets.cost for targets in self._targets)
        return self._pool().gather(queries, k, answers, cost=cost)


class KNeighborsClassifier(Classifying, KNeighborsPredictor):
    """Classify by a vote among the k nearest training points.

    Parameters
    ----------
    n_neighbors
        The number of votes.
    weights
        ``"uniform"``, ``"distance"`` (1 / distance; exact matches take all the weight), or a
        function from a table of distances to a table of weights.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for :class:`NearestNeighbors`.
    ties
        ``"first"`` takes equally distant rows in order, and gives a tied vote to the lowest label.
        ``"share"`` lets all rows tied at the k-th distance share the remaining votes, and gives a
        tied vote to the nearer class, then to the commoner one. Row order then has no effect.
    class_weight
        ``"balanced"`` divides each class's votes by its size. Or a dict from label to a positive
        weight, or a list with one dict for each output.

    Attributes
    ----------
    classes_
        The sorted labels; with several outputs, a list of them.
    outputs_2d_
        Whether there are several outputs.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [3]], ["low", "low", "high", "high"])
    >>> model.predict([[1.1]]).tolist()
    ['low']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "first",
        class_weight: Any = None,
    ) -> None:
        self._store(locals())

    def predict_proba(self, X: Any) -> Any:
        """Return each class's part of the vote, in the order of ``classes_``.

        With several outputs, return a list that has one such table for each.

        Examples
        --------
        >>> KNeighborsClassifier(1, ties="share").fit([[0], [2]], [0, 1]).predict_proba([[1]])
        array([[0.5, 0.5]])
        """

        def answer(labels: Any, neighbours: Neighbours, weights: Floats, k: int) -> Any:
            return labels.vote(neighbours, weights, k)[1]

        tables = self._for_each_output(X, answer)
        return list(tables) if self.outputs_2d_ else tables[0]


class KNeighborsRegressor(Regressing, KNeighborsPredictor):
    """Predict the mean target of the k nearest training points.

    Parameters
    ----------
    n_neighbors, weights, ties
        As for :class:`KNeighborsClassifier`.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [2]], [10, 20, 60]).predict([[0.4]])
    array([15.])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "first",
    ) -> None:
        self._store(locals())


def _require_some_weight(neighbours: Neighbours, weights: Floats) -> None:
    if (np.bincount(owners_of(neighbours.offsets), weights) <= 0).any():
        raise ValueError(
            "All neighbors of some sample is getting zero weights. Please modify 'weights' to "
            "avoid this case if you are using a user-defined function: each query's weights must "
            "add up to more than zero."
        )
