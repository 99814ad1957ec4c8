"""Predictions from a pool and its targets, or from a search that is already done."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.learn.arrays import Floats, Integers, select_runs
from nearkin.learn.labels import Labels
from nearkin.learn.neighbours import WEIGHTINGS, Neighbours, Weighting
from nearkin.learn.pool import Arrays, Pool
from nearkin.learn.values import Values

Targets = TypeVar("Targets", Labels, Values)


def vote(
    distances: ArrayLike,
    indices: ArrayLike,
    codes: ArrayLike,
    class_count: int | None = None,
    *,
    weights: Weighting = "uniform",
    class_weight: str | ArrayLike | None = None,
) -> tuple[Integers, Floats]:
    """Hold a vote among the neighbours that ``Index.query`` found.

    Parameters
    ----------
    distances, indices
        Each query's neighbours, nearest first.
    codes, class_count, class_weight
        As for :class:`Classifier`.
    weights
        ``"uniform"``, ``"distance"`` (exact matches take all the weight), or a function from a
        table of distances to a table of weights.

    Returns
    -------
    winners, probabilities
        A tied vote goes to the lowest code. A query with no neighbour gets -1.

    Examples
    --------
    >>> vote([[1.0, 3.0]], [[2, 0]], [0, 0, 1], weights="distance")
    (array([1]), array([[0.25, 0.75]]))
    """
    neighbours, k = Neighbours.from_table(distances, indices), np.shape(indices)[1]
    labels = Labels(codes, class_count, class_weight)
    return labels.vote(neighbours, neighbours.weigh(weights, k), k)


def average(
    distances: ArrayLike, indices: ArrayLike, values: ArrayLike, *, weights: Weighting = "uniform"
) -> tuple[Floats, Floats]:
    """Average the targets of the neighbours that ``Index.query`` found.

    Parameters
    ----------
    distances, indices, weights
        As for :func:`vote`.
    values
        The target of each stored row.

    Returns
    -------
    means, spreads
        The weighted mean and standard deviation. A query with no neighbour gets NaN.

    Examples
    --------
    >>> average([[1.0, 3.0]], [[2, 0]], [10.0, 0.0, 20.0])
    (array([15.]), array([5.]))
    """
    neighbours, k = Neighbours.from_table(distances, indices), np.shape(indices)[1]
    return Values(values).average(neighbours, neighbours.weigh(weights, k), k)


class _Predictor(Generic[Targets]):
    """What classification and regression have in common."""

    pool: Pool
    targets: Targets

    def predict(self, queries: ArrayLike, k: int, weights: Weighting = "uniform") -> NDArray[Any]:
        """Return each query's class code or mean, from its k nearest rows.

        Examples
        --------
        >>> Regressor(Pool([[0], [2], [9]]), [10, 20, 90]).predict([[0]], k=2)
        array([15.])
        """
        return self.sweep(queries, [k], [weights])[:, 0, 0]

    def sweep(
        self,
        queries: ArrayLike | None,
        ks: Sequence[int] | Integers,
        weightings: Sequence[Weighting] = WEIGHTINGS,
        *,
        rows: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """Predict with every weighting and every k, from one search.

        ``ks`` must ascend. ``queries=None`` predicts each training row (or those in ``rows``) as
        if it had been left out. The result has shape (queries, weightings, ks).

        Examples
        --------
        >>> Regressor(Pool([[0], [2], [9]]), [10, 20, 90]).sweep([[0]], [1, 2, 3], ["uniform"])
        array([[[10., 15., 40.]]])
        """
        steps = np.array(ks)
        if steps.dtype.kind not in "iu" or steps.ndim != 1 or (np.diff(steps, prepend=0) < 1).any():
            raise ValueError(f"k must be a whole number from 1 up, in ascending order, not {ks!r}")

        def answer(neighbours: Neighbours) -> Arrays:
            return (sweep(self.targets, neighbours, steps.astype(np.int64), weightings),)

        return self.pool.gather(queries, int(steps[-1]), answer, rows=rows, cost=self.targets.cost)[
            0
        ]

    def explain(
        self, query: ArrayLike, k: int, weights: Weighting = "uniform"
    ) -> tuple[Integers, Floats, Floats]:
        """Return the rows behind one prediction, their distances, and their shares of it.

        Examples
        --------
        >>> Regressor(Pool([[0], [4], [9]]), [10, 20, 90]).explain([1], k=2, weights="distance")
        (array([0, 1]), array([1., 3.]), array([0.75, 0.25]))
        """
        [(_, neighbours)] = self.pool.neighbours(np.reshape(query, (1, -1)), k)
        rows, distances = neighbours.indices, neighbours.distances
        shares = neighbours.weigh(weights, k) * neighbours.portions(k)
        if (groups := self.pool.groups) is not None:
            members, sizes = select_runs(groups.offsets, rows)
            rows = groups.members[members]
            distances, shares = np.repeat(distances, sizes), np.repeat(shares, sizes)
        if isinstance(self.targets, Labels):
            shares *= self.targets.classes.weights[self.targets.codes[rows]]
        order = np.lexsort((rows, distances))
        return rows[order], distances[order], shares[order] / shares.sum()


class Classifier(_Predictor[Labels]):
    """Predict classes by a vote among the nearest rows.

    Parameters
    ----------
    pool
        The training points.
    codes
        Each training row's class, as :func:`encode_labels` numbers them.
    class_count
        The number of classes, if the last may have no rows.
    class_weight
        ``"balanced"`` divides each class's votes by its size. Or one number for each class.

    Examples
    --------
    >>> classifier = Classifier(Pool([[0], [1], [5], [6], [7]]), [0, 0, 1, 1, 1])
    >>> classifier.predict([[2], [4]], k=3)
    array([0, 1])
    >>> classifier.sweep(None, ks=[1, 3], weightings=["uniform"])[0]
    array([[0, 1]])
    """

    def __init__(
        self,
        pool: Pool,
        codes: ArrayLike,
        class_count: int | None = None,
        class_weight: str | ArrayLike | None = None,
    ) -> None:
        _check_length(pool, codes)
        self.pool, self.targets = pool, Labels(codes, class_count, class_weight, pool.groups)

    def vote(
        self, queries: ArrayLike, k: int, weights: Weighting = "uniform"
    ) -> tuple[Integers, Floats]:
        """Return each query's winning code, and each class's probability.

        Examples
        --------
        >>> Classifier(Pool([[0], [4]]), [0, 1]).vote([[1]], k=2, weights="distance")
        (array([0]), array([[0.75, 0.25]]))
        """

        def answer(neighbours: Neighbours) -> Arrays:
            return self.targets.vote(neighbours, neighbours.weigh(weights, k), k)

        winners, probabilities = self.pool.gather(queries, k, answer, cost=self.targets.cost)
        return winners, probabilities


class Regressor(_Predictor[Values]):
    """Predict numbers by the mean of the nearest rows.

    Parameters
    ----------
    pool
        The training points.
    values
        Each training row's target.

    Examples
    --------
    >>> regressor = Regressor(Pool([[0], [2], [9]], ties="share"), [10.0, 20.0, 90.0])
    >>> regressor.average([[1]], k=1)
    (array([15.]), array([5.]))
    """

    def __init__(self, pool: Pool, values: ArrayLike) -> None:
        _check_length(pool, values)
        self.pool, self.targets = pool, Values(values, pool.groups)

    def average(
        self, queries: ArrayLike, k: int, weights: Weighting = "uniform"
    ) -> tuple[Floats, Floats]:
        """Return each query's mean, and its neighbours' weighted standard deviation.

        Examples
        --------
        >>> Regressor(Pool([[0], [2], [9]]), [10, 20, 90]).average([[0]], k=2)
        (array([15.]), array([5.]))
        """

        def answer(neighbours: Neighbours) -> Arrays:
            return self.targets.average(neighbours, neighbours.weigh(weights, k), k)

        means, spreads = self.pool.gather(np.asarray(queries), k, answer)
        return means, spreads


def sweep(
    targets: Labels | Values, neighbours: Neighbours, ks: Integers, weightings: Sequence[Weighting]
) -> NDArray[Any]:
    """Predict for one batch with every weighting and k: (queries, weightings, ks)."""
    tables = []
    for weighting in weightings:
        runs = ks[:, None] if callable(weighting) else [ks]  # a function must see each k alone
        parts = [targets.predict(neighbours, neighbours.weigh(weighting, r[-1]), r) for r in runs]
        tables.append(np.hstack(parts))
    return np.stack(tables, axis=1)


def _check_length(pool: Pool, targets: ArrayLike) -> None:
    if np.shape(targets) != (len(pool),):
        raise ValueError(f"{len(pool)} rows need one target each, not shape {np.shape(targets)}")
