"""Draws a two-dimensional tree as cells in the plane, and a search moving through them."""

from collections import Counter
from itertools import islice
from math import inf
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from numpy.typing import ArrayLike

from nearkin.plot.geometry import Box, Floats, ball, cells, split_line, view_of
from nearkin.plot.labels import label_points
from nearkin.plot.moment import Moment, moment_after
from nearkin.plot.style import BLUE, GREY, INK, ORANGE, PALE, RED, axes_or_new
from nearkin.plot.text import add_legend, name_axes
from nearkin.textbook import KDTree, Search, words

MOST_SPLITS = 1023  # ten levels; more would merge into a blur
MOST_LABEL_LETTERS = 150
CROWD = 2000  # more points than this become a faint backdrop
POINTS_AROUND_QUERY = 150  # a picture of a search in a larger tree zooms in to about this many

QUERY: dict[str, Any] = {"marker": "*", "ms": 14, "mfc": RED, "mec": "white", "mew": 0.6}
PLAIN: dict[str, Any] = {"marker": "o", "mfc": INK, "mew": 0}
FAINT: dict[str, Any] = {"marker": "o", "mfc": "#C4C4C4", "mew": 0, "rasterized": True}
UNSEEN: dict[str, Any] = {"marker": "o", "mfc": "white", "mec": GREY}
MEASURED: dict[str, Any] = {"marker": "o", "mfc": BLUE, "mec": BLUE}
KEPT: dict[str, Any] = {"marker": "D", "mfc": ORANGE, "mec": INK}
CURRENT: dict[str, Any] = {"marker": "o", "ms": 15, "mfc": "none", "mec": INK, "mew": 1.6}
PRUNED: dict[str, Any] = {"facecolor": PALE, "edgecolor": "#C4C4C4", "hatch": "//", "lw": 0}
BALL: dict[str, Any] = {"facecolor": (RED, 0.1), "edgecolor": RED, "lw": 1.3}


def partition(tree: KDTree, *, ax: Axes | None = None) -> Axes:
    """Draw the points of a two-dimensional tree, and the lines along which it cuts the plane.

    Parameters
    ----------
    tree : nearkin.textbook.KDTree
        Its top ten levels of splits are drawn, and the points are labelled if they are few.
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> ax = partition(KDTree([(2, 3), (5, 4), (9, 6)]), ax=panels()[1][0])
    >>> [text.get_text() for text in ax.texts]
    ['(5, 4)', '(2, 3)', '(9, 6)']
    """
    return Plane(tree, None, ax).ax


def search(
    found: Search, *, step: int | None = None, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw a search: the query, the points measured, the cells pruned and the metric's ball.

    Parameters
    ----------
    found : nearkin.textbook.Search
        A search in two dimensions. In a large tree, the picture zooms in on the query.
    step : int, optional
        Show the moment after this many steps, rather than the end.
    legend : bool
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> found = KDTree([(2, 3), (5, 4), (9, 6)], metric="manhattan").query((3, 3))
    >>> diamond = search(found, ax=panels()[1][0]).patches[0].get_xy()
    >>> diamond.min(axis=0), diamond.max(axis=0)
    (array([2., 2.]), array([4., 4.]))
    """
    moment = moment_after(found, step)
    plane = Plane(found.tree, found, ax)
    plane.show(moment)
    if legend:
        add_legend(plane.ax, *key(), loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=3)
    return plane.ax


def key(in_plane: bool = True) -> tuple[list[Artist], list[str]]:
    """Return the handles and labels of a search's legend."""
    marks = {"query": QUERY, "nearest": KEPT, "measured": MEASURED, "not measured": UNSEEN}
    handles: dict[str, Artist] = {name: Line2D([], [], ls="", **marks[name]) for name in marks}
    handles |= {"pruned": Patch(**PRUNED), "within the radius": Patch(**BALL)}
    if not in_plane:
        del handles["query"], handles["within the radius"]
    return list(handles.values()), list(handles)


class Plane:
    """The fixed part of the picture, over which any moment of a search can be shown."""

    def __init__(self, tree: KDTree, found: Search | None, ax: Axes | None) -> None:
        if tree.dimensions != 2:
            raise ValueError(
                f"only a tree in 2 dimensions can be drawn in the plane, and this one has "
                f"{tree.dimensions}: tree_diagram draws any"
            )
        points = np.array([node.point for node in tree])
        view = _view_of_search(points, found) if found else view_of(points)
        points = points[view.holds(points)]
        self.ax, self._found = axes_or_new(ax), found
        # A search may touch any cell in view; a bare partition needs only the topmost.
        self._cells = dict(islice(cells(tree.root, view), None if found else MOST_SPLITS))
        self._marker_size = float(np.clip(60 / np.sqrt(len(points)), 1, 6.5))

        self._frame(view)
        name_axes(self.ax, *tree.names)
        lines = self._draw_splits()
        if len(points) > CROWD:
            self._mark(points, FAINT, zorder=0.5)
        else:
            self._mark(points, UNSEEN if found else PLAIN, zorder=3)
        if len(points) < len(tree):
            self.ax.set_title(f"Close-up: {len(points):,} of {len(tree):,} points", fontsize=10)
        if found:
            self._mark(found.query, QUERY, zorder=6)
        self._label(points, lines)

    def show(self, moment: Moment) -> list[Artist]:
        """Draw a moment of the search, and return what was added."""
        assert self._found
        skipped = [self._cells[node].corners() for node in moment.pruned if node in self._cells]
        size = self._marker_size
        added: list[Artist] = [
            self.ax.add_collection(PolyCollection(skipped, zorder=0, **PRUNED)),
            self._mark([node.point for node in moment.measured], MEASURED, zorder=4),
            self._mark([node.point for node in moment.kept], KEPT | {"ms": size + 1}, zorder=5),
        ]
        if moment.radius < inf:
            outline = ball(self._found.query, moment.radius, self._found.tree.p)
            added.append(self.ax.add_patch(Polygon(outline, zorder=2, **BALL)))
        if node := moment.current:
            added.append(self._mark(node.point, CURRENT, zorder=6))
            if node.children and node in self._cells:
                ends = np.reshape(split_line(node, self._cells[node]), (-1, 2))
                added += self.ax.plot(*ends.T, color=INK, lw=2.2, zorder=2)
        return added

    def _frame(self, view: Box) -> None:
        (left, bottom), (right, top) = view
        self.ax.set(xlim=(left, right), ylim=(bottom, top))
        self.ax.set_box_aspect(1)
        self.ax.locator_params(nbins=5)
        self.ax.ticklabel_format(scilimits=(-3, 5))
        self.ax.tick_params(labelsize=9)

    def _draw_splits(self) -> Floats:
        inner = (node for node in self._cells if node.children)
        ends = ((node, split_line(node, self._cells[node])) for node in inner)
        lines = dict(islice(((node, line) for node, line in ends if line), MOST_SPLITS))
        top = min((node.depth for node in lines), default=0)
        collection = LineCollection(
            list(lines.values()),
            colors=[GREY if self._found else (BLUE, RED)[node.axis] for node in lines],
            linewidths=[max(0.4, 1.8 * 0.78 ** (node.depth - top)) for node in lines],
            zorder=1,
        )
        self.ax.add_collection(collection)
        return np.reshape(list(lines.values()), (-1, 2, 2))

    def _mark(self, points: ArrayLike, style: dict[str, Any], zorder: float) -> Line2D:
        x, y = np.reshape(points, (-1, 2)).T
        style = {"ms": self._marker_size, **style}
        return self.ax.plot(x, y, ls="", zorder=zorder, **style)[0]

    def _label(self, points: Floats, lines: Floats) -> None:
        if len(points) > CROWD:
            return
        copies = Counter(map(tuple, points.tolist()))
        foremost = []
        if found := self._found:
            foremost = [found.query, *found.points[:5]]
            outline = ball(found.query, found.distances[-1], found.tree.p)
            lines = np.vstack([lines, np.stack([outline[:-1], outline[1:]], axis=1)])
        markers = list(dict.fromkeys([*foremost, *copies]))
        texts = {
            point: words.label(point) + (f" \u00d7{copies[point]}" if copies[point] > 1 else "")
            for point in markers
        }
        # Among many long labels, a reader cannot tell which belongs to which point.
        if sum(map(len, texts.values())) > MOST_LABEL_LETTERS:
            texts = {point: texts[point] for point in foremost}
        label_points(self.ax, texts, np.array(markers), lines)


def _view_of_search(points: Floats, found: Search) -> Box:
    """Frame the query, its final ball and the points around them."""
    query, radius = np.array(found.query), found.distances[-1]
    view_of(np.vstack([points, query]))  # refuses what cannot be drawn
    around = max(POINTS_AROUND_QUERY, 4 * len(found.nodes))
    if len(points) > 2 * around:
        points = points[np.argpartition(np.abs(points - query).max(axis=1), around)[:around]]
    return view_of(np.vstack([points, query - radius, query + radius]), margin=0.1)
