"""Score every K and weighting on one fold, from one search."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from nearkin.learn import Pool
from nearkin.learn.arrays import Floats, Integers
from nearkin.learn.neighbours import Weighting
from nearkin.learn.pool import Batch
from nearkin.learn.predictors import sweep
from nearkin.limits import require_memory
from nearkin.neighbors.k_nearest import KNeighborsPredictor


def score_fold(
    model: KNeighborsPredictor,
    queries: Any,
    y: NDArray[Any],
    ks: Integers,
    weightings: Sequence[Weighting],
    scoring: Any,
) -> Floats:
    """Return the scores, (weightings, ks). ``queries=None`` scores by leave-one-out."""
    model._check_k(ks[-1], queries)

    def total(loss: Callable[[NDArray[Any], Integers], Any]) -> Any:
        """Add up ``loss(predictions, rows)``, a batch of rows at a time."""
        (targets,) = model._targets
        batches = model._pool().neighbours(queries, ks[-1], cost=targets.cost)
        return sum(loss(sweep(targets, found, ks, weightings), rows) for rows, found in batches)

    scores = None
    if y.ndim == 1 and not callable(scoring):
        if is_classifier(model):
            scores = _score_labels(total, model.classes_, y, scoring or "accuracy")
        else:
            scores = _score_values(total, y.astype(np.float64), scoring or "r2")
    if scores is None:
        scores = _ask_scorer(model, queries, y, ks, weightings, check_scoring(model, scoring))
    return np.asarray(scores, np.float64)


def _score_labels(total: Any, classes: NDArray[Any], y: NDArray[Any], name: str) -> Any:
    """Compute accuracy for all candidates at once; None for any other score."""
    if name != "accuracy":
        return None
    codes = np.searchsorted(classes, y) % len(classes)
    codes[classes[codes] != y] = len(classes)  # not in this fold's training rows
    return total(lambda winners, rows: (winners == codes[rows, None, None]).sum(axis=0)) / len(y)


def _score_values(total: Any, y: Floats, name: str) -> Any:
    """Compute a common regression score for all candidates at once; None for any other."""

    def mean_error(size: np.ufunc) -> Any:
        return total(lambda means, rows: size(means - y[rows, None, None]).sum(axis=0)) / len(y)

    if name == "r2" and (variance := y.var()) > 0:
        return 1 - mean_error(np.square) / variance
    if name == "neg_mean_squared_error":
        return -mean_error(np.square)
    if name == "neg_root_mean_squared_error":
        return -np.sqrt(mean_error(np.square))
    if name == "neg_mean_absolute_error":
        return -mean_error(np.abs)
    return None


def _ask_scorer(
    model: KNeighborsPredictor,
    queries: Any,
    y: NDArray[Any],
    ks: Integers,
    weightings: Sequence[Weighting],
    scorer: Any,
) -> list[list[float]]:
    """Show the scorer each candidate as an estimator, whose search is already done."""
    require_memory(24 * len(y) * int(ks[-1]), "the neighbours that a scorer's candidates share")
    cost = max(targets.cost for targets in model._targets)
    pool = _SearchedPool(model._pool(), queries, int(ks[-1]), cost)

    def score(k: int, weighting: Weighting) -> float:
        candidate = copy.copy(model)
        candidate.__dict__.update(n_neighbors=k, weights=weighting, _pool=lambda: pool)
        return float(scorer(candidate, queries, y))

    return [[score(k, weighting) for k in ks.tolist()] for weighting in weightings]


class _SearchedPool(Pool):
    """A pool that keeps the neighbours of one set of queries, which serve any smaller k."""

    def __init__(self, pool: Pool, queries: Any, k: int, cost: int) -> None:
        self.__dict__.update(vars(pool))
        self._queries, self._k = queries, k
        self._batches = list(pool.neighbours(queries, k, cost=cost))

    def neighbours(self, queries: Any, k: int, **options: Any) -> Iterator[Batch]:
        if queries is self._queries and k <= self._k:
            return iter(self._batches)
        return super().neighbours(queries, k, **options)
