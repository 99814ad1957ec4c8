import numpy as np
import pytest

from nearkin import Index
from nearkin.engine.groups import group_rows
from nearkin.engine.merge import merge_nearest
from tests.reference import all_distances, assert_same, nearest


def surface(random, count, width):
    return np.sin(random.random((count, 3)) @ np.random.default_rng(0).normal(size=(3, width)))


@pytest.mark.parametrize(
    ("make", "width", "count", "algorithm"),
    [
        (lambda random, *shape: random.normal(size=shape), 15, 3000, "brute"),
        (lambda random, *shape: random.normal(size=shape), 100, 3000, "brute"),
        (surface, 20, 3000, "kd_tree"),
        (surface, 100, 3000, "kd_tree"),
        (surface, 20, 1, "brute"),
    ],
)
def test_auto_decides_from_the_data_and_the_batch(make, width, count, algorithm):
    random = np.random.default_rng(1)
    points, queries = make(random, 50_000, width), make(random, count, width)
    index = Index(points)
    found = index.query(queries, 5)
    assert index.plan.algorithm == algorithm
    assert_same([each[:2] for each in found], nearest(all_distances(points, queries[:2]), 5))


def test_auto_leaves_a_tree_that_does_not_prune():
    random = np.random.default_rng(2)
    points, queries = random.normal(size=(2000, 16)), random.normal(size=(3000, 16))
    index = Index(points)
    assert index.plan.algorithm == "kd_tree"
    found = index.query(queries, 4)
    assert index.plan.algorithm == "brute"
    assert_same([each[:9] for each in found], nearest(all_distances(points, queries[:9]), 4))


@pytest.mark.parametrize("width", [3, 50])
def test_duplicates_are_stored_once(width):
    points = np.random.default_rng(3).choice([0.0, -0.0], (100_000, width))
    points[::2] += 0.5
    index = Index(points)
    assert index.nbytes < 10 * len(points)
    assert index.query(None, 2)[1][[0, 1, 2, -1]].tolist() == [[2, 4], [3, 5], [0, 4], [1, 3]]


def test_groups_are_numbered_by_first_row():
    groups = group_rows(np.array([[5, 1], [2, 2], [5, 1], [1, 5], [2, 2]]))
    assert groups.of_row.tolist() == [0, 1, 0, 2, 1]
    assert (groups.members.tolist(), groups.first.tolist()) == ([0, 2, 1, 4, 3], [0, 1, 3])


def test_merging_equals_searching_everything():
    table = np.random.default_rng(4).integers(0, 5, (20, 30)).astype(float)
    parts = [nearest(table, 12, np.arange(30) % 3 == part) for part in range(3)]
    assert_same(merge_nearest(parts, 12), nearest(table, 12))


def test_a_trial_that_ends_at_the_root():
    points = np.random.default_rng(5).random((20_000, 8))
    assert set(Index(points).count_within(points[:5000], 10)) == {20_000}
    assert np.isinf(Index(points).query(points[:5000] + 5, max_distance=0.1)[0]).all()
