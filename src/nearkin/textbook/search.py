"""The k-nearest search, after Friedman, Bentley and Finkel (1977), recording each step."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass
from itertools import takewhile
from math import inf
from typing import TYPE_CHECKING, Any

from nearkin.textbook import words
from nearkin.textbook.distance import distance
from nearkin.textbook.node import Node, Point
from nearkin.textbook.steps import Backtrack, Cross, Descend, Keep, Measure, Prune, Step, plain

if TYPE_CHECKING:
    from nearkin.textbook.tree import KDTree


def search(tree: KDTree, query: Point, k: int) -> Search:
    """Find the k nearest points: go down to the query's cell, then look around on the way up."""
    best: list[tuple[float, int, Node]] = []  # nearest first; of equals, the earlier row first
    steps: list[Step] = []

    def radius() -> float:
        # The k-th best distance, not the best: anything within it could still join the answer.
        return best[-1][0] if len(best) == k else inf

    def visit(node: Node) -> None:
        coordinate = query[node.axis]
        if coordinate < node.split:
            near, far = node.left, node.right
            steps.append(Descend(node, coordinate, "left", near))
        else:
            near, far = node.right, node.left
            steps.append(Descend(node, coordinate, "right", near))
        if near:
            visit(near)
            steps.append(Backtrack(node))

        measure(node)

        if far:
            # |coordinate - split|, but rounded like any distance, so that no tie is pruned.
            gap = distance((coordinate,), (node.split,), tree.p)
            if gap <= radius():
                steps.append(Cross(node, gap, radius(), far))
                visit(far)
            else:
                steps.append(Prune(node, gap, radius(), far))

    def measure(node: Node) -> None:
        length = distance(query, node.point, tree.p)
        steps.append(Measure(node, length, radius()))
        insort(best, (length, node.index, node))
        dropped = best.pop()[2] if len(best) > k else None
        if dropped is not node:
            steps.append(Keep(node, length, radius(), dropped))

    visit(tree.root)
    return Search(tree, query, [node for *_, node in best], [length for length, *_ in best], steps)


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """What :meth:`KDTree.query` found, and how. Printing it tells the story.

    Attributes
    ----------
    tree : KDTree
    query : tuple of float
    nodes : list of Node
        The k nearest, ordered by distance and then by row.
    distances : list of float
    steps : list of Step
        Everything that the search did, in order.

    Examples
    --------
    >>> from nearkin.textbook import KDTree
    >>> found = KDTree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]).query((9, 7))
    >>> found.points, found.indices, found.distances, found.measured
    ([(9.0, 6.0)], [2], [1.0], 3)
    >>> found.path
    [(7.0, 2.0), (9.0, 6.0)]
    >>> found.sentences()[0]
    'At (7, 2), go right: x = 9 is not less than 7.'
    """

    tree: KDTree
    query: Point
    nodes: list[Node]
    distances: list[float]
    steps: list[Step]

    @property
    def points(self) -> list[Point]:
        """The k nearest points, nearest first.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).points
        [(1.0,), (5.0,)]
        """
        return [node.point for node in self.nodes]

    @property
    def indices(self) -> list[int]:
        """Their rows in the input, from 0.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).indices
        [0, 1]
        """
        return [node.index for node in self.nodes]

    @property
    def path(self) -> list[Point]:
        """The points of the first descent, from the root down.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).path
        [(5.0,), (1.0,)]
        """
        descent = takewhile(lambda step: isinstance(step, Descend), self.steps)
        return [step.node.point for step in descent]

    @property
    def measured(self) -> int:
        """How many distances were computed. A scan would compute ``len(tree)``.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).measured
        3
        """
        return sum(isinstance(step, Measure) for step in self.steps)

    def sentences(self) -> list[str]:
        """Return one sentence for each step.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).sentences()[0]
        'At (5), go left: x = 2 is less than 5.'
        """
        return [words.sentence(step, self.tree.names) for step in self.steps]

    def story(self, max_steps: int | None = None) -> str:
        """Return the numbered steps, at most `max_steps` of them, and then the answer.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> print(KDTree([(1,), (5,), (9,)]).query((2,), k=2).story(max_steps=1))
        Search for the 2 nearest points to (2), by Euclidean distance:
          1. At (5), go left: x = 2 is less than 5.
          ... and 9 more steps.
        <BLANKLINE>
        Nearest:
          (1) at 1, index 0
          (5) at 3, index 1
        Computed 3 of 3 distances.
        """
        return words.story(self, max_steps)

    def to_dict(self) -> dict[str, Any]:
        """Return the answer and the steps, ready for JSON.

        Examples
        --------
        >>> from nearkin.textbook import KDTree
        >>> KDTree([(1,), (5,), (9,)]).query((2,), k=2).to_dict()["distances"]
        [1.0, 3.0]
        """
        return {
            "query": list(self.query),
            "points": [list(point) for point in self.points],
            "indices": self.indices,
            "distances": [plain(length) for length in self.distances],
            "path": [list(point) for point in self.path],
            "measured": self.measured,
            "steps": [step.to_dict() for step in self.steps],
        }

    def __str__(self) -> str:
        return self.story()

    def __repr__(self) -> str:
        return (
            f"<Search: points={self.points}, distances={self.distances}, {len(self.steps)} steps>"
        )
