import pickle

import numpy as np
import pytest
import scipy.spatial
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from nearkin import Index
from nearkin.spatial import KDTree, cKDTree, counting, pairs

rng = np.random.default_rng(0)
POINTS, OTHERS = rng.random((300, 3)), rng.random((120, 3))
RAMP = np.linspace(-1, 2, 2000)
SPACES = [(2, None), (1, None), (2, [1, 0, 2])]


def assert_alike(ours, theirs):
    assert type(ours) is type(theirs)
    assert (np.shape(ours), np.asarray(ours).dtype) == (np.shape(theirs), np.asarray(theirs).dtype)
    assert_allclose(ours, theirs, rtol=1e-12)


def both(method, points=POINTS, boxsize=None, name="KDTree"):
    """Return what ``method(tree, other)`` gives with our trees and with SciPy's."""
    kinds = {"KDTree": KDTree, "cKDTree": cKDTree}[name], getattr(scipy.spatial, name)
    return [method(kind(points, boxsize=boxsize), kind(OTHERS, boxsize=boxsize)) for kind in kinds]


@pytest.mark.parametrize("name", ["KDTree", "cKDTree"])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3)])
@pytest.mark.parametrize("k", [1, 3, 3.0, np.int8(2), [1], [4, 2, 2], 305, [2, 301], range(1, 3)])
@pytest.mark.parametrize("bound", [np.inf, 0.12, 0])
def test_query_matches_scipy(name, shape, k, bound):
    x = OTHERS[: int(np.prod(shape))].reshape(*shape, 3)
    ours, theirs = both(lambda tree, _: tree.query(x, k, distance_upper_bound=bound), name=name)
    assert_alike(ours[0], theirs[0])
    assert_alike(ours[1], theirs[1])


@pytest.mark.parametrize(("p", "boxsize"), SPACES)
@pytest.mark.parametrize("points", [POINTS, POINTS[:1], POINTS[:0]], ids=len)
def test_every_method_matches_scipy(p, boxsize, points):
    def compare(method):
        return both(method, points, boxsize)

    ours, theirs = compare(lambda tree, _: tree.query(OTHERS * 3 - 1, 4, p=p, workers=2))
    assert_alike(ours[0], theirs[0])
    assert_alike(ours[1], theirs[1])
    x, r = OTHERS.reshape(4, 30, 3), np.linspace(0, 0.4, 30)
    ours, theirs = compare(lambda tree, _: tree.query_ball_point(x, r, p))
    assert (ours.dtype, ours.tolist()) == (object, theirs.tolist())
    assert_alike(*compare(lambda tree, _: tree.query_ball_point(x, r, p, return_length=True)))
    assert_alike(*compare(lambda tree, _: tree.query_ball_point(x[0, 0], 1, p, return_length=True)))
    assert_equal(*compare(lambda tree, _: tree.query_ball_point(x[0, 0], 1, p, return_sorted=True)))
    assert_equal(*compare(lambda tree, other: tree.query_ball_tree(other, 0.3, p)))
    assert_equal(*compare(lambda tree, other: other.query_ball_tree(tree, 0.3, p)))
    assert_equal(*compare(lambda tree, _: tree.query_pairs(0.2, p)))
    ours, theirs = compare(lambda tree, _: tree.query_pairs(0.2, p, output_type="ndarray"))
    assert (ours.shape, sorted(ours.tolist())) == (theirs.shape, sorted(theirs.tolist()))
    assert_alike(*compare(lambda tree, other: tree.count_neighbors(other, 0.3, p)))
    assert_alike(*compare(lambda tree, other: other.count_neighbors(tree, [0.3, 0.1, 0.3], p)))
    for attribute in ("data", "n", "m", "mins", "maxes", "leafsize", "boxsize"):
        assert_equal(*compare(lambda tree, _, attribute=attribute: getattr(tree, attribute)))


@pytest.mark.parametrize("output_type", ["dok_matrix", "coo_matrix", "dict", "ndarray"])
def test_sparse_distance_matrix_matches_scipy_and_stores_zeros(output_type):
    def entries(matrix):
        if output_type == "ndarray":
            return sorted(matrix.tolist())
        items = matrix.todok().items() if output_type == "coo_matrix" else matrix.items()
        return sorted((i, j, value) for (i, j), value in items)

    ours, theirs = both(
        lambda tree, other: tree.sparse_distance_matrix(other, 0.2, output_type=output_type),
        np.concatenate([POINTS, OTHERS[:3]]),
    )
    assert type(ours) is type(theirs)
    for attribute in ("shape", "dtype"):
        assert getattr(ours, attribute, None) == getattr(theirs, attribute, None)
    assert_allclose(entries(ours), entries(theirs), rtol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    squares=st.lists(st.integers(0, 40), max_size=45),
    weighted=st.tuples(st.booleans(), st.booleans()),
    cumulative=st.booleans(),
)
def test_pair_counts_on_a_grid_where_radii_fall_on_distances(seed, squares, weighted, cumulative):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(0, 5, (rng.integers(1, 90), 2)) + 0.5 for _ in range(2))
    weights = [
        rng.normal(size=len(x)) if w else None for x, w in zip((a, b), weighted, strict=True)
    ]
    radii = np.sqrt(squares if cumulative else sorted(squares))

    distances = np.sqrt(((a[:, None] - b) ** 2).sum(axis=2))
    factors = [np.ones(len(x)) if w is None else w for x, w in zip((a, b), weights, strict=True)]
    expected = np.array([factors[0] @ (distances <= r) @ factors[1] for r in radii])
    counts = KDTree(a).count_neighbors(KDTree(b), radii, 2, tuple(weights), cumulative)
    assert counts.dtype == (np.float64 if any(weighted) else np.int64)
    assert_allclose(counts, expected if cumulative else np.diff(expected, prepend=0), atol=1e-9)


@pytest.mark.parametrize("copies", [0, 400], ids=["many piles", "grouped duplicates"])
def test_large_joins_match_scipy(copies, monkeypatch):
    monkeypatch.setattr(pairs, "_PILE", 50_000)
    points = np.random.default_rng(1).random((3000, 3))
    points[:copies] = 0.5
    r, edges, weights = points[:, 0] / 5, np.linspace(0, 0.6, 9), points[:, 1]
    assert_equal(*both(lambda tree, _: tree.query_ball_point(points, r).tolist(), points))
    assert_equal(*both(lambda tree, _: tree.query_pairs(0.1), points))
    assert_alike(*both(lambda tree, _: tree.count_neighbors(tree, edges), points))
    assert_allclose(*both(lambda tree, _: tree.count_neighbors(tree, edges, 2, weights), points))


@pytest.mark.parametrize("weights", [None, (RAMP, None), (None, RAMP), RAMP])
def test_narrow_shells_are_listed_and_wide_ones_counted(weights):
    points = np.random.default_rng(1).random((2000, 3))
    edges = np.append(np.linspace(0.01, 0.1, 40), [1.0, 2.0, np.inf])
    assert 0 < counting._shells_to_list(Index(points), points, edges, False) < len(edges)
    assert_allclose(*both(lambda t, _: t.count_neighbors(t, edges, 2, weights, False), points))


@pytest.mark.parametrize(("p", "boxsize"), SPACES)
@pytest.mark.parametrize("dtype", [np.float64, np.uint8], ids=["distinct", "duplicates"])
def test_wide_weighted_balls_are_cut_up(p, boxsize, dtype, monkeypatch):
    monkeypatch.setattr(counting, "_FEW_PAIRS", 50)
    monkeypatch.setattr(counting, "_WORTH_CUTTING", 3)
    monkeypatch.setattr(counting, "_WEIGHING", 0)
    points, weights = (POINTS * [1, 3, 2]).astype(dtype), (RAMP[:120], RAMP[-300:])
    edges = [0, 0.3, 1.1, 2.5, np.inf]
    assert_allclose(*both(lambda a, b: b.count_neighbors(a, edges, p, weights), points, boxsize))


def test_the_order_of_pairs_is_repeatable():
    tree = KDTree(np.random.default_rng(1).random((20_000, 3)))
    many = tree.query_pairs(0.05, output_type="ndarray")
    tree._index = tree._index.with_options(threads=1)
    assert_array_equal(tree.query_pairs(0.05, output_type="ndarray"), many)


def test_a_join_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="pairs within the radius"):
        KDTree(np.random.default_rng(1).random((400_000, 3))).query_pairs(2)


def test_the_upper_bound_is_strict_and_a_radius_is_not():
    tree = KDTree([[0, 0, 0], [1, 1, 1]])
    reported = tree.query([0, 0, 0], [2])[0][0]
    assert tree.query([0, 0, 0], 2, distance_upper_bound=reported)[1].tolist() == [0, 2]
    assert tree.query_ball_point([0, 0, 0], reported) == [0, 1]


def test_pairs_of_identical_points_count_and_ties_go_by_row():
    tree = KDTree(np.full((4, 2), 0.5))
    assert tree.query_pairs(0) == {(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)}
    assert tree.query([1, 1], 3)[1].tolist() == [0, 1, 2]


def test_the_tree_owns_its_points_and_survives_pickling():
    points = POINTS.copy()
    tree = KDTree(points, boxsize=1)
    before = tree.query_pairs(0.1)
    points[:] = 0
    size = len(pickle.dumps(tree))
    tree.query(tree.data, workers=1)
    assert len(pickle.dumps(tree)) == size
    for survivor in (tree, pickle.loads(pickle.dumps(tree))):
        assert survivor.query_pairs(0.1) == before
        assert_array_equal(survivor.data, POINTS)
        with pytest.raises(ValueError, match="read-only"):
            survivor.data[0] = 0


@pytest.mark.parametrize("boxsize", [None, 1])
@pytest.mark.parametrize("other", [scipy.spatial.KDTree, lambda x: KDTree(x, boxsize=3)])
def test_the_other_tree_is_measured_in_this_trees_box(boxsize, other):
    expected = both(lambda a, b: a.count_neighbors(b, 0.3), boxsize=boxsize)[1]
    assert KDTree(POINTS, boxsize=boxsize).count_neighbors(other(OTHERS), 0.3) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: KDTree([1, 2]), ValueError, "shape"),
        (lambda t: KDTree([[1j]]), TypeError, "complex"),
        (lambda t: KDTree([[np.nan]]), ValueError, "finite"),
        (lambda t: KDTree([[2**60 + 1]]), ValueError, "origin"),
        (lambda t: KDTree(POINTS, 0), ValueError, "leafsize"),
        (lambda t: KDTree(POINTS, boxsize=0.5), ValueError, "box"),
        (lambda t: KDTree(POINTS, boxsize=[1, 1]), ValueError, "boxsize"),
        (lambda t: t.query([0, 0]), ValueError, "3 coordinates"),
        (lambda t: t.query(POINTS, [0, 1]), ValueError, "k must"),
        (lambda t: t.query(POINTS, 2.5), ValueError, "k must"),
        (lambda t: t.query(POINTS, 10**12), MemoryError, "neighbours"),
        (lambda t: t.query(POINTS, p=0.5), ValueError, "p must"),
        (lambda t: t.query(POINTS, workers=0), ValueError, "workers"),
        (lambda t: t.query(POINTS, distance_upper_bound=-1), ValueError, "0 or more"),
        (lambda t: t.query_ball_point(POINTS, [1, 2]), ValueError, "broadcast"),
        (lambda t: t.query_ball_point(POINTS, np.nan), ValueError, "0 or more"),
        (lambda t: t.query_ball_tree(POINTS, 1), TypeError, "KDTree"),
        (lambda t: t.query_ball_tree(KDTree([[1]]), 1), ValueError, "coordinates"),
        (lambda t: t.query_pairs(1, output_type="list"), ValueError, "output_type"),
        (lambda t: t.count_neighbors(t, [2, 1], cumulative=False), ValueError, "decrease"),
        (lambda t: t.count_neighbors(t, [[1]]), ValueError, "1-D"),
        (lambda t: t.count_neighbors(t, 1, weights=np.ones(3)), ValueError, "300 weights"),
        (lambda t: t.count_neighbors(KDTree(OTHERS), 1, 2, np.ones(300)), ValueError, "tuple"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(KDTree(POINTS))
