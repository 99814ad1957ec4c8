import numpy as np
import pytest

from nearkin import plot
from nearkin.plot.style import PALETTE, tint


def test_the_k_curve_is_drawn_in_order_of_k(ax, assert_legible):
    scores = {"_plain": [0.8, 0.7, 0.9], "$w$": [0.6, 0.5, 0.7]}
    plot.k_curve([5, 1, 3], scores, chosen=3, baseline=0.45, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.7], [3, 0.9], [5, 0.8]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "_plain", "$w$", "chosen: K = 3", "baseline: 0.45",
    ]  # fmt: skip
    assert_legible(ax.figure)


def test_a_distant_baseline_does_not_flatten_the_curve(ax):
    plot.k_curve([1, 3], [0.96, 0.97], baseline=0.1, ax=ax)
    assert ax.get_ylim()[0] > 0.95
    assert ax.get_legend().get_texts()[0].get_text() == "baseline: 0.1, off the scale"


def test_confusion_rows_are_the_true_classes(ax):
    plot.confusion_matrix([[6, 2], [0, 0]], ["a", "b"], ax=ax)
    assert ax.images[0].get_array().tolist() == [[0.75, 0.25], [0, 0]]
    assert {text.get_text(): text.get_position() for text in ax.texts} == {"6": (0, 0), "2": (1, 0)}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("predicted", "true")


@pytest.mark.parametrize("classes", [1, 5, 14, 26, 300])
@pytest.mark.parametrize("name", ["{}", "the long name of class number {}"])
def test_a_confusion_matrix_of_any_size_is_legible(classes, name, assert_legible):
    figure, (left, right) = plot.panels(2)
    plot.k_curve([1, 2], {"uniform": [1, 2], "distance": [2, 1]}, chosen=1, baseline=0, ax=left)
    counts = np.random.default_rng(0).integers(900, size=(classes, classes))
    plot.confusion_matrix(counts, [name.format(number) for number in range(classes)], ax=right)
    assert_legible(figure)


def test_predictions_share_a_scale_with_the_truth(ax, assert_legible):
    plot.predicted_against_true([1e5, 9e5], [3e5, 4e5], ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1e5, 3e5], [9e5, 4e5]]
    assert ax.get_xlim() == ax.get_ylim()
    assert_legible(ax.figure)


@pytest.mark.parametrize("k", [1, 5])
def test_regions_show_the_vote_of_a_plain_scan(k, ax):
    rng = np.random.default_rng(0)
    points, labels = rng.random((40, 2)) * (3, 1), rng.integers(2, size=40)
    image = plot.decision_regions(points, labels, k, ax=ax).images[0]
    pixels, (left, right, bottom, top) = image.get_array(), image.get_extent()
    assert image.origin == "lower"
    for row, column in rng.integers(len(pixels), size=(200, 2)):
        across, up = (np.array([column, row]) + 0.5) / len(pixels)
        place = left + across * (right - left), bottom + up * (top - bottom)
        votes = labels[np.linalg.norm(points - place, axis=1).argsort()[:k]]
        assert tuple(pixels[row, column]) == pytest.approx(tint(PALETTE[round(votes.mean())]))


def test_an_image_is_not_its_own_neighbour_but_its_copy_is(ax, assert_legible):
    images = np.array([[0, 0, 0, 0, 0, 8], [8] * 6, [0, 0, 0, 0, 0, 8], [0, 3, 4, 0, 0, 8]], float)
    plot.image_neighbours(images, 2, k=2, labels="abcd", shape=(2, 3), ax=ax)
    assert [text.get_text() for text in ax.texts] == ["c\nquery", "a\nat 0", "d\nat 5"]
    assert (8 * ax.images[2].get_array()).tolist() == [[0, 3, 4], [0, 0, 8]]
    assert_legible(ax.figure)


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.k_curve, ([1, 2], [0.5]), "one score for each"),
        (plot.confusion_matrix, ([[1, 2]], "ab"), "2 labels"),
        (plot.predicted_against_true, ([1], [1, 2]), "one length"),
        (plot.decision_regions, (np.zeros((3, 3)), [0, 1, 1]), "shape"),
        (plot.decision_regions, (np.zeros((3, 2)), [0, 1]), "3 points but 2 labels"),
        (plot.decision_regions, (np.zeros((41, 2)), range(41)), "at most 40 classes"),
        (plot.image_neighbours, (np.zeros((9, 6)), 0), "give shape"),
        (plot.image_neighbours, (np.zeros((9, 4)), 9), "no row 9"),
        (plot.image_neighbours, (np.zeros((5, 4)), 0), "only 4 other images"),
    ],
)
def test_bad_input_is_named(draw, arguments, message, ax):
    with pytest.raises(ValueError, match=message):
        draw(*arguments, ax=ax)
