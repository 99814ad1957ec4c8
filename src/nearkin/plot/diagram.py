"""Draws a tree of any dimension as boxes and branches, coloured by what a search did there."""

from collections.abc import Callable

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from nearkin.plot.moment import Moment, moment_after
from nearkin.plot.style import BLUE, GREY, INK, ORANGE, PALE, axes_or_new, size_in_points, tint
from nearkin.plot.text import brief, text_width, verbatim
from nearkin.textbook import KDTree, Node, Search, words

MOST_LEVELS = 7
LARGEST_TEXT, SMALLEST_TEXT = 11.0, 6.5


def tree_diagram(
    subject: KDTree | Search, *, step: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a tree from its root down. Levels too crowded for text are drawn as dots.

    Parameters
    ----------
    subject : nearkin.textbook.KDTree or Search
        The top seven levels are drawn. With a search, the nearest points are orange, the others
        measured are blue, and pruned subtrees are grey.
    step : int, optional
        Show the moment after this many steps of the search, rather than the end.
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> ax = tree_diagram(KDTree([(2, 3), (5, 4), (9, 6)]), ax=panels()[1][0])
    >>> [text.get_text().splitlines() for text in ax.texts]
    [['(5, 4)', 'x = 5'], ['(2, 3)'], ['(9, 6)']]
    """
    if isinstance(subject, Search):
        tree, moment = subject.tree, moment_after(subject, step)
    else:
        tree, moment = subject, Moment()
    diagram = Diagram(tree, axes_or_new(ax))
    diagram.show(moment)
    return diagram.ax


class Diagram:
    """Where each node goes and what it says, ready to be shown at any moment of a search."""

    def __init__(self, tree: KDTree, ax: Axes) -> None:
        self.ax = ax
        self._names = [brief(name, 16) for name in tree.names]
        shown = min(tree.height, MOST_LEVELS)
        ax.set(xlim=(0, 1), ylim=(shown - 0.5, -0.5))
        ax.set_axis_off()
        if shown < tree.height:
            ax.set_title(f"The top {shown} of {tree.height} levels", fontsize=10)

        self._x = {tree.root: 0.5}
        self._parent: dict[Node, Node] = {}
        self._text: dict[Node, tuple[str, float]] = {}
        self._width, tall = size_in_points(ax)
        level, largest = [tree.root], min(LARGEST_TEXT, tall / shown / 4.4)
        for depth in range(shown):
            largest = self._write(level, self._width / 2**depth, largest)
            if depth + 1 < shown:
                level = [self._place(child, node) for node in level for child in node.children]

    def show(self, moment: Moment) -> list[Artist]:
        """Draw the tree as it stands at a moment of a search, and return what was added."""
        skipped = set(moment.pruned)
        for child, parent in self._parent.items():  # parents come before their children
            if parent in skipped:
                skipped.add(child)
        branches = LineCollection(
            [[self._at(parent), self._at(child)] for child, parent in self._parent.items()],
            colors=[BLUE if child in moment.reached else GREY for child in self._parent],
            linewidths=[2.0 if child in moment.reached else 0.8 for child in self._parent],
            linestyles=[":" if child in skipped else "-" for child in self._parent] or "-",
            zorder=1,
        )
        added: list[Artist] = [self.ax.add_collection(branches)]
        fills = dict.fromkeys(self._x, "white") | dict.fromkeys(skipped, PALE)
        fills |= dict.fromkeys(moment.measured, BLUE) | dict.fromkeys(moment.kept, ORANGE)
        edges = dict.fromkeys(self._x, GREY) | dict.fromkeys(moment.reached, BLUE)
        edges |= {node: INK for node in self._x if node in moment.kept or node is moment.current}
        for node in self._text:
            added.append(self._box(node, fills[node], edges[node], node is moment.current))
        dots = [node for node in self._x if node not in self._text]
        scatter = self.ax.scatter(
            [self._x[node] for node in dots],
            [node.depth for node in dots],
            s=[min(8.0, 0.8 * self._width / 2**node.depth) ** 2 for node in dots],
            facecolors=[fills[node] for node in dots],
            edgecolors=[edges[node] for node in dots],
            linewidths=[2.4 if node is moment.current else 0.7 for node in dots],
            clip_on=False,
            zorder=2,
        )
        return [*added, scatter]

    def _place(self, child: Node, parent: Node) -> Node:
        shift = 0.25 / 2**parent.depth
        self._x[child] = self._x[parent] + (-shift if child is parent.left else shift)
        self._parent[child] = parent
        return child

    def _at(self, node: Node) -> tuple[float, float]:
        return self._x[node], node.depth

    def _write(self, level: list[Node], room: float, largest: float) -> float:
        """Give a level the fullest wording that fits, and return the text size it came to."""

        def split(node: Node) -> str:
            return words.plane(node, self._names) if node.children else ""

        def point_and_split(node: Node) -> str:
            return f"{words.label(node.point)}\n{split(node)}".rstrip()

        def split_or_index(node: Node) -> str:
            return split(node) or f"index {node.index}"

        wordings: list[Callable[[Node], str]] = [point_and_split, split_or_index]
        for wording in wordings:
            widest = max(text_width(wording(node), 10) for node in level) / 10
            size = min(largest, room / (widest + 1.2))  # the box's padding, and a gap
            if size >= SMALLEST_TEXT:
                self._text |= {node: (wording(node), size) for node in level}
                return size
        return largest

    def _box(self, node: Node, fill: str, edge: str, current: bool) -> Artist:
        text, size = self._text[node]
        box = {
            "boxstyle": "round,pad=0.35",
            "facecolor": fill if fill == PALE else tint(fill, 0.55 if fill == ORANGE else 0.25),
            "edgecolor": edge,
            "linewidth": 2.4 if current else 1.0,
        }
        return self.ax.text(
            *self._at(node),
            text,
            ha="center",
            va="center",
            fontsize=size,
            color="#666666" if fill == PALE else INK,
            bbox=box,
            **verbatim(text),
        )
