"""Classification and regression by all the training points within a radius."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.learn import Neighbours
from nearkin.learn.arrays import Floats, Integers
from nearkin.learn.neighbours import EVERY_NEIGHBOUR, Weighting, finite_weights
from nearkin.learn.pool import BATCH_ENTRIES, Arrays, assemble
from nearkin.neighbors.base import radii_for
from nearkin.neighbors.queries import RadiusQueries
from nearkin.neighbors.search.runs import Runs
from nearkin.neighbors.supervised import Classifying, Regressing, check_y


class RadiusPredictor(RadiusQueries):
    """What the classifier and the regressor share."""

    weights: Weighting | None
    _targets: list[Any]

    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of X, and keep their targets: one each, or a row of several.

        Examples
        --------
        >>> RadiusNeighborsClassifier().fit([[0], [1]], [7, 8]).classes_
        array([7, 8])
        """
        with self._fitting(X):
            self._fit_targets(check_y(self, y))
        return self

    def _predict_each_output(self, X: Any) -> Arrays:
        ks = np.array([EVERY_NEIGHBOUR])
        return self._for_each_output(X, lambda targets, *batch: targets.predict(*batch, ks)[:, 0])

    def _for_each_output(
        self, X: Any, answer: Callable[[Any, Neighbours, Floats], NDArray[Any]]
    ) -> Arrays:
        queries = self._check_queries(X)

        def answers(neighbours: Neighbours, weights: Floats) -> Arrays:
            return tuple(answer(targets, neighbours, weights) for targets in self._targets)

        batches = self._batches(queries)
        count = self.n_samples_fit_ if queries is None else queries.shape[0]
        return assemble(
            ((rows, answers(found, weights)) for rows, found, weights in batches), count
        )

    def _batches(self, queries: Any) -> Iterator[tuple[Integers, Neighbours, Floats]]:
        """Search in batches, each sized by how many neighbours the last one found."""
        search, own = self._fitted_search(), queries is None
        queries = search.points if own else queries
        radii = radii_for(self.radius, queries.shape[0])
        start, size = 0, max(16, 16 * BATCH_ENTRIES // len(search))
        while start < len(radii):
            stop = min(start + size, len(radii))
            rows, runs = (
                np.arange(start, stop),
                search.within(queries[start:stop], radii[start:stop]),
            )
            runs = runs.without(rows) if own else runs
            neighbours = Neighbours.from_runs(*runs)
            yield rows, neighbours, self._weigh(runs, neighbours)
            start, size = stop, min(16 + size * BATCH_ENTRIES // (len(runs.indices) + 1), 8 * size)

    def _weigh(self, runs: Runs, neighbours: Neighbours) -> Floats:
        if not callable(self.weights):
            return neighbours.weigh(self.weights or "uniform", EVERY_NEIGHBOUR)
        pieces: Any = self.weights(runs.split(runs.distances))  # type: ignore[arg-type]
        if [np.shape(piece) for piece in pieces] != [(size,) for size in np.diff(runs.offsets)]:
            raise ValueError("The weight function must give one weight for each distance.")
        return finite_weights(np.concatenate(list(pieces), dtype=np.float64), runs.offsets)


class RadiusNeighborsClassifier(Classifying, RadiusPredictor):
    """Classify by a vote among the training points within a radius.

    Parameters
    ----------
    radius
        How far a voter may be, the boundary included.
    weights
        As for :class:`KNeighborsClassifier`. A function gets one array for each query.
    outlier_label
        The prediction for a query with no voter: a label, one for each output, or
        ``"most_frequent"``. With None, such a query is an error.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Attributes
    ----------
    classes_, outputs_2d_
        As for :class:`KNeighborsClassifier`.
    outlier_label_
        The outlier label of each output, or None.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(1.5, outlier_label=7).fit([[0], [1], [4]], [7, 7, 8])
    >>> model.predict([[0.5], [5], [20]])
    array([7, 8, 7])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a label for each row of X, or for each training row from the others if None.

        Examples
        --------
        >>> RadiusNeighborsClassifier(2).fit([[0], [1], [4]], [7, 7, 8]).predict([[2], [5]])
        array([7, 8])
        """
        winners = self._predict_each_output(X)
        if all(codes.min() >= 0 for codes in winners):
            return self._as_y(winners)
        labels = self._as_y(tuple(np.maximum(codes, 0) for codes in winners))
        for output, codes in enumerate(winners):
            if (outliers := np.flatnonzero(codes < 0)).size:
                column = labels[:, output] if self.outputs_2d_ else labels
                column[outliers] = self._label_for(outliers, output)
        return labels

    def predict_proba(self, X: Any) -> Any:
        """Return each class's part of the vote; a list of such tables with several outputs.

        Examples
        --------
        >>> RadiusNeighborsClassifier(2).fit([[0], [1], [4]], [7, 7, 8]).predict_proba([[3]])
        array([[0.5, 0.5]])
        """
        tables = self._for_each_output(
            X, lambda labels, *batch: labels.vote(*batch, EVERY_NEIGHBOUR)[1]
        )
        for output, table in enumerate(tables):
            if (outliers := np.flatnonzero(~table.any(axis=1))).size:
                table[outliers] = self._classes[output] == self._label_for(outliers, output)
        return list(tables) if self.outputs_2d_ else tables[0]

    def _fit_targets(self, y: NDArray[Any], groups: Any = None) -> None:
        super()._fit_targets(y)
        labels = self.outlier_label
        if isinstance(labels, str) and labels == "most_frequent":
            pairs = zip(self._classes, self._targets, strict=True)
            labels = [classes[targets.classes.sizes.argmax()] for classes, targets in pairs]
        elif labels is not None:
            labels = [labels] * len(self._classes) if np.isscalar(labels) else labels
            _check_outlier_labels(labels, self._classes)
        self.outlier_label_ = labels

    def _label_for(self, outliers: NDArray[np.intp], output: int) -> Any:
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found for test samples {outliers!r}. Use a larger radius, or set "
                "outlier_label."
            )
        label = self.outlier_label_[output]
        if label not in self._classes[output]:
            message = f"Outlier label {label} is not in training classes, so its probability is 0."
            warnings.warn(message, stacklevel=3)
        return label


class RadiusNeighborsRegressor(Regressing, RadiusPredictor):
    """Predict the mean target of the training points within a radius.

    Parameters
    ----------
    radius, weights
        As for :class:`RadiusNeighborsClassifier`.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Examples
    --------
    >>> RadiusNeighborsRegressor(1.5).fit([[0], [1], [4]], [10, 20, 60]).predict([[0.5]])
    array([15.])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weighting | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict for each row of X: NaN, with a warning, where it has no neighbour.

        Examples
        --------
        >>> RadiusNeighborsRegressor(2).fit([[0], [1], [4]], [10, 20, 60]).predict([[3]])
        array([40.])
        """
        means = self._as_y(self._predict_each_output(X))
        if np.isnan(means).any():
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.",
                stacklevel=2,
            )
        return means


def _check_outlier_labels(labels: Any, classes_by_output: list[NDArray[Any]]) -> None:
    if len(labels) != len(classes_by_output):
        raise ValueError(f"outlier_label has {len(labels)} labels, not {len(classes_by_output)}.")
    for label, classes in zip(labels, classes_by_output, strict=True):
        if not np.isscalar(label):
            raise TypeError(f"Each outlier_label is supposed to be a scalar, got {label!r}.")
        if np.append(classes, label).dtype != classes.dtype:
            raise TypeError(f"The dtype of outlier_label {label!r} is not y's, {classes.dtype}.")
