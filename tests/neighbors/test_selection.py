import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import get_scorer, pairwise_distances, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_predict

from nearkin import Index
from nearkin.neighbors import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    KNeighborsRegressorCV,
)

rng = np.random.default_rng(2)
X = rng.integers(0, 5, (45, 2)) + 0.5  # with duplicates and ties
VALUES = X.sum(axis=1) + rng.normal(size=45)
LABELS = np.array(["a", "b", "c"])[np.digitize(VALUES, [4, 6.5])]
GRID = {"n_neighbors": [7, 1, 4], "weights": ["uniform", "distance"]}
CLASSIFYING = KNeighborsClassifierCV, KNeighborsClassifier
REGRESSING = KNeighborsRegressorCV, KNeighborsRegressor


@pytest.mark.parametrize("ties", ["first", "share"])
@pytest.mark.parametrize(
    ("estimators", "y", "scoring", "options"),
    [
        (CLASSIFYING, LABELS, None, {}),
        (CLASSIFYING, LABELS, None, {"metric": "precomputed"}),
        (CLASSIFYING, LABELS, "balanced_accuracy", {"class_weight": "balanced"}),
        (CLASSIFYING, LABELS, "neg_log_loss", {}),
        (CLASSIFYING, np.c_[LABELS == "a", X[:, 0] > 2], None, {}),
        (REGRESSING, VALUES, None, {}),
        (REGRESSING, VALUES, "neg_mean_squared_error", {}),
        (REGRESSING, VALUES, "neg_root_mean_squared_error", {}),
        (REGRESSING, VALUES, "neg_mean_absolute_error", {}),
        (REGRESSING, VALUES, lambda model, X, y: model.score(X[:5], y[:5]) - model.n_neighbors, {}),
        (REGRESSING, np.c_[VALUES, -X], None, {}),
    ],
)
def test_scores_equal_a_grid_search(estimators, y, scoring, options, ties):
    chooser, plain = estimators
    points = pairwise_distances(X) if "metric" in options else X
    ours = chooser(**GRID, cv=3, scoring=scoring, ties=ties, **options).fit(points, y)
    search = GridSearchCV(plain(ties=ties, **options), GRID, cv=3, scoring=scoring).fit(points, y)
    for key, column in ours.cv_results_.items():
        compare = assert_allclose if key.endswith("score") else assert_array_equal
        compare(column, search.cv_results_[key])
    assert {"n_neighbors": ours.n_neighbors_, "weights": ours.weights_} == search.best_params_
    assert ours.best_score_ == pytest.approx(search.best_score_)
    assert_array_equal(ours.predict(points), search.predict(points))


@pytest.mark.parametrize("ties", ["first", "share"])
@pytest.mark.parametrize(
    ("estimators", "y", "scoring"),
    [
        (CLASSIFYING, LABELS, "accuracy"),
        (CLASSIFYING, LABELS, "f1_macro"),
        (REGRESSING, VALUES, "r2"),
    ],
)
def test_leave_one_out_equals_refitting_and_searches_once(
    estimators, y, scoring, ties, monkeypatch
):
    chooser, plain = estimators
    rows, query = [], Index.query
    monkeypatch.setattr(Index, "query", lambda *a: rows.append(len(a[1])) or query(*a))
    results = chooser(**GRID, scoring=scoring, ties=ties).fit(X, y).cv_results_
    assert sum(rows) == len(X) if ties == "first" else sum(rows) < 2 * len(X)
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        predictions = cross_val_predict(plain(**params, ties=ties), X, y, cv=LeaveOneOut())
        scorer = get_scorer(scoring)
        assert score == pytest.approx(scorer._score_func(y, predictions, **scorer._kwargs))


@pytest.mark.parametrize("class_weight", [None, {0: 3}])
def test_a_class_missing_from_a_fold_is_never_right(class_weight):
    model = KNeighborsClassifierCV([1], cv=KFold(3), class_weight=class_weight)
    assert model.fit(X, np.repeat([0, 1, 2], 15)).best_score_ == 0


def test_groups_reach_the_splitter():
    groups, splitter = np.arange(45) % 4, GroupKFold(4)
    model = KNeighborsRegressorCV(3, "uniform", splitter).fit(X, VALUES, groups)
    train, test = next(splitter.split(X, groups=groups))
    predictions = KNeighborsRegressor(3).fit(X[train], VALUES[train]).predict(X[test])
    assert_allclose(model.cv_results_["split0_test_score"], r2_score(VALUES[test], predictions))


def test_a_k_beyond_the_rows_scores_nan():
    results = KNeighborsRegressorCV().fit(X, VALUES).cv_results_
    assert_array_equal(np.isnan(results["mean_test_score"]), results["param_n_neighbors"] > 44)
    with pytest.raises(ValueError, match="n_neighbors = 45"):
        KNeighborsRegressorCV([45, 46]).fit(X, VALUES)


def test_the_choice_is_accurate_and_class_weights_sway_it():
    points, y = load_iris(return_X_y=True)
    assert KNeighborsClassifierCV().fit(points[::2], y[::2]).score(points[1::2], y[1::2]) > 0.9
    swayed = KNeighborsClassifierCV([40, 50], "uniform", class_weight={1: 1000}).fit(points, y)
    assert (swayed.predict(points[y == 2]) == 1).mean() > 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": []},
        {"n_neighbors": [0]},
        {"n_neighbors": range(1, 10**12)},
        {"weights": ["x"]},
    ],
)
def test_bad_candidates_are_refused(options):
    with pytest.raises(ValueError, match="parameter of KNeighborsClassifierCV"):
        KNeighborsClassifierCV(**options).fit(X, LABELS)
