import json
from fractions import Fraction
from math import inf
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin
from nearkin.textbook import Cross, KDTree, Keep, Measure, Prune

SIX = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
seeded = settings(max_examples=150, derandomize=True, deadline=None)
halves = st.integers(-6, 6).map(lambda number: number / 2)
tenths = st.integers(-9, 9).map(lambda number: number / 10)
any_floats = st.floats(-1e300, 1e300)


@st.composite
def searches(draw, *kinds):
    point = st.tuples(*[draw(st.sampled_from(kinds))] * draw(st.integers(1, 4)))
    points = draw(st.lists(point, min_size=1, max_size=30))
    axis = draw(st.sampled_from(["cycle", "variance"]))
    return points, draw(point), draw(st.integers(1, len(points))), axis


def decisions(found):
    turns = [step for step in found.steps if isinstance(step, Cross | Prune)]
    return [(step.kind, "xy"[step.node.axis], step.node.split) for step in turns]


def test_a_search_that_prunes_twice():
    found = KDTree(SIX).query((2.1, 3.1))
    assert found.path == [(7, 2), (5, 4), (2, 3)]
    assert decisions(found) == [("prune", "y", 4), ("prune", "x", 7)]
    assert (found.points, round(found.distances[0], 3), found.measured) == ([(2, 3)], 0.141, 3)
    assert [step.kind for step in found.steps] == [
        "descend", "descend", "descend", "measure", "keep",
        "backtrack", "measure", "prune", "backtrack", "measure", "prune",
    ]  # fmt: skip


def test_a_search_that_crosses():
    found = KDTree(SIX).query((3, 4.5))
    assert found.path == [(7, 2), (5, 4), (4, 7)]
    assert decisions(found) == [("cross", "y", 4), ("prune", "x", 7)]
    assert (found.points, round(found.distances[0], 3)) == ([(2, 3)], 1.803)


def test_the_tutorial_shows_what_is_printed():
    tutorial = Path(__file__).parents[2] / "docs" / "tutorial.md"
    assert str(KDTree(SIX).query((3, 4.5))) in tutorial.read_text("utf-8")


def test_the_nearest_point_can_be_the_root():
    found = KDTree(SIX).query((6, 1))
    assert (found.path[-1], found.points) == ((2, 3), [(7, 2)])


def test_the_near_child_can_be_missing():
    found = KDTree(SIX).query((9, 7))
    assert (found.path, found.points, found.distances) == ([(7, 2), (9, 6)], [(9, 6)], [1])
    assert "That side is empty" in found.sentences()[1]
    assert decisions(found)[0] == ("cross", "y", 6)  # the gap equals the radius


def test_a_query_on_a_split_goes_right():
    assert KDTree(SIX).query((7, 6)).path == [(7, 2), (9, 6)]


@pytest.mark.parametrize("p", [1, 2, 3, 4, 50, 1e6, inf])
def test_the_nearer_point_depends_on_p(p):
    nearest = (5, 1) if p < 3 else (4, 4)
    assert KDTree([(5, 1), (4, 4)], p=p).query((1, 1)).points == [nearest]


def test_the_best_k_of_a_one_nearest_search_are_not_the_k_nearest():
    tree, query = KDTree(SIX), (2.1, 3.1)
    seen = [step for step in tree.query(query).steps if isinstance(step, Measure)]
    mistaken = [step.node.point for step in sorted(seen, key=lambda step: step.distance)]
    assert mistaken == [(2, 3), (5, 4), (7, 2)]
    assert tree.query(query, k=3).points == [(2, 3), (5, 4), (4, 7)]


def test_a_tie_behind_a_split_survives_a_root_that_rounds_down():
    assert 64 ** (1 / 3) < 4
    assert KDTree([[4], [4], [-4]], p=3).query(0).indices == [0]
    assert KDTree([[-4], [-4], [4]], p=3).query(0).indices == [0]


@seeded
@given(searches(halves), st.sampled_from([1, 2, 3, inf]))
def test_agrees_with_exact_arithmetic(search, p):
    points, query, k, axis = search

    def power(point):
        gaps = [abs(Fraction(a) - Fraction(b)) for a, b in zip(point, query, strict=True)]
        return max(gaps) if p == inf else sum(gap**p for gap in gaps)

    rows = sorted(range(len(points)), key=lambda row: power(points[row]))[:k]
    found = KDTree(points, axis, p=p).query(query, k)
    assert found.indices == rows
    root = 1 if p == inf else 1 / p
    assert found.distances == pytest.approx([power(points[row]) ** root for row in rows])


@seeded
@given(searches(halves, tenths, any_floats), st.sampled_from([1, 1.5, 2, 3, inf]))
def test_equals_index(search, p):
    points, query, k, axis = search
    points = [*points, (0.1,) * len(query)]  # keeps Index to its float64 kernels
    found = KDTree(points, axis, p=p).query(query, k)
    index = nearkin.Index(np.array(points), "minkowski", p=p, algorithm="kd_tree")
    distances, indices = index.query(query, k)
    assert found.indices == indices[0].tolist()
    assert found.distances == distances[0].tolist()


@seeded
@given(searches(halves, tenths, any_floats), st.sampled_from([1, 1.5, 2, 3, 7, inf]))
def test_the_steps_account_for_every_point(search, p):
    points, query, k, axis = search
    tree = KDTree(points, axis, p=p)
    found = tree.query(query, k)
    seen, kept, rows = [], set(), []
    for step in found.steps:
        if isinstance(step, Measure):
            seen.append(step.distance)
            rows.append(step.node.index)
        elif isinstance(step, Keep):
            kept = (kept | {step.node}) - {step.dropped}
        elif isinstance(step, Cross | Prune):
            assert step.radius == (sorted(seen)[k - 1] if len(seen) >= k else inf)
            assert isinstance(step, Cross) == (step.gap <= step.radius)
            if isinstance(step, Prune):
                rows += [node.index for node in step.child.walk()]
    assert sorted(rows) == list(range(len(points)))
    assert kept == set(found.nodes)
    assert found.indices == tree.query(query, len(points)).indices[:k]
    assert len(found.sentences()) == len(found.steps)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_powers_neither_overflow_nor_vanish(scale):
    found = KDTree([(3 * scale, 4 * scale)]).query((0, 0))
    assert found.distances[0] / scale == pytest.approx(5)


def test_sentences_keep_the_digits_that_decided():
    found = KDTree([(-5,), (0.00001,), (9,)]).query((-2.5,))
    assert "it is 2.50001 away, outside the radius of 2.5." in str(found)
    assert "the gap of 2.50001 is more than the radius of 2.5." in str(found)
    assert "x = 0.3 is less than 0.30000000000000004" in str(KDTree([[0], [0.1 + 0.2]]).query(0.3))
