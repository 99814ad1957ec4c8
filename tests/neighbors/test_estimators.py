import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors as peer
from sklearn.manifold import Isomap
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline

from nearkin import neighbors
from nearkin.neighbors import KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(1)
X, QUERIES = rng.random((80, 3)), rng.random((15, 3))
LABELS = np.array(["ash", "elm", "oak"])[rng.integers(0, 3, (80, 2))]
VALUES = rng.normal(size=(80, 2))
SHARED = [name for name in neighbors.__all__ if name in peer.__all__ and "METRICS" not in name]


@pytest.mark.parametrize("name", [name for name in SHARED if "Tree" not in name])
def test_signatures_start_with_scikit_learns(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.default, each.kind) for each in parameters]

    assert described(neighbors)[: len(described(peer))] == described(peer)


def test_the_same_metrics_are_valid():
    for algorithm, names in peer.VALID_METRICS.items():
        assert set(names) - {"sokalmichener"} <= set(neighbors.VALID_METRICS[algorithm])
        sparse_names = neighbors.VALID_METRICS_SPARSE[algorithm]
        assert set(sparse_names) == set(peer.VALID_METRICS_SPARSE[algorithm])


@pytest.mark.parametrize("columns", [0, slice(None)], ids=["one output", "two outputs"])
@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda d: 1 / (d + 0.1)])
@pytest.mark.parametrize("name", [name for name in SHARED if name.endswith(("ifier", "essor"))])
def test_predictions_equal_scikit_learns(name, weights, columns):
    y = (LABELS if "Classifier" in name else VALUES)[:, columns]
    reach = 0.5 if "Radius" in name else 6
    ours, theirs = (getattr(m, name)(reach, weights=weights).fit(X, y) for m in (neighbors, peer))
    for queries in np.vstack([QUERIES, X[:2]]), None:
        if "Classifier" in name:
            assert_array_equal(ours.predict(queries), theirs.predict(queries), strict=True)
            assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        else:
            assert_allclose(ours.predict(queries), theirs.predict(queries), strict=True)


@pytest.mark.parametrize("k", [1, 10, 80])
@pytest.mark.parametrize("estimator", [KNeighborsClassifier, KNeighborsRegressor])
def test_algorithm_and_threads_change_nothing(estimator, k):
    y = rng.integers(0, 3, 80)
    first, *others = (
        estimator(k, algorithm=algorithm, n_jobs=jobs).fit(X, y).predict(QUERIES)
        for algorithm, jobs in [("brute", 1), ("kd_tree", 2), ("ball_tree", -2), ("auto", None)]
    )
    for other in others:
        assert_array_equal(other, first)
    assert_allclose(first, getattr(peer, estimator.__name__)(k).fit(X, y).predict(QUERIES))


@pytest.mark.parametrize("name", ["KNeighborsTransformer", "RadiusNeighborsTransformer"])
def test_transformers_equal_scikit_learns(name):
    ours, theirs = (getattr(module, name)().fit(X) for module in (neighbors, peer))
    assert_array_equal(ours.transform(X).indices, theirs.transform(X).indices)
    assert_allclose(ours.transform(X).data, theirs.transform(X).data)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_a_transformer_feeds_scikit_learns_precomputed_estimators():
    graph, options = neighbors.KNeighborsTransformer(n_neighbors=10), {"eigen_solver": "dense"}
    chained = make_pipeline(graph, Isomap(n_neighbors=10, metric="precomputed", **options))
    assert_allclose(chained.fit_transform(X), Isomap(n_neighbors=10, **options).fit_transform(X))


@pytest.mark.parametrize("contamination", ["auto", 0.2])
def test_outlier_factors_equal_scikit_learns(contamination):
    ours, theirs = (m.LocalOutlierFactor(5, contamination=contamination) for m in (neighbors, peer))
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    assert not hasattr(ours, "predict")
    ours, theirs = (model.set_params(novelty=True).fit(X) for model in (ours, theirs))
    assert_allclose(ours.decision_function(2 * QUERIES), theirs.decision_function(2 * QUERIES))
    assert_array_equal(ours.predict(2 * QUERIES), theirs.predict(2 * QUERIES))
    assert_array_equal(ours.predict(), theirs.predict())


def test_an_empty_radius_predicts_nan_even_for_integer_targets():
    model = neighbors.RadiusNeighborsRegressor(1).fit([[0.5], [1.5]], [3, 4])
    with pytest.warns(UserWarning, match="predicting NaN"):
        assert_array_equal(model.predict([[1.0], [9.0]]), [3.5, np.nan])


def test_an_empty_radius_needs_an_outlier_label():
    model = neighbors.RadiusNeighborsClassifier(0.5).fit(X, LABELS[:, 0])
    with pytest.raises(ValueError, match=r"No neighbors found for test samples array\(\[1\]\)"):
        model.predict([[0.5] * 3, [9] * 3])
    model.set_params(outlier_label="elm").fit(X, LABELS[:, 0])
    assert model.predict_proba([[9] * 3]).tolist() == [[0, 1, 0]]
    with pytest.warns(UserWarning, match="not in training classes"):
        assert model.set_params(outlier_label="?").fit(X, LABELS[:, 0]).predict([[9] * 3]) == "?"


def test_radius_batches_change_nothing(monkeypatch):
    model = neighbors.RadiusNeighborsRegressor(0.5).fit(X, VALUES)
    whole = model.predict(None)
    monkeypatch.setattr("nearkin.neighbors.radius.BATCH_ENTRIES", 50)
    assert_array_equal(model.predict(None), whole)


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_shared_ties_ignore_row_order_and_class_names(form):
    points, y = rng.integers(0, 4, (90, 2)) + 0.5, np.repeat([0, 1, 2], [40, 30, 20])
    values, queries = rng.normal(size=90), rng.integers(0, 8, (30, 2)) / 2

    def predict(estimator, order, targets):
        known, asked, metric = points[order], queries, "euclidean"
        if form == "sparse":
            known = sparse.csr_array(known)
        elif form == "precomputed":
            known, asked = pairwise_distances(known), pairwise_distances(queries, known)
            metric = form
        return estimator(4, metric=metric, ties="share").fit(known, targets[order]).predict(asked)

    same, shuffled = np.arange(90), rng.permutation(90)
    renamed = 2 - predict(KNeighborsClassifier, shuffled, 2 - y)
    assert_array_equal(renamed, predict(KNeighborsClassifier, same, y))
    means = predict(KNeighborsRegressor, shuffled, values)
    assert_array_equal(means, predict(KNeighborsRegressor, same, values))


def test_a_tied_vote_goes_to_the_nearer_class_then_the_commoner():
    def winner(points, labels, ties):
        return KNeighborsClassifier(2, ties=ties).fit(np.c_[points], labels).predict([[0]])

    assert winner([2.5, 1.5], ["a", "b"], "first") == "a"
    assert winner([2.5, 1.5], ["a", "b"], "share") == "b"
    assert winner([-1.5, 1.5, 9], ["a", "b", "b"], "share") == "b"


def test_class_weights_multiply_votes():
    def probabilities(weight):
        model = KNeighborsClassifier(4, class_weight=weight).fit(X[:4], ["a", "a", "a", "b"])
        return model.predict_proba(X[:1])[0]

    assert_allclose(probabilities("balanced"), [0.5, 0.5])
    assert_allclose(probabilities({"b": 9}), [0.25, 0.75])
    with pytest.raises(ValueError, match="not in class_weight"):
        probabilities({"c": 9})


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_matched_by_their_column_names(library):
    frame = library.DataFrame(dict(zip("abc", X.T, strict=True)))
    model = KNeighborsClassifier().fit(frame, library.Series(LABELS[:, 0].tolist()))
    assert_array_equal(model.predict(frame), KNeighborsClassifier().fit(X, LABELS[:, 0]).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)


def test_a_failed_fit_leaves_the_last_one_whole():
    model = KNeighborsRegressor(ties="share").fit(X, VALUES)
    before = model.predict(QUERIES)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(X[:9, :2], VALUES)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(QUERIES), before)


def test_weights_that_are_all_zero_are_an_error():
    for estimator in KNeighborsClassifier, KNeighborsRegressor:
        with pytest.raises(ValueError, match="zero weights"):
            estimator(weights=np.zeros_like).fit(X, np.arange(80) % 2).predict(QUERIES)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("estimator", [KNeighborsRegressor, neighbors.RadiusNeighborsRegressor])
def test_an_infinite_weight_takes_all(estimator):
    model = estimator(2, weights=lambda distances: 1 / distances**2).fit(X, VALUES)
    assert_array_equal(model.predict(X), VALUES)


def test_weights_by_rank_need_only_one_row():
    model = KNeighborsRegressor(2, weights=lambda _: [[3, 1]]).fit([[0], [1]], [0, 4])
    assert model.predict([[0], [1]]).tolist() == [1, 3]


@pytest.mark.parametrize("labels", [["0", "1"], [b"a", b"b"], [False, True], [0.0, 2.0]])
def test_labels_of_any_type_can_be_weighted(labels):
    model = KNeighborsClassifier(2, class_weight={labels[1]: 3}).fit(X[:2], labels)
    assert model.predict_proba(X[:1]).tolist() == [[0.25, 0.75]]
    assert model.predict(X[:1]).tolist() == labels[1:]


def test_shared_ties_keep_the_metric_of_a_given_tree():
    tree = neighbors.KDTree([[2, 2], [2, 2], [0, 3]], metric="manhattan")
    assert KNeighborsClassifier(1, ties="share").fit(tree, [0, 0, 1]).predict([[0, 0]]) == 1


@pytest.mark.parametrize("known", [np.float32, np.float64])
@pytest.mark.parametrize("asked", [np.float32, np.float64])
def test_outlier_scores_have_scikit_learns_type(known, asked):
    models = [m.LocalOutlierFactor(novelty=True).fit(known(X)) for m in (neighbors, peer)]
    assert_allclose(*(model.score_samples(asked(QUERIES)) for model in models), 1e-5, strict=True)
