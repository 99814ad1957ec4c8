"""Counting the pairs of points within each of many radii, with or without weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.compile import kernel
from nearkin.engine.simd.lanes import bits, count_bits
from nearkin.engine.simd.memory import load
from nearkin.index import Index
from nearkin.spatial.arguments import Array, real_array
from nearkin.spatial.pairs import Join

Weights = tuple[Array | None, Array | None]
Builder = Callable[[Array], Index]

_LANES = 32
_PADDING, _UNWEIGHTED = np.full(_LANES, np.inf), np.empty(0)
_FEW_RADII, _FEW_PAIRS, _SAMPLE = 2, 100_000, 16
_WORTH_CUTTING = 200  # pairs for each query and point, above which listing costs more
_WEIGHING = 8  # how many plain counts a weighted one costs


def pair_weights(weights: object, sizes: tuple[int, int], same_tree: bool) -> Weights:
    """Return the weights of the two trees' points, each ``None`` if not given."""
    if weights is None:
        return None, None
    if not isinstance(weights, tuple):
        if not same_tree:
            raise ValueError("with two different trees, weights must be a tuple, one for each")
        weights = weights, weights
    if len(weights) != 2:
        raise ValueError(f"a tuple of weights must have 2 entries, not {len(weights)}")
    return _checked(weights[0], sizes[0]), _checked(weights[1], sizes[1])


def _checked(weights: Array | None, size: int) -> Array | None:
    if weights is None:
        return None
    weights = real_array(weights).astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(f"a tree of {size} points needs {size} weights, not {weights.shape}")
    return weights


class Side(NamedTuple):
    """One tree's points, each with a weight unless ``weights`` is None."""

    points: Array
    weights: Array | None

    def select(self, rows: Array) -> "Side":
        """Return the points with these row numbers."""
        return Side(self.points.take(rows, 0), None if self.weights is None else self.weights[rows])

    def total(self, factors: Array) -> Any:
        """Add up a number for each point, times the point's weight."""
        return (factors if self.weights is None else factors * self.weights).sum()

    def halves(self) -> tuple["Side", "Side"]:
        """Cut the points in two across their widest axis."""
        middle, columns = len(self.points) // 2, self.points.T.astype(np.float64, order="C")
        order = columns[(columns.max(axis=1) / 2 - columns.min(axis=1) / 2).argmax()].argpartition(
            middle
        )
        return self.select(order[:middle]), self.select(order[middle:])


def count_in_shells(
    asking: Side, stored: Side, index: Index, build: Builder, edges: Array
) -> Array:
    """Count the pairs with ``edges[i - 1] < distance <= edges[i]``. The edges ascend.

    ``index`` holds the stored points, and ``build`` makes a tree for some of them.
    """
    is_weighted = asking.weights is not None or stored.weights is not None
    shells: Array = np.zeros(len(edges), float if is_weighted else np.int64)
    if listed := _shells_to_list(index, asking.points, edges, stored.weights is not None):
        shells[:listed] = _list_shells(asking, stored, index, edges[:listed])
    inner = shells.sum() if 0 < listed < len(edges) else 0
    for shell, edge in enumerate(edges[listed:].tolist(), listed):
        if stored.weights is None:
            total = asking.total(index.count_within(asking.points, edge))
        else:
            total = _weigh_ball(asking, stored, build, edge)
        shells[shell], inner = total - inner, total
    return shells


def _list_shells(asking: Side, stored: Side, index: Index, edges: Array) -> Any:
    """Fill the shells by visiting every pair in them."""
    padded = np.concatenate([edges, _PADDING])
    first, second = (_UNWEIGHTED if s.weights is None else s.weights for s in (asking, stored))

    def tally(pile: Array) -> Array:
        totals = np.zeros(len(edges))
        _tally(pile, padded, first, second, totals)
        return totals

    return sum(Join(index, asking.points, float(edges[-1])).digest(tally), np.zeros(len(edges)))


def _weigh_ball(asking: Side, stored: Side, build: Builder, radius: float) -> Any:
    """Weigh the pairs within one radius, visiting few besides those near it.

    The engine counts points but cannot weigh them. So a query that reaches all the points takes
    their total weight, and one that reaches only some asks each quarter of them again.
    """
    assert stored.weights is not None
    index = build(stored.points)
    counts = index.count_within(asking.points, radius)
    reaches_all = counts == len(index)
    total = asking.total(reaches_all) * stored.weights.sum()
    counts[reaches_all] = 0
    rest = asking.select(np.flatnonzero(counts))
    if counts.sum() < _FEW_PAIRS + _WORTH_CUTTING * (len(rest.points) + len(index)):
        return total + _list_shells(rest, stored, index, np.array([radius]))[0]
    quarters = [quarter for half in stored.halves() for quarter in half.halves()]
    return total + sum(_weigh_ball(rest, part, build, radius) for part in quarters)


def _shells_to_list(index: Index, queries: Array, edges: Array, weighted: bool) -> int:
    """Return how many of the inner shells to fill by listing their pairs. The rest are counted.

    One listing serves many shells, but costs as much as the ball holds. A count serves one shell,
    and costs about as much as lies at the ball's surface.
    """
    if len(edges) <= _FEW_RADII and not weighted:
        return 0
    if len(queries) * len(index) < _FEW_PAIRS or not len(edges):
        return len(edges)
    sample = queries[:: len(queries) // _SAMPLE + 1]
    found = index.count_within(np.tile(sample, (len(edges), 1)), edges.repeat(len(sample)))
    inside = found.reshape(len(edges), -1).mean(axis=1)
    # Costs for one query, in units of listing one pair.
    counting = 40 + 4 * np.minimum(inside, len(index) - inside) ** (1 - 1 / index.dimensions)
    counting *= _WEIGHING if weighted else 1
    costs = np.append(0, 40 + inside) + np.append(counting[::-1].cumsum()[::-1], 0)
    return int(costs.argmin())


@kernel
def _tally(pile: Array, edges: Array, first: Array, second: Array, totals: Array) -> None:
    """Add each pair's weight to its shell. The edges end with ``_LANES`` infinite ones."""
    for number in range(len(pile)):
        pair, shell, left = pile[number], 0, len(totals)
        while left > _LANES:  # bisect until one comparison covers the edges that are left
            half = left >> 1
            shell += half * (edges[shell + half - 1] < pair.v)
            left -= half
        if left > 1:
            shell += count_bits(bits(load(edges, shell, _LANES) < pair.v))
        weight = first[pair.i] if len(first) else 1.0
        totals[shell] += weight * second[pair.j] if len(second) else weight
