"""Draws the class that the k nearest neighbours would vote for, at every place in the plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nearkin.plot.geometry import view_of
from nearkin.plot.style import MARKERS, PALETTE, axes_or_new, series_style, tint
from nearkin.plot.text import add_legend, brief, name_axes

MAX_CLASSES = len(PALETTE) * len(MARKERS)
RESOLUTION = 400


def decision_regions(
    points: ArrayLike,
    labels: ArrayLike,
    k: int = 5,
    *,
    weights: str = "uniform",
    metric: str = "euclidean",
    p: float | None = None,
    names: Sequence[str] = ("x", "y"),
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Colour each place in the plane by the vote of its `k` nearest points, and draw the points.

    Parameters
    ----------
    points : array-like of shape (n, 2)
        Used as they are: scale them first if their units differ.
    labels : array-like of shape (n,)
        Up to 40 classes.
    k : int
    weights : {"uniform", "distance"}
    metric, p
        As for :class:`nearkin.Index`.
    names : pair of str
        What to call the axes.
    legend : bool
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> points, labels = [(0, 0), (1, 0), (4, 4)], ["a", "a", "b"]
    >>> decision_regions(points, labels, k=1, ax=panels()[1][0]).get_title()
    'K = 1'
    """
    # The other pictures need no search, and should not wait for the engine to load.
    from nearkin.learn import Classifier, Pool, encode_labels

    places = np.asarray(points, dtype=float)
    if places.ndim != 2 or places.shape[1] != 2:
        raise ValueError(f"points must have shape (n, 2) to be drawn, not {places.shape}")
    classes, codes = encode_labels(labels)
    if codes.shape != (len(places),):
        raise ValueError(f"there are {len(places)} points but {len(codes)} labels")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"at most {MAX_CLASSES} classes can be told apart, not {len(classes):,}")
    classifier = Classifier(Pool(places, ties="share", metric=metric, p=p), codes)

    (left, bottom), (right, top) = view_of(places, margin=0.06, squareness=1)
    centres = (np.arange(RESOLUTION) + 0.5) / RESOLUTION
    x, y = np.meshgrid(left + (right - left) * centres, bottom + (top - bottom) * centres)
    winners = classifier.predict(np.column_stack([x.ravel(), y.ravel()]), k, weights)

    ax = axes_or_new(ax)
    styles = [series_style(code) for code in range(len(classes))]
    picture = np.array([tint(colour) for colour, _ in styles])[winners.reshape(x.shape)]
    ax.imshow(picture, origin="lower", extent=(left, right, bottom, top), aspect="auto")
    size = float(np.clip(70 / np.sqrt(len(places)), 2.5 if len(places) <= 5000 else 1, 6))
    look: dict[str, Any] = {
        "ls": "",
        "ms": size,
        "mec": "white",
        "mew": size / 14,
        "rasterized": len(places) > 5000,
    }
    handles = [
        ax.plot(*places[codes == code].T, color=colour, marker=marker, **look)[0]
        for code, (colour, marker) in enumerate(styles)
    ]
    ax.set(xlim=(left, right), ylim=(bottom, top), title=f"K = {k}")
    name_axes(ax, *names)
    if legend:
        texts = [brief(label) for label in classes]
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + (len(texts) > 20)}
        add_legend(ax, handles, texts, markerscale=6 / size, **beside)
    return ax
