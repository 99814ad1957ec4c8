"""What an index accepts and refuses, and the metrics on the sphere."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from nearkin import Index
from nearkin.space import EARTH_RADIUS_KM
from tests.reference import MISSING, all_distances, assert_same, nearest

SIX = np.array([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])


def test_the_six_points():
    distances, indices = Index(SIX).query([[2.1, 3.1], [3, 4.5]])
    assert indices.tolist() == [[0], [0]]
    assert (round(distances[0, 0], 4), distances[1, 0]) == (0.1414, 1.8027756377319946)
    assert (distances.dtype, indices.dtype) == (np.float64, np.int64)


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", "u8", "f2", ">f4", "g", "O"])
def test_any_real_type_and_layout(dtype, algorithm):
    values = np.random.default_rng(0).integers(0, 100, (90, 8)).astype(dtype)[::-2, ::2]
    values.flags.writeable = False
    expected = nearest(all_distances(values, values), 3)
    assert_same(Index(values, algorithm=algorithm).query(values, 3), expected)


def test_large_integers_that_float64_holds_are_accepted():
    assert Index([[2**60], [2**60 + 256]]).query([[2**60]], 2)[0].tolist() == [[0, 256]]


def test_a_distance_beyond_float64_is_infinite_but_keeps_its_row():
    distances, indices = Index([[1.7e308], [1.6e308], [-1.7e308]]).query([[-1.7e308]], 3)
    assert (distances.tolist(), indices.tolist()) == ([[0, np.inf, np.inf]], [[2, 0, 1]])


def test_an_empty_slot_cannot_be_used_as_a_row():
    distances, indices = Index(SIX).query([2, 3], 2, max_distance=1)
    assert (distances.tolist(), indices.tolist()) == ([[0, np.inf]], [[0, MISSING]])
    with pytest.raises(IndexError):
        SIX[indices]


def test_the_index_owns_its_data():
    points, weights = np.random.default_rng(0).random((50, 40)), np.ones(40)
    query, index = points[:1].copy(), Index(points, feature_weights=weights)
    before = index.query(query, 3)
    points[:], weights[:] = 0, 5
    assert_same(index.query(query, 3), before)


def test_no_queries_and_no_points():
    assert [each.shape for each in Index(SIX).within(np.empty((0, 2)), 1)] == [(0,), (0,), (1,)]
    assert Index(np.empty((0, 2))).count_within(SIX, 1).tolist() == [0] * 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index([[1, 2], [3, np.nan]]), "finite.*row 1, column 1 is NaN"),
        (lambda: Index(SIX).query([[0, 0], [-np.inf, 0]]), "queries.*row 1, column 0 is -inf"),
        (lambda: Index(SIX).query([[1, 2**53 + 1]]), "row 0, column 1.*origin"),
        (lambda: Index([[2**63 - 1]]), "origin"),
        (lambda: Index([[2**70]]), "real numbers"),
        (lambda: Index([[0.5, 2**53 + 1]]), "row 0, column 1.*origin"),
        (lambda: Index(pd.DataFrame({"x": [0.5], "ns": [2**60 + 1]})), "column 1.*origin"),
        (lambda: Index(pl.DataFrame({"x": [0.5], "ns": [2**60 + 1]})), "column 1.*origin"),
        (lambda: Index(SIX).query([2**53 + 1, 0.5]), "row 0, column 0.*origin"),
        (lambda: Index([1, 2, 3]), "a row for each point"),
        (lambda: Index([[1, 2], [3]]), "rows of one length"),
        (lambda: Index([["1"]]), "real numbers"),
        (lambda: Index([[1j]]), "real numbers"),
        (lambda: Index(sparse.eye(2)), "dense"),
        (lambda: Index(np.ma.masked_equal(SIX, 2)), "masked"),
        (lambda: Index(SIX, "taxi"), "metric must be one of"),
        (lambda: Index(SIX, p=3), "needs metric='minkowski'"),
        (lambda: Index(SIX, "minkowski", p=0.5), "p must be"),
        (lambda: Index(SIX, "minkowski", p=np.nan), "p must be"),
        (lambda: Index(SIX, feature_weights=[1, 2, 3]), "feature_weights"),
        (lambda: Index(SIX, feature_weights=[1, -1]), "feature_weights"),
        (lambda: Index(SIX, feature_weights=[0, 0]), "feature_weights"),
        (lambda: Index(SIX, algorithm="ball_tree"), "algorithm"),
        (lambda: Index(SIX, threads=0), "threads"),
        (lambda: Index(SIX, boxsize=9), "row 2, column 0.*outside"),
        (lambda: Index(SIX).query([[1, 2, 3]]), "2 columns"),
        (lambda: Index(SIX).query(SIX, 0), "k must be"),
        (lambda: Index(SIX).query(SIX, 2.0), "k must be"),
        (lambda: Index(SIX).query(SIX, 7), "k is 7.*only 6"),
        (lambda: Index(SIX).query(None, 6), "k is 6.*only 5"),
        (lambda: Index(SIX).query(SIX, max_distance=np.nan), "max_distance"),
        (lambda: Index(SIX).query(SIX, where=[0, 1, 2, 3, 4, 5]), "where must be 6 booleans"),
        (lambda: Index(SIX).query(SIX, different=([0] * 6, [0])), "each of the 6 queries"),
        (lambda: Index(SIX).within(SIX, -1), "radius"),
        (lambda: Index(SIX).count_within(SIX, [1, 2]), "radius"),
        (lambda: Index([[1, 1], [0, 0]], "cosine"), "points: row 1 is all zeros"),
        (lambda: Index(SIX, "haversine").query([[0, 0], [91, 0]]), "queries: row 1.*latitude"),
        (lambda: Index([[1, 2, 3]], "haversine"), "two columns"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_answer_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr("nearkin.limits.memory_limit", lambda: 1e9)
    index = Index(np.random.default_rng(0).random((30_000, 1)))
    with pytest.raises(MemoryError, match="9,000 neighbours for each of 30,000 queries"):
        index.query(None, 9000)
    with pytest.raises(MemoryError, match="neighbours within the radius"):
        index.within(None, 1)


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize("weighted", [False, True])
def test_cosine(algorithm, weighted):
    random = np.random.default_rng(0)
    points, queries = random.normal(size=(800, 21)), random.normal(size=(50, 21))
    weights = random.random(21) if weighted else None
    scaled = points * 2.0 ** random.integers(-1000, 1000, (800, 1))
    index = Index(scaled, "cosine", feature_weights=weights, algorithm=algorithm)
    found = index.query(queries, 5)
    assert_same(found, nearest(cdist(queries, points, "cosine", w=weights), 5), 1e-13)
    assert_array_equal(index.within(queries, found[0][:, -1])[1], found[1].ravel())
    assert not index.query(points)[0].any()
    assert index.query(-points[:9], 800)[0].max() <= 2


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_cosine_distances_that_underflow_are_within_zero(algorithm):
    points = np.c_[np.ones(2000), np.random.default_rng(0).random((2000, 3)) * 1e-170]
    assert set(Index(points, "cosine", algorithm=algorithm).count_within(points[:64], 0)) == {2000}


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_haversine(algorithm):
    places = np.random.default_rng(0).uniform([-90, -400], [90, 400], (900, 2))
    table = haversine_distances(np.radians(places[:40]), np.radians(places)) * EARTH_RADIUS_KM
    index = Index(places, "haversine", algorithm=algorithm)
    for k in 4, 900:
        found, expected = index.query(places[:40], k), nearest(table, k)
        assert_allclose(found[0], expected[0], rtol=0, atol=1e-7)
        assert_array_equal(found[1], expected[1])
        assert_array_equal(index.count_within(places[:40], found[0][:, -1]), [k] * 40)


def test_one_place_under_several_names_is_at_distance_zero():
    index = Index([[90, 0], [10, 180], [-5, 20]], "haversine")
    assert not index.query([[90, 77], [10, -180], [-5, 380], [-5, -700]])[0].any()


def test_an_index_loads_no_heavy_library():
    code = "import sys, nearkin; nearkin.Index([[0.0]]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numba" in loaded
    assert not {"sklearn", "polars", "matplotlib"} & set(loaded)
