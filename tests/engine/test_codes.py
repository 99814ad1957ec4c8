"""The scan's first stage must never discard a neighbour, whichever coder it uses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import Index
from nearkin.engine.answers import Neighbours
from nearkin.engine.inputs import NO_FILTER, Queries
from nearkin.engine.metrics import make_metric
from nearkin.engine.scan import coders, screening
from nearkin.engine.scan.scan import Scan
from tests.reference import all_distances, assert_same, nearest


def smooth(random, count, width=96):
    """Rows that vary slowly from axis to axis, so that fewer numbers describe them well."""
    return np.repeat(random.normal(size=(count, width // 16)), 16, 1) + 0.05 * random.normal(
        size=(count, width)
    )


def search(scan, coder, metric, queries, k, limits):
    out = Neighbours.empty(len(queries), k)
    coded = screening.encode(coder, scan.rows, 1)
    left = scan.run(coded, metric, Queries(queries, limits), NO_FILTER, out, 1)
    return (out.distances.reshape(-1, k), out.rows.reshape(-1, k)), left


@pytest.mark.parametrize("p", [1, 2, np.inf])
@settings(max_examples=20)
@given(
    st.integers(0, 2**32),
    st.sampled_from([0, 1e4, 1e9]),
    st.sampled_from([1e-4, 1, 1e6]),
    st.sampled_from([1, 24]),
)
def test_a_point_exactly_at_the_limit_survives(p, seed, offset, outlier, count):
    random = np.random.default_rng(seed)
    points = smooth(random, 400)
    points[:3] *= outlier
    points[3:40] = points[3] + 1e-7 * random.normal(size=(37, 96))
    points += offset
    # Gaps along a main direction lose nothing in the projection: the bound is at its tightest.
    gaps = np.repeat(random.normal(size=(count, 6)), 16, 1) * 10.0 ** random.integers(
        -6, 1, (count, 1)
    )
    queries = points[random.integers(0, 60, count)] + gaps
    metric, scan = make_metric(p, 96), Scan(points, points.dtype, 1)
    expected = nearest(all_distances(points, queries, p), 3)
    grid = coders.grid_coder(metric, points[40:])
    every = [grid, *coders.reducing_coders(grid, points[40:])]
    assert len(every) > 1
    for coder in every:
        found, left = search(scan, coder, metric, queries, 3, expected[0][:, -1].copy())
        assert_same(found, expected)
        assert left < count * 400 or outlier > 1 or count == 1


def test_a_large_job_gets_short_codes_and_the_same_answer(monkeypatch):
    monkeypatch.setattr(screening, "REDUCING_PAYS", 1e6)
    random = np.random.default_rng(0)
    points, queries = smooth(random, 5000), smooth(random, 600)
    index = Index(points, algorithm="brute")
    found = index.query(queries, 5)
    assert index.nbytes < points.nbytes + 5000 * (32 + 16)
    assert_same([each[::20] for each in found], nearest(all_distances(points, queries[::20]), 5))


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_more_axes_than_an_int32_sum_can_hold(dtype):
    random = np.random.default_rng(0)
    points = (random.integers(0, 2, (70, 1)) * np.full(40_000, 255)).astype(dtype)
    points[:, :5] = random.integers(0, 256, (70, 5)) + (dtype != np.uint8) * 0.5
    found = Index(points, algorithm="brute").query(np.tile(points[:2], (220, 1)), 60)
    assert_same([each[:2] for each in found], nearest(all_distances(points, points[:2]), 60))


def test_summing_ends_when_two_axes_cancel():
    for seed in range(20):
        random = np.random.default_rng(seed)
        half, share = random.random((1500, 49)), random.random((1500, 1)) / 2
        points = np.c_[half, half + 0.05 * random.random(half.shape), share, 1 - share]
        points[:, -1] += 1e-5 * random.random(1500)
        grid = coders.grid_coder(make_metric(1, 100), points)
        assert [coder.width for coder in coders.reducing_coders(grid, points)] == [25, 13]
