"""The six kinds of event in a search, each with the numbers that decided it."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from nearkin.textbook.node import Node


@dataclass(frozen=True, slots=True)
class Step:
    """Something that the search did at `node`.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> [step.kind for step in KDTree([(1,), (5,)]).query((0,)).steps]
    ['descend', 'descend', 'measure', 'keep', 'backtrack', 'measure']
    """

    node: Node

    @property
    def kind(self) -> str:
        """The name of the step's class, in lower case.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,)]).query((0,)).steps[0].kind
        'descend'
        """
        return type(self).__name__.lower()

    def to_dict(self) -> dict[str, Any]:
        """Return the step ready for JSON: a node as its row number, and infinity as None.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,)]).query((0,)).steps[1].to_dict()
        {'kind': 'measure', 'node': 0, 'distance': 1.0, 'radius': None}
        """
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"kind": self.kind} | {name: plain(value) for name, value in values.items()}


@dataclass(frozen=True, slots=True)
class Descend(Step):
    """Compare the query's `coordinate` with ``node.split``, and turn to its `side`.

    `child` is the node on that side. The descent ends where it is None.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> step = KDTree([(1,), (5,), (9,)]).query((2,)).steps[0]
    >>> step.coordinate, step.node.split, step.side, step.child.point
    (2.0, 5.0, 'left', (1.0,))
    """

    coordinate: float
    side: Literal["left", "right"]
    child: Node | None


@dataclass(frozen=True, slots=True)
class Measure(Step):
    """Compute the `distance` to the node. `radius` is the k-th best distance before it.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> step = KDTree([(1,), (5,), (9,)]).query((2,)).steps[5]
    >>> step.kind, step.distance, step.radius
    ('measure', 3.0, 1.0)
    """

    distance: float
    radius: float


@dataclass(frozen=True, slots=True)
class Keep(Step):
    """Put the node among the best k, in place of `dropped` if they were full.

    `radius` is the new k-th best distance: infinite until k points are kept.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> step = KDTree([(1,), (5,), (9,)]).query((4,)).steps[6]
    >>> step.kind, step.node.point, step.dropped.point, step.radius
    ('keep', (5.0,), (1.0,), 1.0)
    """

    distance: float
    radius: float
    dropped: Node | None


@dataclass(frozen=True, slots=True)
class Backtrack(Step):
    """Return to the node, having finished with the side that holds the query.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> KDTree([(1,), (5,), (9,)]).query((2,)).steps[4]
    Backtrack(node=Node(point=(5.0,), index=1, axis=0, depth=0))
    """


@dataclass(frozen=True, slots=True)
class Cross(Step):
    """Search the far `child` too, because the `gap` to the split is at most the `radius`.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> step = KDTree([(1,), (5,), (9,)]).query((2,), k=2).steps[7]
    >>> step.kind, step.gap, step.radius, step.child.point
    ('cross', 3.0, 3.0, (9.0,))
    """

    gap: float
    radius: float
    child: Node


@dataclass(frozen=True, slots=True)
class Prune(Step):
    """Skip the far `child` and all below it, because the `gap` exceeds the `radius`.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> step = KDTree([(1,), (5,), (9,)]).query((2,)).steps[-1]
    >>> step.kind, step.gap, step.radius, step.child.point
    ('prune', 3.0, 1.0, (9.0,))
    """

    gap: float
    radius: float
    child: Node


def plain(value: object) -> object:
    """Return a value as JSON can hold it."""
    if isinstance(value, Node):
        return value.index
    return None if value == float("inf") else value
