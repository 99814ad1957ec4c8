"""Writes labels beside points, each where it covers nothing."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from nearkin.plot.geometry import Floats
from nearkin.plot.style import INK
from nearkin.plot.text import text_width

SIZE = 9
CLEARANCE = 6  # points between a marker's centre and its label
SIDES = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)])


def label_points(
    ax: Axes, labels: Mapping[tuple[float, ...], str], markers: Floats, lines: Floats
) -> None:
    """Label points in order of importance, leaving out any that find no free place.

    A label never covers a marker, another label or the frame, nor lies nearer to another marker
    than to its own. It crosses as few of the `lines` (segments of shape (n, 2, 2)) as it can.
    """

    def on_paper(points: ArrayLike) -> Floats:
        flat = np.reshape(points, (-1, 2))
        return np.asarray(ax.transData.transform(flat) * 72 / ax.figure.dpi)

    ax.apply_aspect()
    frame = np.array(ax.bbox.extents) * 72 / ax.figure.dpi
    places = on_paper(markers)
    taken = np.empty((0, 4))
    crossed = np.sort(on_paper(lines).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    level = crossed[crossed[:, 1] == crossed[:, 3]]
    for point, text in labels.items():
        size = np.array([text_width(text, SIZE) + 2, SIZE + 2])
        offsets = SIDES * size / 2 + CLEARANCE * SIDES / np.hypot(*SIDES.T)[:, None]
        boxes = np.hstack([offsets - size / 2, offsets + size / 2]) + np.tile(on_paper(point), 2)
        inside = (boxes[:, :2] > frame[:2]).all(axis=1) & (boxes[:, 2:] < frame[2:]).all(axis=1)
        gaps = np.clip(places, boxes[:, None, :2], boxes[:, None, 2:]) - places
        alone = (np.linalg.norm(gaps, axis=2) < 1.4 * CLEARANCE).sum(axis=1) == 1
        free = np.flatnonzero(inside & alone & (_overlaps(boxes, taken) == 0))
        if not len(free):
            continue
        # A level line would strike the text through, which is worse than any other crossing.
        best = free[np.lexsort([_overlaps(boxes[free], crossed), _overlaps(boxes[free], level)])[0]]
        taken = np.vstack([taken, boxes[best]])
        ax.annotate(
            text,
            (point[0], point[1]),
            tuple(offsets[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=SIZE,
            color=INK,
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
            zorder=7,
        )


def _overlaps(boxes: Floats, others: Floats) -> Floats:
    """Count the others that each box meets. A box is (left, bottom, right, top)."""
    meets = (boxes[:, None, :2] <= others[:, 2:]) & (boxes[:, None, 2:] >= others[:, :2])
    return np.asarray(meets.all(axis=2).sum(axis=1))
