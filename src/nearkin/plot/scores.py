"""Draws how well a model does: the score against K, the confusion matrix, and a regression."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from nearkin.plot.style import BLUE, GREY, INK, axes_or_new, series_style, size_in_points
from nearkin.plot.text import add_legend, brief, name_axes, text_width, verbatim

TICK_SIZE = 9


def k_curve(
    ks: ArrayLike,
    scores: ArrayLike | Mapping[str, ArrayLike],
    *,
    chosen: int | None = None,
    baseline: float | None = None,
    score_name: str = "accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Draw a score against the number of neighbours.

    Parameters
    ----------
    ks : array-like of int
    scores : array-like, or a mapping from names to array-likes
        One score for each K. A mapping gives one curve for each name.
    chosen : int, optional
        The K to mark.
    baseline : float, optional
        The score to beat. It is stated in the legend, and drawn unless it is so far away that
        it would flatten the curves.
    score_name : str
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> ax = k_curve([1, 3, 5], [0.90, 0.95, 0.93], chosen=3, ax=panels()[1][0])
    >>> ax.get_ylabel(), ax.get_legend().get_texts()[0].get_text()
    ('accuracy', 'chosen: K = 3')
    """
    counts = np.asarray(ks, dtype=float)
    named = scores if isinstance(scores, Mapping) else {"": scores}
    curves = {name: np.asarray(curve, dtype=float) for name, curve in named.items()}
    shapes = {curve.shape for curve in curves.values()}
    if counts.ndim != 1 or not len(counts) or shapes != {counts.shape}:
        raise ValueError("ks must be a list of numbers, and each curve needs one score for each")
    ax = axes_or_new(ax)
    order = np.argsort(counts)
    entries = []
    for number, (name, curve) in enumerate(curves.items()):
        colour, marker = series_style(number)
        size = 4 if len(counts) <= 60 else 0
        (line,) = ax.plot(counts[order], curve[order], color=colour, marker=marker, ms=size)
        line.set_linestyle("--" if number % 2 else "-")  # so that a curve shows under its twin
        if name != "":
            entries.append((line, brief(name)))
    if chosen is not None:
        entries.append((ax.axvline(chosen, color=INK, ls=":", lw=1.2), f"chosen: K = {chosen}"))
    if baseline is not None:
        low, high = ax.get_ylim()
        if 2 * low - high <= baseline <= 2 * high - low:
            line = ax.axhline(baseline, color=GREY, ls="--", lw=1.2)
            entries.append((line, f"baseline: {baseline:.5g}"))
        else:
            entries.append((ax.plot([], [], ls="")[0], f"baseline: {baseline:.5g}, off the scale"))

    if counts.min() > 0 and counts.max() > 60 * counts.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.25)
    name_axes(ax, "K, the number of neighbours", score_name)
    if entries:
        handles, labels = zip(*entries, strict=True)
        add_legend(ax, handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def confusion_matrix(
    counts: ArrayLike, labels: Sequence[object], *, ax: Axes | None = None
) -> Axes:
    """Draw how often each class was taken for each other, shaded by its share of the row.

    Parameters
    ----------
    counts : array-like of shape (classes, classes)
        A row for each true class, and a column for each predicted one.
    labels : sequence
        The classes. When they are too many to read, the counts and some names are left out.
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> ax = confusion_matrix([[8, 2], [0, 5]], ["cat", "dog"], ax=panels()[1][0])
    >>> [text.get_text() for text in ax.texts]
    ['8', '2', '5']
    """
    matrix, labels, classes = np.asarray(counts), list(labels), len(labels)
    if not classes or matrix.shape != (classes, classes):
        raise ValueError(f"counts has shape {matrix.shape}, but there are {classes} labels")
    ax = axes_or_new(ax)
    totals = matrix.sum(axis=1, keepdims=True)
    shares = matrix / np.where(totals > 0, totals, 1)
    # The square root lets rare mistakes show.
    image = ax.imshow(shares, "Blues", PowerNorm(0.5, 0, 1), interpolation_stage="data")
    bar = ax.figure.colorbar(
        image, ax.inset_axes((1.03, 0, 0.035, 1)), ticks=[0, 0.05, 0.25, 0.5, 1]
    )
    bar.set_label("share of the true class")
    bar.ax.yaxis.set_major_formatter("{x:.0%}")
    name_axes(ax, "predicted", "true")

    widest = max(text_width(brief(name), TICK_SIZE) for name in labels[:: ceil(classes / 50)])
    cell = max(min(size_in_points(ax)) - widest, 40) / classes  # the names need room too
    every = ceil(1.1 * TICK_SIZE / cell)
    ticks, names = range(0, classes, every), [brief(name) for name in labels[::every]]
    style = verbatim(*names)
    style["fontsize"] = TICK_SIZE
    ax.set_yticks(ticks, names, **style)
    if widest > TICK_SIZE and widest + 4 > cell * every:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if cell * every < 1.8 * TICK_SIZE:
            style |= {"rotation": 90, "va": "center"}
    ax.set_xticks(ticks, names, **style)

    size = min(11, 0.9 * cell / (text_width(f"{matrix.max():.7g}", 10) / 10), 0.8 * cell)
    if size >= 5:
        for row, column in zip(*matrix.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.35 else INK
            text = f"{matrix[row, column]:.7g}"
            ax.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
    return ax


def predicted_against_true(
    true: ArrayLike, predicted: ArrayLike, *, name: str = "value", ax: Axes | None = None
) -> Axes:
    """Draw a regression's predictions against the truth. Perfect ones lie on the diagonal.

    Parameters
    ----------
    true, predicted : array-like of shape (n,)
    name : str
        What is predicted.
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> ax = predicted_against_true([1, 2, 3], [1.2, 1.9, 3.1], name="price", ax=panels()[1][0])
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('true price', 'predicted price')
    """
    x, y = np.asarray(true, dtype=float), np.asarray(predicted, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or not len(x):
        raise ValueError(f"true and predicted must be lists of one length: {x.shape}, {y.shape}")
    ax = axes_or_new(ax)
    size, alpha = np.clip(120 / np.sqrt(len(x)), 1.5, 5), np.clip(15 / np.sqrt(len(x)), 0.05, 0.8)
    ax.plot(x, y, "o", color=BLUE, ms=size, mew=0, alpha=alpha, rasterized=len(x) > 5000)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    span = min(ends), max(ends)
    ax.plot(span, span, color=INK, ls="--", lw=1)
    ax.set(xlim=span, ylim=span, aspect="equal")
    ax.locator_params(nbins=5)
    name_axes(ax, f"true {brief(name, 24)}", f"predicted {brief(name, 24)}")
    return ax
