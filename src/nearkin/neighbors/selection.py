"""Estimators that choose K and the weighting by cross-validation, one search for each fold."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from nearkin.learn import WEIGHTINGS
from nearkin.learn.arrays import Floats, Integers
from nearkin.learn.neighbours import Weighting
from nearkin.neighbors.k_nearest import (
    KNeighborsClassifier,
    KNeighborsPredictor,
    KNeighborsRegressor,
)
from nearkin.neighbors.parameters import COUNT, RULES, WEIGHTS, Rule, several
from nearkin.neighbors.scoring import score_fold
from nearkin.neighbors.supervised import check_y

DEFAULT_KS = tuple(range(1, 51))  # scikit-learn's checks do not allow a range as a default


class KNeighborsSelector(KNeighborsPredictor):
    """What the two choosing estimators share."""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **RULES,
        "n_neighbors": several(COUNT) | COUNT,
        "weights": several(WEIGHTS) | WEIGHTS,
    }
    _plain: ClassVar[type[KNeighborsPredictor]]

    cv: Any
    scoring: Any

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score each candidate, and keep the best, fitted to all the rows.

        ``groups`` is passed to the splitter, for those such as ``GroupKFold`` that need it.

        Examples
        --------
        >>> KNeighborsClassifierCV([1, 3]).fit([[0], [1], [8], [9]], [7, 7, 8, 8]).best_params_
        {'n_neighbors': 1, 'weights': 'uniform'}
        """
        with self._fitting(X):
            if groups is not None and self.cv is None:
                raise ValueError("Leave-one-out takes no groups: set cv, to GroupKFold() say.")
            y = check_y(self, y)
            self._fit_pool(y)
            ks, weightings = np.ravel(self.n_neighbors).tolist(), _as_list(self.weights)
            steps, slots = np.unique(np.array(ks, np.int64), return_inverse=True)
            y = y[:, 0] if y.shape[1:] == (1,) else y
            folds = [
                self._score(*fold, steps, [weighting or "uniform" for weighting in weightings])
                for fold in self._folds(y, groups)
            ]
            if not folds:
                raise ValueError("cv gave no folds.")
            candidates = [{"n_neighbors": k, "weights": w} for k in ks for w in weightings]
            self._choose(candidates, np.stack([fold.T[slots].ravel() for fold in folds], axis=1))
        return self

    def _own_k(self) -> int:
        return self.n_neighbors_

    def _own_weighting(self) -> Weighting | None:
        return self.weights_

    def _folds(self, y: NDArray[Any], groups: Any) -> Iterator[tuple[Any, Any, NDArray[Any]]]:
        """Yield a plain estimator fitted to each fold, with the held-out points and targets."""
        points, options = self._search.points, self.get_params(deep=False)
        for name in ("n_neighbors", "weights", "cv", "scoring"):
            del options[name]
        if not isinstance(options.get("class_weight"), str | None):
            # Name every class, so that one which a fold lacks is not taken for a misspelling.
            options["class_weight"] = [
                dict(zip(classes.tolist(), labels.classes.weights, strict=True))
                for classes, labels in zip(self._classes, self._targets, strict=True)
            ]
        if self.cv is None:
            model = self._plain(**options)
            state = {name: value for name, value in vars(self).items() if name not in vars(model)}
            model.__dict__.update(state)
            yield model, None, y
            return
        splitter = check_cv(self.cv, y, classifier=is_classifier(self))
        for train, test in splitter.split(points, y, groups):
            known, held_out = points[train], points[test]
            if self.metric == "precomputed":
                known, held_out = known[:, train], held_out[:, train]
            yield self._plain(**options).fit(known, y[train]), held_out, y[test]

    def _score(
        self, model: Any, queries: Any, y: NDArray[Any], ks: Integers, weightings: list[Weighting]
    ) -> Floats:
        """Score one fold, with NaN for each k that is more than its training rows."""
        usable = ks[ks <= model.n_samples_fit_ - (queries is None)]
        model._check_k(ks[0], queries)
        scores = np.full((len(weightings), len(ks)), np.nan)
        scores[:, : len(usable)] = score_fold(model, queries, y, usable, weightings, self.scoring)
        return scores

    def _choose(self, candidates: list[dict[str, Any]], scores: Floats) -> None:
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError("Every candidate scored NaN: the folds may be too small to score.")
        losses = np.where(np.isnan(means), np.inf, -means)
        self.best_index_ = int(losses.argmin())
        self.best_params_ = dict(candidates[self.best_index_])
        self.best_score_ = float(means[self.best_index_])
        self.n_neighbors_: int = self.best_params_["n_neighbors"]
        self.weights_: Weighting | None = self.best_params_["weights"]
        self.cv_results_ = {
            "params": candidates,
            "param_n_neighbors": np.array([each["n_neighbors"] for each in candidates]),
            "param_weights": np.array([each["weights"] for each in candidates], object),
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1) if self.cv is not None else means * np.nan,
            "rank_test_score": np.searchsorted(np.sort(losses), losses) + 1,
        }


class KNeighborsClassifierCV(KNeighborsSelector, KNeighborsClassifier):
    """A :class:`KNeighborsClassifier` that chooses K and the weighting.

    Parameters
    ----------
    n_neighbors, weights
        The candidates; every pairing is tried. A K beyond a fold's training rows scores NaN.
    cv
        None is exact leave-one-out, with one score over all the predictions. Otherwise a number
        of folds, a splitter, or pairs of index arrays, as for ``GridSearchCV``.
    scoring
        A scorer's name, or a function of ``(estimator, X, y)``; under leave-one-out its X is None,
        which ``predict`` understands. The default is accuracy.
    algorithm, leaf_size, p, metric, metric_params, n_jobs, ties, class_weight
        As for :class:`KNeighborsClassifier`.

    Attributes
    ----------
    n_neighbors_, weights_, best_score_, best_params_, best_index_
        The best candidate; the first, if several are level.
    cv_results_
        Each candidate's scores, under the names that ``GridSearchCV`` uses.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = KNeighborsClassifierCV().fit(*load_iris(return_X_y=True))
    >>> model.best_score_
    0.98
    """

    _plain = KNeighborsClassifier

    def __init__(
        self,
        n_neighbors: Sequence[int] = DEFAULT_KS,
        weights: Sequence[Weighting] = WEIGHTINGS,
        cv: Any = None,
        scoring: Any = None,
        *,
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn otherwise promises that class weights sway nearly every prediction. Here
        # accuracy may choose K=1, where they have no effect.
        tags.classifier_tags.poor_score = True
        return tags


class KNeighborsRegressorCV(KNeighborsSelector, KNeighborsRegressor):
    """A :class:`KNeighborsRegressor` that chooses K and the weighting.

    The parameters and attributes are those of :class:`KNeighborsClassifierCV`, less
    ``class_weight``. The default score is R².

    Examples
    --------
    >>> X = np.arange(20.0).reshape(-1, 1)
    >>> KNeighborsRegressorCV(range(1, 6)).fit(X, X.ravel() ** 2).n_neighbors_
    2
    """

    _plain = KNeighborsRegressor

    def __init__(
        self,
        n_neighbors: Sequence[int] = DEFAULT_KS,
        weights: Sequence[Weighting] = WEIGHTINGS,
        cv: Any = None,
        scoring: Any = None,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "first",
    ) -> None:
        self._store(locals())


def _as_list(weights: Any) -> list[Any]:
    return [weights] if WEIGHTS.allows(weights) else list(weights)
