"""Puts trees and searches into words, for the terminal and for the captions of pictures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING

from nearkin.textbook.distance import POWERS
from nearkin.textbook.node import Node, Point
from nearkin.textbook.steps import Backtrack, Cross, Descend, Keep, Measure, Prune, Step

if TYPE_CHECKING:
    from nearkin.textbook.search import Search
    from nearkin.textbook.tree import KDTree

MOST_COORDINATES_SHOWN = 8
MOST_DIGITS_TYPED = 10


def axis_names(dimensions: int) -> tuple[str, ...]:
    """Return x, y and z while they last, or else x1, x2 and so on."""
    if dimensions <= 3:
        return tuple("xyz"[:dimensions])
    return tuple(f"x{axis + 1}" for axis in range(dimensions))


def coordinate(value: float, beside: float | None = None) -> str:
    """Write a coordinate in full if a person might have typed it, or else like a distance."""
    is_short = float(f"{value:.{MOST_DIGITS_TYPED}g}") == value or value.is_integer()
    return _digits(value) if is_short else length(value, beside, decimals=4)


def length(value: float, beside: float | None = None, decimals: int = 3) -> str:
    """Round a number, but no further than tells it from the one that it stands `beside`."""

    def rounded(number: float, places: int) -> float:
        is_plain = 0.1 <= abs(number) < 1e15
        return round(number, places) if is_plain else float(f"{number:.{places}g}")

    for places in range(decimals, 17):
        if beside is None or beside == value or rounded(value, places) != rounded(beside, places):
            return _digits(rounded(value, places))
    return _digits(value)


def label(point: Point) -> str:
    """Write a point in brackets."""
    if len(point) > MOST_COORDINATES_SHOWN:
        return f"({', '.join(map(coordinate, point[:4]))}, ...)"
    return f"({', '.join(map(coordinate, point))})"


def count(number: int, noun: str) -> str:
    """Write '1 point' or '2 points'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def extent(tree: KDTree) -> str:
    """Write '6 points in 2 dimensions'."""
    return f"{count(len(tree), 'point')} in {count(tree.dimensions, 'dimension')}"


def heading(tree: KDTree) -> str:
    """Introduce a tree."""
    return f"A kd-tree of {extent(tree)}"


def plane(node: Node, names: Sequence[str]) -> str:
    """Write a node's split as 'x = 7'."""
    return f"{names[node.axis]} = {coordinate(node.split)}"


def outline(
    node: Node, names: Sequence[str], max_levels: int | None, lead: str = "", indent: str = ""
) -> Iterator[str]:
    """Yield a line for the node, and for each below it."""
    line = lead + label(node.point)
    if node.children:
        line += f"  splits at {plane(node, names)}"
        if max_levels is not None and node.depth + 1 >= max_levels:
            yield f"{line}, with {count(_size(node) - 1, 'point')} below"
            return
    yield line
    for child in node.children:
        branch, rail = ("└─", "   ") if child is node.children[-1] else ("├─", "│  ")
        side = "left" if child is node.left else "right"
        yield from outline(child, names, max_levels, f"{indent}{branch} {side} ", indent + rail)


def sentence(step: Step, names: Sequence[str]) -> str:
    """Say what a step did, and why."""
    here = label(step.node.point)
    match step:
        case Descend(node) if not node.children:
            return f"Reach {here}, a leaf."
        case Descend(node, value, side, child):
            relation = "is less than" if side == "left" else "is not less than"
            ours, theirs = coordinate(value, node.split), coordinate(node.split, value)
            why = f"{names[node.axis]} = {ours} {relation} {theirs}"
            return f"At {here}, go {side}: {why}." + ("" if child else " That side is empty.")
        case Measure(_, distance, radius):
            said = f"Measure {here}: it is {length(distance, radius)} away"
            if distance > radius:
                return f"{said}, outside the radius of {length(radius, distance)}."
            return (
                f"{said}, a tie, which the earlier row wins."
                if distance == radius < inf
                else f"{said}."
            )
        case Keep(_, _, radius, dropped):
            said = f"Keep {here}" + (f" in place of {label(dropped.point)}." if dropped else ".")
            return said if radius == inf else f"{said} The radius is now {length(radius)}."
        case Backtrack():
            return f"Back up to {here}."
        case Cross(node, _, radius) if radius == inf:
            return f"Cross {plane(node, names)}: fewer than k points are kept so far."
        case Cross(node, gap, radius):
            return f"Cross {plane(node, names)}: {_gap(gap, 'within', radius)}."
        case Prune(node, gap, radius, child):
            skipped = count(_size(child), "point")
            return (
                f"Prune at {plane(node, names)}: {_gap(gap, 'more than', radius)}. Skip {skipped}."
            )
    raise TypeError(f"not a step of a search: {step!r}")


def goal(search: Search) -> str:
    """Say what is looked for."""
    k, p = len(search.nodes), search.tree.p
    metric = next((name.title() for name, power in POWERS.items() if power == p), f"L{p:g}")
    wanted = "nearest point" if k == 1 else f"{k:,} nearest points"
    return f"Search for the {wanted} to {label(search.query)}, by {metric} distance"


def neighbours(search: Search) -> list[str]:
    """Write each point of the answer as '(2, 3) at 1.803'."""
    found = zip(search.points, search.distances, strict=True)
    return [f"{label(point)} at {length(distance)}" for point, distance in found]


def effort(search: Search) -> str:
    """Say how much of a full scan the search came to."""
    return f"Computed {search.measured:,} of {count(len(search.tree), 'distance')}."


def story(search: Search, max_steps: int | None) -> str:
    """Tell a whole search: the goal, the numbered steps and the answer."""
    shown = search.steps[:max_steps]
    width = len(str(len(shown))) + 2
    lines = [f"{goal(search)}:"]
    for number, step in enumerate(shown, start=1):
        lines.append(f"{number:>{width}}. {sentence(step, search.tree.names)}")
    if len(shown) < len(search.steps):
        lines.append(f"  ... and {count(len(search.steps) - len(shown), 'more step')}.")
    lines += ["", "Nearest:"]
    for text, index in zip(neighbours(search), search.indices, strict=True):
        lines.append(f"  {text}, index {index}")
    return "\n".join([*lines, effort(search)])


def _digits(value: float) -> str:
    return repr(value).removesuffix(".0")


def _gap(gap: float, relation: str, radius: float) -> str:
    return f"the gap of {length(gap, radius)} is {relation} the radius of {length(radius, gap)}"


def _size(node: Node) -> int:
    return sum(1 for _ in node.walk())
