"""Builds the kd-tree of Bentley (1975): one point a node, split at the median."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from nearkin.checks import whole_number
from nearkin.textbook import words
from nearkin.textbook.distance import power_of
from nearkin.textbook.node import Node, Point
from nearkin.textbook.points import as_point, as_points
from nearkin.textbook.search import Search, search

Row = tuple[Point, int]  # a point, and its position in the input
AxisRule = Callable[[list[Row], int], int]


def build(rows: list[Row], choose_axis: AxisRule, depth: int = 0) -> Node | None:
    """Make the upper median a node, and the points before and after it its two subtrees."""
    if not rows:
        return None
    axis = choose_axis(rows, depth)
    rows = sorted(rows, key=lambda row: row[0][axis])
    middle = len(rows) // 2
    left = build(rows[:middle], choose_axis, depth + 1)
    right = build(rows[middle + 1 :], choose_axis, depth + 1)
    return Node(*rows[middle], axis, depth, left, right)


def next_axis(rows: list[Row], depth: int) -> int:
    """Take the axes in turn: x, y, x, y and so on."""
    return depth % len(rows[0][0])


def widest_axis(rows: list[Row], depth: int) -> int:
    """Take the axis of greatest variance, or the first of several that are equal."""
    spreads = [_spread(values) for values in zip(*(point for point, _ in rows), strict=True)]
    return spreads.index(max(spreads))


def _spread(values: Sequence[float]) -> float:
    # The variance times n squared. With no division, ties between whole numbers stay exact.
    offsets = [value - values[0] for value in values]
    total = sum(offsets)
    return len(offsets) * sum(offset * offset for offset in offsets) - total * total


AXIS_RULES: dict[str, AxisRule] = {"cycle": next_axis, "variance": widest_axis}


class KDTree:
    """A kd-tree with one point in each node, which can show how it searches.

    Parameters
    ----------
    points : array-like of shape (n, dimensions)
        Finite numbers. Duplicates are allowed.
    axis : {"cycle", "variance"}
        Split along each axis in turn, or along the one where the points vary most.
    metric : {"euclidean", "manhattan", "chebyshev", "minkowski"}
    p : float, optional
        The power of the Minkowski distance, at least 1. It may be given without `metric`.
    names : sequence of str, optional
        What to call the axes in sentences and pictures. By default x, y and z, or x1, x2, ...

    Attributes
    ----------
    root : Node
    dimensions : int
    height : int
        The number of levels.
    p : float
        1 for manhattan, 2 for euclidean and infinity for chebyshev.
    names : tuple of str

    Examples
    --------
    >>> tree = KDTree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
    >>> print(tree)
    (7, 2)  splits at x = 7
    ├─ left (5, 4)  splits at y = 4
    │  ├─ left (2, 3)
    │  └─ right (4, 7)
    └─ right (9, 6)  splits at y = 6
       └─ left (8, 1)
    """

    def __init__(
        self,
        points: ArrayLike,
        axis: Literal["cycle", "variance"] = "cycle",
        *,
        metric: str | None = None,
        p: float | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if axis not in AXIS_RULES:
            raise ValueError(f"axis must be 'cycle' or 'variance', not {axis!r}")
        self.p = power_of(metric, p)
        rows = [(point, index) for index, point in enumerate(as_points(points))]
        self.dimensions = len(rows[0][0])
        self.names = words.axis_names(self.dimensions) if names is None else tuple(map(str, names))
        if len(self.names) != self.dimensions:
            raise ValueError(f"names must have one entry for each of the {self.dimensions} axes")
        root = build(rows, AXIS_RULES[axis])
        assert root is not None
        self.root = root
        self.height = len(rows).bit_length()  # median splits leave it as low as it can be
        self._size = len(rows)

    def query(self, point: ArrayLike, k: int = 1) -> Search:
        """Find the `k` points nearest to `point`, and record how.

        Examples
        --------
        >>> found = KDTree([(0, 0), (3, 4), (9, 9)]).query((0, 0), k=2)
        >>> found.points, found.distances
        ([(0.0, 0.0), (3.0, 4.0)], [0.0, 5.0])
        """
        if whole_number(k, "k") > len(self):
            raise ValueError(f"k must be from 1 to {len(self)}, the number of points, not {k}")
        return search(self, as_point(point, self.names), k)

    def find(self, point: ArrayLike) -> Node | None:
        """Return a node that holds exactly `point`, or None.

        Examples
        --------
        >>> tree = KDTree([(2, 3), (5, 4), (9, 6)])
        >>> tree.find((9, 6)).depth, tree.find((9, 7))
        (1, None)
        """
        wanted = as_point(point, self.names)

        def below(node: Node | None) -> Node | None:
            if node is None or node.point == wanted:
                return node
            if wanted[node.axis] == node.split:  # an equal coordinate can be on either side
                return below(node.left) or below(node.right)
            return below(node.left if wanted[node.axis] < node.split else node.right)

        return below(self.root)

    def to_dict(self) -> dict[str, Any]:
        """Return the root and all below it as nested dictionaries, ready for JSON.

        Examples
        --------
        >>> KDTree([(1, 2)]).to_dict()
        {'point': [1.0, 2.0], 'index': 0, 'axis': 0, 'depth': 0, 'left': None, 'right': None}
        """
        return self.root.to_dict()

    def outline(self, max_levels: int | None = None) -> str:
        """Return the tree as indented text, at most `max_levels` deep.

        Examples
        --------
        >>> print(KDTree([(2, 3), (5, 4), (9, 6)]).outline(max_levels=1))
        (5, 4)  splits at x = 5, with 2 points below
        """
        return "\n".join(words.outline(self.root, self.names, max_levels))

    def __iter__(self) -> Iterator[Node]:
        return self.root.walk()

    def __len__(self) -> int:
        return self._size

    def __str__(self) -> str:
        return self.outline()

    def __repr__(self) -> str:
        return f"<KDTree of {words.extent(self)}>"
