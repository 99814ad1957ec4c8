"""One node of the tree: a point, and the plane through it that divides the points below."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Point = tuple[float, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A stored point, which splits the points below it along one axis.

    Attributes
    ----------
    point : tuple of float
    index : int
        The point's row in the input, from 0.
    axis : int
        The coordinate that the split compares.
    depth : int
        0 at the root.
    left, right : Node or None
        Points no larger, and no smaller, than this one along `axis`. An equal coordinate can
        be on either side, which keeps the tree balanced when values repeat.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> root = KDTree([(2, 3), (5, 4), (9, 6)]).root
    >>> root
    Node(point=(5.0, 4.0), index=1, axis=0, depth=0)
    >>> root.split, [node.index for node in root.walk()]
    (5.0, [1, 0, 2])
    """

    point: Point
    index: int
    axis: int
    depth: int
    left: Node | None = field(repr=False)
    right: Node | None = field(repr=False)

    @property
    def split(self) -> float:
        """Where the plane meets the axis.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).root.split
        5.0
        """
        return self.point[self.axis]

    @property
    def children(self) -> list[Node]:
        """The children that exist, left first.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> [child.point for child in KDTree([(1,), (5,), (9,)]).root.children]
        [(1.0,), (9.0,)]
        """
        return [child for child in (self.left, self.right) if child]

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, parents first.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> [node.point for node in KDTree([(1,), (5,), (9,)]).root.walk()]
        [(5.0,), (1.0,), (9.0,)]
        """
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += node.children[::-1]

    def to_dict(self) -> dict[str, Any]:
        """Return this node and all below it as nested dictionaries, ready for JSON.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,)]).root.to_dict()
        {'point': [1.0], 'index': 0, 'axis': 0, 'depth': 0, 'left': None, 'right': None}
        """
        return {
            "point": list(self.point),
            "index": self.index,
            "axis": self.axis,
            "depth": self.depth,
            "left": self.left.to_dict() if self.left else None,
            "right": self.right.to_dict() if self.right else None,
        }
