import json
from fractions import Fraction
from statistics import pvariance

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.textbook import KDTree

SIX = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
grids = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.tuples(*[st.integers(-3, 3)] * width), min_size=1, max_size=30)
)
seeded = settings(max_examples=100, derandomize=True, deadline=None)


def shape(node):
    return node and (node.point, shape(node.left), shape(node.right))


def below(node):
    return [other.point for other in node.walk()] if node else []


def test_the_six_point_tree_is_the_one_in_the_book():
    tree = KDTree(SIX)
    assert shape(tree.root) == (
        (7, 2),
        ((5, 4), ((2, 3), None, None), ((4, 7), None, None)),
        ((9, 6), ((8, 1), None, None), None),
    )
    assert [(node.axis, node.depth) for node in tree] == [
        (0, 0), (1, 1), (0, 2), (0, 2), (1, 1), (0, 2),
    ]  # fmt: skip


def test_the_variance_rule_builds_another_tree():
    tall = [(1, 10), (2, 50), (3, 0), (4, 30), (5, 20)]
    by_cycle, by_variance = KDTree(tall).root, KDTree(tall, axis="variance").root
    assert (by_cycle.point, by_cycle.axis) == ((3, 0), 0)
    assert (by_variance.point, by_variance.axis) == ((5, 20), 1)


@seeded
@given(grids, st.sampled_from([0, 10**15]))
def test_the_variance_rule_takes_the_first_axis_of_greatest_variance(points, origin):
    for node in KDTree(np.array(points) + origin, axis="variance"):
        variances = [pvariance(map(Fraction, axis)) for axis in zip(*below(node), strict=True)]
        assert node.axis == variances.index(max(variances))


@seeded
@given(grids, st.sampled_from(["cycle", "variance"]))
def test_every_node_splits_at_the_upper_median(points, axis):
    tree = KDTree(points, axis)
    assert {node.index: node.point for node in tree} == dict(enumerate(points))
    assert tree.height == 1 + max(node.depth for node in tree)
    for node in tree:
        assert len(below(node.left)) == len(below(node)) // 2
        assert all(point[node.axis] <= node.split for point in below(node.left))
        assert all(point[node.axis] >= node.split for point in below(node.right))


@seeded
@given(grids)
def test_find_sees_every_point_and_no_other(points):
    tree = KDTree(points[::2])
    for point in points:
        node = tree.find(point)
        assert (node.point if node else None) == (point if point in points[::2] else None)


def test_many_duplicates_make_a_shallow_tree():
    assert max(node.depth for node in KDTree([(1, 1)] * 5000)) == 12


def test_to_dict_survives_json():
    root = json.loads(json.dumps(KDTree(SIX).to_dict()))
    assert root["right"]["right"] is None
    assert root["right"]["left"] == {
        "point": [8, 1], "index": 4, "axis": 0, "depth": 2, "left": None, "right": None,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([], {}, "shape"),
        ([1, 2], {}, "shape"),
        ([(1, 2), (3,)], {}, "rows of one length"),
        ([(1, 2), (3, float("nan"))], {}, "row 1, column 1 is NaN"),
        ([(float("inf"),)], {}, "is inf"),
        ([(10**400,)], {}, "real numbers"),
        ([("1", "2")], {}, "real numbers"),
        ([(1, None)], {}, "real numbers"),
        ([(1j,)], {}, "real numbers"),
        ([(2**53 + 1,)], {}, "Subtract an origin"),
        (np.broadcast_to(0, (10**9, 2)), {}, "at most 2,000,000 coordinates"),
        (SIX, {"axis": "random"}, "'cycle' or 'variance'"),
        (SIX, {"metric": "cosine"}, "metric must be"),
        (SIX, {"p": 0.5}, "at least 1"),
        (SIX, {"p": float("nan")}, "at least 1"),
        (SIX, {"metric": "manhattan", "p": 3}, "use minkowski"),
        (SIX, {"names": ["a"]}, "each of the 2 axes"),
    ],
)
def test_a_bad_tree_is_refused(points, options, message):
    with pytest.raises(ValueError, match=message):
        KDTree(points, **options)


@pytest.mark.parametrize(
    ("point", "k", "message"),
    [
        ((1, 2, 3), 1, "2, not 3"),
        ([(1, 2), (3, 4)], 1, "one point"),
        ((1, float("nan")), 1, "NaN"),
        ((1, 2), 7, "from 1 to 6"),
        *(((1, 2), k, "whole number") for k in (0, 1.5, True)),
    ],
)
def test_a_bad_query_is_refused(point, k, message):
    with pytest.raises(ValueError, match=message):
        KDTree(SIX).query(point, k)
