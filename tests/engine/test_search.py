"""Every kind of search, on awkward points, against the plain reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin import Index
from tests.reference import all_distances, assert_same, nearest, within

ALGORITHMS = ["kd_tree", "brute"]
SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "grid": lambda random, size: random.integers(0, 4, size) / 2,
    "crowds": lambda random, size: random.normal(size=(6, size[1]))[random.integers(0, 6, size[0])],
    "flat axes": lambda random, size: random.normal(size=size) * (random.random(size[1]) < 0.5),
    "offset": lambda random, size: random.normal(size=size) + 3e5,
    "outliers": lambda random, size: (
        random.normal(size=size) * np.where(random.random((size[0], 1)) < 0.02, 1e7, 1)
    ),
    "near ties": lambda random, size: (
        random.integers(0, 2, size) + random.integers(0, 4, size) * 2.0**-22
    ),
    "heavy tails": lambda random, size: random.standard_cauchy(size) ** 3,
}


@st.composite
def problems(draw, widths=(1, 4, 5, 9, 33, 70), shapes=tuple(SHAPES)):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, count = (
        draw(st.sampled_from([1, 2, 63, 65, 300, 1500])),
        draw(st.sampled_from([1, 3, 40])),
    )
    rows = SHAPES[draw(st.sampled_from(shapes))](
        random, (size + count, draw(st.sampled_from(widths)))
    )
    k = min(size, draw(st.sampled_from([1, 2, 10, 12, 13, 32, 50, 200, 1500])))
    return rows[:size], rows[size - count // 2 :][:count], k, random


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("p", "dtype"), [(2, np.float64), (2, np.float32), (1, np.float64), (np.inf, np.float64)]
)
@settings(max_examples=120)
@given(problems())
def test_nearest(algorithm, p, dtype, problem):
    points, queries, k, _ = problem
    points = points.astype(dtype)
    index = Index(points, "minkowski", p=p, algorithm=algorithm)
    assert_same(index.query(queries, k), nearest(all_distances(points, queries, p), k))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(problems(widths=(2, 3)))
def test_nearest_in_the_plane_and_in_space(dtype, problem):
    points, queries, k, _ = problem
    points = points.astype(dtype)
    assert_same(Index(points).query(queries, k), nearest(all_distances(points, queries), k))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(
    problems(shapes=("normal", "crowds", "outliers", "offset")), st.sampled_from([1.5, 2.5, 3, 4])
)
def test_minkowski(algorithm, problem, p):
    points, queries, k, _ = problem
    found = Index(points, "minkowski", p=p, algorithm=algorithm).query(queries, k)
    table = all_distances(points, queries, p)
    assert_same(found[:1], nearest(table, k)[:1], 1e-13)
    assert_same(found[:1], [np.take_along_axis(table, found[1], 1)], 1e-13)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(problems(), st.sampled_from([1e-300, 1e-170, 1e170, 1e280]))
def test_magnitudes_whose_squares_do_not_fit(algorithm, problem, scale):
    points, queries, k, _ = problem
    points, queries = points * scale, queries * scale
    expected = nearest(all_distances(points, queries), k)
    assert_same(Index(points, algorithm=algorithm).query(queries, k), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(problems())
def test_weights(algorithm, problem):
    points, queries, k, random = problem
    weights = random.choice([0, 1e-9, 0.5, 1, 3, 1e9], points.shape[1])
    weights[0] = 2
    index = Index(points, feature_weights=weights, algorithm=algorithm)
    assert_same(index.query(queries, k), nearest(all_distances(points, queries, 2, weights), k))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("weight", [1e-80, 1e80])
def test_weights_beyond_float32_on_bytes(algorithm, weight):
    points, weights = np.random.default_rng(0).integers(0, 4, (50, 9), np.uint8), np.ones(9)
    weights[0] = weight
    found = Index(points, feature_weights=weights, algorithm=algorithm).query(points, 4)
    assert_same(found, nearest(all_distances(points, points, 2, weights), 4))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(problems())
def test_radius_and_max_distance(algorithm, problem):
    points, queries, k, random = problem
    table, index = all_distances(points, queries), Index(points, algorithm=algorithm)
    radius = table[np.arange(len(queries)), random.integers(0, len(points), len(queries))]
    radius *= random.choice([0, 1, 1, 1, 1 - 2.0**-53, 9], len(queries))
    inside = table <= radius[:, None]
    assert_same(index.within(queries, radius), within(table, inside))
    assert_array_equal(index.count_within(queries, radius), inside.sum(axis=1))
    assert_same(index.query(queries, k, max_distance=radius), nearest(table, k, inside))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=50)
@given(problems(widths=(1, 4, 9)))
def test_stored_points_leave_only_themselves_out(algorithm, problem):
    points, _, k, _ = problem
    points = np.vstack([points, points[:1]])
    table, others = all_distances(points, points), ~np.eye(len(points), dtype=bool)
    index, radius = Index(points, algorithm=algorithm), np.quantile(table[0], 0.05)
    assert_same(index.query(None, k), nearest(table, k, others))
    assert_same(index.within(None, radius), within(table, others & (table <= radius)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=150)
@given(problems(), st.sampled_from([None, 0, 0.01, 0.5, 0.95]), st.sampled_from([0, 1, 2, 50]))
def test_masks_and_labels(algorithm, problem, share, kinds):
    points, queries, k, random = problem
    kept = None if share is None else random.random(len(points)) < share
    allowed, labels = True if kept is None else kept, None
    if kinds:
        ranks = np.argsort(np.argsort(points[:, 0]))  # labels cover regions, as countries do
        labels = ranks * kinds // len(points), random.integers(0, kinds, len(queries))
        allowed = allowed & (labels[0] != labels[1][:, None])
    found = Index(points, algorithm=algorithm).query(queries, k, where=kept, different=labels)
    assert_same(found, nearest(all_distances(points, queries), k, allowed))


@given(problems(widths=(1, 4), shapes=("normal", "grid", "crowds")))
def test_periodic_box(problem):
    points, queries, k, _ = problem
    box = np.array([1.5, np.inf, 1, 2])[: points.shape[1]]
    points, queries = (np.abs(each) % box for each in (points, queries))
    table, index = all_distances(points, queries, box=box), Index(points, boxsize=box)
    assert_same(index.query(queries, k), nearest(table, k))
    assert_same(index.within(queries, 0.5), within(table, table <= 0.5))


@pytest.mark.parametrize("p", [1, 2, np.inf])
@settings(max_examples=60)
@given(
    problems(shapes=("normal",)),
    st.sampled_from([(np.uint8, 0), (np.int8, -128), (np.float32, 0), (np.int64, 10**12)]),
    st.sampled_from([2, 16, 128, 256]),
    st.booleans(),
)
def test_bytes_in_any_type_answer_any_query(p, problem, storage, levels, odd_queries):
    points, queries, k, random = problem
    dtype, origin = storage
    points = (random.integers(0, levels, points.shape) + origin).astype(dtype)
    queries = random.integers(0, 256, queries.shape) + float(origin)
    if odd_queries and p == 2:
        queries += random.choice([0, 0.5, -300, 300.1], queries.shape)
    index = Index(points, "minkowski", p=p, algorithm="brute")
    assert_same(index.query(queries, k), nearest(all_distances(points, queries, p), k))
    assert index.nbytes < (len(points) + 3) * (points.shape[1] + 24) + 128


@pytest.mark.parametrize("width", [3, 12])
def test_one_answer_whatever_the_threads_and_batches(width):
    random = np.random.default_rng(0)
    points, queries = (random.integers(0, 40, (size, width)) / 4 for size in (150_000, 3000))
    whole = Index(points, threads=1, algorithm="kd_tree").query(queries, 7)
    assert_same([each[:5] for each in whole], nearest(all_distances(points, queries[:5]), 7))
    for algorithm in "auto", "brute":
        index = Index(points, threads=5, algorithm=algorithm)
        pieces = [index.query(piece, 7) for piece in np.split(queries, [1, 4, 20, 700])]
        assert_same([np.vstack(each) for each in zip(*pieces, strict=True)], whole)


def test_many_small_batches(monkeypatch):
    monkeypatch.setattr("nearkin.index._BATCH_BYTES", 1000)
    random = np.random.default_rng(1)
    points, radius, labels = random.integers(0, 2, (400, 2)), random.random(400), np.arange(400) % 3
    index, table, others = (
        Index(points * 1.0),
        all_distances(points, points),
        ~np.eye(400, dtype=bool),
    )
    assert_same(index.within(None, radius), within(table, others & (table <= radius[:, None])))
    found = index.query(None, 90, max_distance=radius, different=(labels, labels))
    assert_same(found, nearest(table, 90, (labels != labels[:, None]) & (table <= radius[:, None])))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([1, 7, 400]), st.booleans())
def test_filters_on_crowds_among_single_rows(algorithm, seed, k, shared_labels):
    random = np.random.default_rng(seed)
    points = random.integers(0, 12, (1500, 4)) * 1.0  # distinct places tie too
    crowded = random.random(1500) < 0.6
    points[crowded] = points[random.integers(0, 3, crowded.sum())]
    index, queries = Index(points, algorithm=algorithm), points[:12] + random.choice([0, 0.5], 4)
    table, alive = all_distances(points, queries), np.ones(1500, bool)
    labels = points[:, 0].astype(int) % 3 if shared_labels else random.integers(0, 3, 1500)
    for gone in np.arange(0), np.arange(40), 40 + np.flatnonzero(random.random(1460) < 0.1):
        index.remove(gone)
        alive[gone] = False
        kept, inside = random.random(1500) < 0.7, alive & (table <= 3)
        assert_same(index.query(queries, k), nearest(table, k, alive))
        assert_same(index.query(queries, k, where=kept), nearest(table, k, alive & kept))
        assert_same(
            index.query(queries, k, different=(labels, labels[:12])),
            nearest(table, k, alive & (labels != labels[:12, None])),
        )
        assert_same(index.within(queries, 3), within(table, inside))
        assert_array_equal(index.count_within(queries, 3), inside.sum(axis=1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_few_radii_far_larger_than_the_rest(algorithm):
    points = np.random.default_rng(0).random((9000, 4))
    radius = np.where(np.arange(300) % 140 == 5, 9, 0.05)
    table = all_distances(points, points[:300])
    found = Index(points, algorithm=algorithm, threads=1).within(points[:300], radius)
    assert_same(found, within(table, table <= radius[:, None]))
