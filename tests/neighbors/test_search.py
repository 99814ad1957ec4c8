"""Every kind of search against a full table of distances, sorted the plain way."""

from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import neighbors as peer
from sklearn.exceptions import EfficiencyWarning
from sklearn.metrics import DistanceMetric, pairwise_distances

from nearkin import neighbors
from nearkin.neighbors import BallTree, KDTree, NearestNeighbors

rng = np.random.default_rng(0)
POINTS, QUERIES = rng.normal(size=(60, 2)), rng.normal(size=(9, 2))
GRID = rng.integers(0, 3, (40, 3)) + 0.5


@pytest.fixture(params=[0, 2**17], ids=["counted first", "one walk"])
def either_walk(request, monkeypatch):
    monkeypatch.setattr("nearkin.neighbors.search.indexed.FEW_PAIRS", request.param)


def assert_finds(model, queries, table):
    """Check both kinds of query; `queries=None` goes with a table whose diagonal is NaN."""
    order = np.argsort(table, kind="stable")
    distances, indices = model.kneighbors(queries, 7)
    assert_array_equal(indices, order[:, :7])
    assert_allclose(distances, np.take_along_axis(table, indices, 1), atol=1e-12)

    radius = np.nanmedian(table) * 1.000001
    _, by_distance = model.radius_neighbors(queries, radius, sort_results=True)
    distances, by_row = model.radius_neighbors(queries, radius)
    for query, row in enumerate(table):
        assert_array_equal(by_row[query], np.flatnonzero(row <= radius))
        assert_array_equal(by_distance[query], order[query, : len(by_row[query])])
        assert_allclose(distances[query], row[by_row[query]], atol=1e-12)


def without_self(table):
    return np.where(np.eye(len(table)), np.nan, table)


@pytest.mark.filterwarnings("ignore:Mind that")
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("euclidean", {}),
        ("minkowski", {"p": 2, "w": np.array([1.0, 5.0])}),
        ("minkowski", {"p": 0.5}),
        ("seuclidean", {"V": np.array([1.0, 5.0])}),
        ("mahalanobis", {"VI": np.array([[2.0, 0.9], [0.1, 1.0]])}),
        ("mahalanobis", {"VI": np.array([[1.0, 0.0], [0.0, 0.0]])}),
        ("haversine", {}),
        ("cosine", {}),
        ("canberra", {}),
        ("sqeuclidean", {}),
        (lambda a, b, scale: scale * abs(a - b).sum(), {"scale": 3}),
    ],
)
@pytest.mark.usefixtures("either_walk")
def test_metrics(metric, params, monkeypatch):
    monkeypatch.setattr("nearkin.neighbors.search.pairwise.BLOCK_PAIRS", 200)
    monkeypatch.setattr("nearkin.neighbors.search.pairwise.MOST_PAIRS", 200)
    model = NearestNeighbors(metric=metric, p=None, metric_params=params).fit(POINTS)
    assert_finds(model, QUERIES, pairwise_distances(QUERIES, POINTS, metric, **params))
    assert_finds(model, None, without_self(pairwise_distances(POINTS, None, metric, **params)))


@pytest.mark.parametrize("form", ["dense", "sparse", "matrix", "graph", "object"])
@pytest.mark.usefixtures("either_walk")
def test_ties_go_by_row_on_every_route(form):
    table = np.sqrt(((GRID[:, None] - GRID) ** 2).sum(axis=2))
    graph = sparse.csr_array(table + 1)
    graph.data -= 1  # zeros that are stored are distances too
    X, metric = {
        "dense": (GRID, "euclidean"),
        "sparse": (sparse.csr_array(GRID), "euclidean"),
        "matrix": (table, "precomputed"),
        "graph": (peer.sort_graph_by_row_values(graph, warn_when_not_sorted=False), "precomputed"),
        "object": (GRID, DistanceMetric.get_metric("euclidean")),
    }[form]
    model = NearestNeighbors(metric=metric).fit(X)
    assert_finds(model, X, table)
    assert_finds(model, None, without_self(table))


def test_an_unsorted_graph_is_left_as_it_was():
    graph = sparse.csr_array([[0.0, 3.0, 1.0], [3.0, 0.0, 2.0], [1.0, 2.0, 0.0]])
    with pytest.warns(EfficiencyWarning):
        model = NearestNeighbors(metric="precomputed").fit(graph)
        assert model.kneighbors(graph, 1)[1].tolist() == [[2], [2], [0]]
        with pytest.raises(ValueError, match="some samples have only 2"):
            model.kneighbors(graph, 3)
    assert graph.data.tolist() == [3, 1, 3, 2, 1, 2]


@pytest.mark.parametrize("zero_rows", [[], [0, 5, 59], slice(2, None), slice(None)])
def test_a_zero_vector_is_at_cosine_distance_one(zero_rows):
    points, queries = POINTS.copy(), QUERIES.copy()
    points[zero_rows] = queries[3] = 0
    model = NearestNeighbors(metric="cosine").fit(points)
    assert_finds(model, queries, pairwise_distances(queries, points, "cosine"))
    assert_finds(model, queries[3:4], np.ones((1, len(points))))


@pytest.mark.parametrize(
    "options", [{"metric": "haversine"}, {"metric": "mahalanobis", "V": [[2, 1], [1, 3]]}]
)
@pytest.mark.usefixtures("either_walk")
def test_a_radius_includes_the_distance_reported(options):
    tree = BallTree(POINTS, **options)
    distances, _ = tree.query(POINTS, 5)
    assert not distances[:, 0].any()
    assert (tree.query_radius(POINTS, distances[:, 4], count_only=True) == 5).all()
    assert (tree.query_radius(POINTS, np.nextafter(distances[:, 4], 0), count_only=True) == 4).all()
    assert {len(rows) for rows in tree.query_radius(POINTS, distances[:, 4])} == {5}


def test_a_metric_object_is_used_as_given():
    metric = DistanceMetric.get_metric("minkowski", p=3)
    assert_finds(
        NearestNeighbors(metric=metric).fit(POINTS), QUERIES, metric.pairwise(QUERIES, POINTS)
    )


@pytest.mark.parametrize(("algorithm", "expected"), [("auto", 1), ("ball_tree", 1), ("brute", 255)])
def test_a_function_gets_floats_where_scikit_learn_gives_them(algorithm, expected):
    model = NearestNeighbors(metric=lambda a, b: abs(a - b).sum(), algorithm=algorithm)
    assert model.fit(np.uint8([[2]])).kneighbors(np.uint8([[1]]), 1)[0] == expected


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_function_is_called_from_query_to_point(form):
    model = NearestNeighbors(metric=lambda a, b: 5 + (a - b).sum()).fit(form([[1.0], [3.0]]))
    assert model.kneighbors(None, 1)[0].tolist() == [[3], [7]]


def test_a_function_must_return_a_number():
    with pytest.raises(TypeError, match="NoneType"):
        BallTree(POINTS, metric=lambda a, b: None).query(QUERIES)


@pytest.mark.parametrize(("algorithm", "expected"), [("auto", 0.5), ("brute", 1)])
def test_bray_curtis_follows_scikit_learns_two_formulas(algorithm, expected):
    for module in neighbors, peer:
        model = module.NearestNeighbors(n_neighbors=1, metric="braycurtis", algorithm=algorithm)
        assert model.fit([[1, -1]] * 4).kneighbors([[1, 1]])[0] == expected


def test_a_covariance_need_not_be_definite():
    tree = BallTree([[0, 0]], metric="mahalanobis", V=np.diag([1, -1]))
    assert tree.query([[5, 3]])[0] == 4


def test_points_may_be_any_numbers_and_are_shown_as_given():
    assert NearestNeighbors().fit([[Decimal("1.5")]]).kneighbors([[Decimal(1)]], 1)[0] == 0.5
    assert BallTree([[0, 3]], metric="jaccard").data.tolist() == [[0, 3]]


def test_an_unused_metric_parameter_is_pointed_out():
    with pytest.warns(UserWarning, match="ignores the parameters .'leafsize'"):
        KDTree(POINTS, leafsize=3)


@pytest.mark.usefixtures("either_walk")
def test_long_runs_are_put_in_row_order():
    points = rng.normal(size=(1000, 2))
    indices, distances = KDTree(points).query_radius(QUERIES, np.inf, return_distance=True)
    assert_array_equal(np.stack(indices), np.tile(np.arange(1000), (9, 1)))
    assert_allclose(np.stack(distances), pairwise_distances(QUERIES, points))


def test_an_undefined_distance_is_infinite():
    model = NearestNeighbors(metric="nan_euclidean").fit([[np.nan, 1], [2, np.nan]])
    distances, indices = model.kneighbors([[2, np.nan]], 2)
    assert (distances.tolist(), indices.tolist()) == ([[0, np.inf]], [[1, 0]])


@pytest.mark.parametrize("name", ["KDTree", "BallTree"])
def test_trees_answer_as_scikit_learns_do(name):
    ours, theirs = getattr(neighbors, name)(POINTS), getattr(peer, name)(POINTS)
    assert sorted(ours.valid_metrics) == sorted(theirs.valid_metrics)
    assert_array_equal(ours.data, theirs.data)
    assert_allclose(ours.query(QUERIES, 3), theirs.query(QUERIES, 3))
    options = {"r": np.linspace(0, 2, 9), "return_distance": True, "sort_results": True}
    both = ours.query_radius(QUERIES, **options), theirs.query_radius(QUERIES, **options)
    for mine, other in zip(*both, strict=True):
        assert_allclose(np.concatenate(mine), np.concatenate(other))
    for tree in ours, theirs, NearestNeighbors().fit(POINTS):
        assert_allclose(NearestNeighbors().fit(tree).kneighbors(QUERIES), ours.query(QUERIES, 5))


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("include_self", [True, False, "auto"])
@pytest.mark.parametrize("name", ["kneighbors_graph", "radius_neighbors_graph"])
def test_graphs_equal_scikit_learns(name, include_self, mode, interface):
    with config_context(sparse_interface=interface):
        ours, theirs = (
            getattr(module, name)(POINTS, 2, mode=mode, include_self=include_self)
            for module in (neighbors, peer)
        )
    assert (type(ours), ours.nnz) == (type(theirs), theirs.nnz)
    assert_allclose(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KDTree(POINTS, metric="haversine"), "not valid for KDTree"),
        (lambda: KDTree(POINTS).query([[1.0]]), "dimension must match"),
        (lambda: KDTree(POINTS).query(QUERIES, 61), "number of training points"),
        (lambda: KDTree(POINTS).query([[0, np.nan]]), "contains NaN"),
        (lambda: KDTree(POINTS).query_radius(QUERIES, [1, 2]), "one number or of shape"),
        (lambda: KDTree(POINTS).query_radius(QUERIES, np.nan), "at least 0"),
        (lambda: BallTree(POINTS, metric="mahalanobis"), "needs the parameter 'VI'"),
        (lambda: BallTree(POINTS, metric="seuclidean", V=[1, 0]), "column 1"),
        (lambda: BallTree(GRID, metric="haversine").query(GRID), "2 dimensions"),
        (lambda: BallTree(GRID, metric="pyfunc"), "'func'"),
        (lambda: NearestNeighbors(metric="cosine").fit([[0.0]]).kneighbors([[np.inf]], 1), "inf"),
        (lambda: NearestNeighbors(n_jobs=0).fit(POINTS), "'n_jobs' parameter"),
        (lambda: NearestNeighbors(metric="cosine", algorithm="kd_tree").fit(POINTS), "not valid"),
        (lambda: NearestNeighbors(metric="precomputed").fit(abs(POINTS)), "must be square"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
