"""The shapes in a picture of the plane: what is in view, a tree's cells, and a metric's ball."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.textbook import Node

Floats = NDArray[np.float64]
LARGEST_COORDINATE = 1e150  # Matplotlib's transforms overflow not far above this


class Box(NamedTuple):
    """A rectangle, given by its lower left and upper right corners."""

    low: tuple[float, float]
    high: tuple[float, float]

    def cut(self, axis: int, at: float) -> tuple["Box | None", "Box | None"]:
        """Return the parts below and above a line; None for a side that the box does not reach."""
        if at < self.low[axis]:
            return None, self
        if at > self.high[axis]:
            return self, None
        if axis == 0:
            return Box(self.low, (at, self.high[1])), Box((at, self.low[1]), self.high)
        return Box(self.low, (self.high[0], at)), Box((self.low[0], at), self.high)

    def holds(self, points: Floats) -> NDArray[np.bool_]:
        """Say which points are inside."""
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=-1))

    def corners(self) -> list[tuple[float, float]]:
        """List the four corners, anticlockwise."""
        return [self.low, (self.high[0], self.low[1]), self.high, (self.low[0], self.high[1])]


def view_of(points: Floats, margin: float = 0.12, squareness: float = 5.0) -> Box:
    """Return a box around the points: a square, unless it is over `squareness` times as long."""
    if np.abs(points).max() > LARGEST_COORDINATE:
        raise ValueError(f"coordinates beyond {LARGEST_COORDINATE:g} cannot be drawn")
    low, high = points.min(axis=0), points.max(axis=0)
    centre, sides = (low + high) / 2, high - low
    if sides.min() == 0 or sides.max() <= squareness * sides.min():
        sides[:] = sides.max() or 2.0
    # A view much narrower than its distance from the origin would have no floats in it.
    reach = np.maximum(sides * (0.5 + margin), np.maximum(np.abs(centre) * 1e-12, 1e-150))
    return Box(tuple(centre - reach), tuple(centre + reach))


def cells(root: Node, view: Box) -> Iterator[tuple[Node, Box]]:
    """Yield each node whose cell is in view, with the part in view, from the top level down."""
    waiting = deque([(root, view)])
    while waiting:
        node, box = waiting.popleft()
        yield node, box
        for child, part in zip(
            (node.left, node.right), box.cut(node.axis, node.split), strict=True
        ):
            if child and part:
                waiting.append((child, part))


def split_line(node: Node, box: Box) -> list[tuple[float, float]]:
    """Return the ends of a node's split within its cell: none if it passes outside the view."""
    below, above = box.cut(node.axis, node.split)
    return [above.low, below.high] if below and above else []


def ball(centre: tuple[float, ...], radius: float, p: float) -> Floats:
    """Return the outline of the points at Lp distance `radius`: a diamond, circle or square."""
    angles = np.linspace(0, 2 * np.pi, 8 * 30, endpoint=False)  # a vertex falls on every corner
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    rays /= np.abs(rays).max(axis=1, keepdims=True)  # so that a large p cannot underflow
    return np.asarray(centre + radius * rays / np.linalg.norm(rays, ord=p, axis=1, keepdims=True))
