from math import inf

import numpy as np
import pytest
from matplotlib.colors import same_color

from nearkin import plot
from nearkin.plot.story import Stage
from nearkin.plot.style import PALE
from nearkin.textbook import KDTree

SIX = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
rng = np.random.default_rng(0)
AWKWARD = {
    "six": KDTree(SIX).query((3, 4.5)),
    "one point": KDTree([(1, 1)]).query((1, 1)),
    "duplicates": KDTree([(1, 1)] * 6 + [(2, 2)] * 3).query((1, 1), 2),
    "crowded labels": KDTree(rng.integers(100, size=(20, 2))).query((40, 50), 3),
    "far from the origin": KDTree(rng.random((12, 2)) + 1e9).query((1e9, 1e9)),
    "tiny": KDTree(rng.random((5, 2)) * -1e-9).query((0, 0)),
    "many": KDTree(rng.normal(size=(3000, 2)) * 1e4).query((0, 0), 5),
    "long names": KDTree(SIX, names=["$a_$ <b>" * 9, "W" * 80]).query((6, 1)),
    "one dimension": KDTree([[number] for number in range(9)]).query(3.2),
    "thirty dimensions": KDTree(rng.random((40, 30))).query(rng.random(30), 4),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_no_text_overlaps_or_is_clipped(name, assert_legible):
    assert_legible(plot.overview(AWKWARD[name]))
    assert_legible(plot.overview(AWKWARD[name].tree))


def test_each_split_spans_its_own_cell(ax):
    plot.partition(KDTree(SIX), ax=ax)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert [line.tolist() for line in ax.collections[0].get_segments()] == [
        [[7, bottom], [7, top]],
        [[left, 4], [7, 4]],
        [[7, 6], [right, 6]],
    ]


@pytest.mark.parametrize("name", ["six", "crowded labels", "many"])
def test_the_pruned_cells_cover_just_the_points_not_measured(name, ax):
    found = AWKWARD[name]
    plot.search(found, ax=ax)
    pruned = [path.get_extents() for path in ax.collections[1].get_paths()]
    measured = {step.node for step in found.steps if step.kind == "measure"}
    in_view = [node for node in found.tree if ax.viewLim.contains(*node.point)]
    assert set(found.nodes) <= set(in_view)
    for node in in_view:
        if node in measured:
            assert not any(cell.fully_contains(*node.point) for cell in pruned)
        else:
            assert any(cell.contains(*node.point) for cell in pruned)


@pytest.mark.parametrize(("p", "area"), [(1, 2), (2, np.pi), (inf, 4), (1e6, 4)])
def test_the_ball_has_the_shape_of_the_metric(p, area, ax):
    plot.search(KDTree([(4, 1)], p=p).query((1, 1)), ax=ax)
    x, y = (ax.patches[0].get_xy() - 1).T
    assert (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 == pytest.approx(area * 3**2, rel=1e-3)


def test_a_step_shows_the_radius_of_that_moment(ax):
    plot.search(AWKWARD["six"], step=5, ax=ax)
    assert ax.patches[0].get_xy()[0] == pytest.approx((3 + np.hypot(1, 2.5), 4.5))
    with pytest.raises(ValueError, match="from 0 to 15"):
        plot.search(AWKWARD["six"], step=16, ax=ax)


def test_the_diagram_greys_a_pruned_subtree(ax):
    plot.tree_diagram(AWKWARD["six"], ax=ax)
    grey = [text for text in ax.texts if same_color(text.get_bbox_patch().get_facecolor(), PALE)]
    assert [text.get_text() for text in grey] == ["(9, 6)\ny = 6", "(8, 1)"]
    assert grey[1].get_position()[0] < grey[0].get_position()[0]


def test_a_frame_leaves_nothing_behind():
    stage = Stage(AWKWARD["six"])
    for step in (0, 9, 15, None):
        stage.show(step)
    assert len(stage.figure.findobj()) == len(plot.overview(AWKWARD["six"]).findobj())


def test_what_cannot_be_drawn_is_refused(ax):
    with pytest.raises(ValueError, match="this one has 3"):
        plot.partition(KDTree([(1, 2, 3)]), ax=ax)
    with pytest.raises(ValueError, match="cannot be drawn"):
        plot.search(KDTree([(1e308, 0)]).query((-1e308, 0)), ax=ax)
    with pytest.raises(ValueError, match="at most 500 steps"):
        plot.animation(KDTree([(1, 1)] * 200).query((0, 0)))
