"""Every method of ``nearkin.spatial.KDTree`` against the same call on SciPy's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import data
from benchmarks.race import need, race
from benchmarks.results import Array, Bench, Result, Row

_HITS = 20


@dataclass(frozen=True)
class _Side:
    """One library's two trees, the points in them, and a radius that finds about ``_HITS``."""

    kind: Any
    tree: Any
    other: Any
    points: Array
    queries: Array
    r: float
    workers: dict[str, int]


def _same_neighbours(ours: Any, theirs: Any) -> None:
    assert_allclose(ours[0], theirs[0], rtol=1e-12)
    assert_array_equal(ours[1], theirs[1])


def _same_trees(ours: Any, theirs: Any) -> None:
    _same_neighbours(ours.query(theirs.data[:100], 3), theirs.query(theirs.data[:100], 3))


def _same_lists(ours: Any, theirs: Any) -> None:
    assert list(ours) == list(theirs)


def _same_pairs(ours: Any, theirs: Any) -> None:
    if isinstance(ours, set):
        assert ours == theirs
    else:
        assert_array_equal(np.sort(ours @ [1 << 32, 1]), np.sort(theirs @ [1 << 32, 1]))


def _same_matrix(ours: Any, theirs: Any) -> None:
    def entries(matrix: Any) -> tuple[Array, Array]:
        if isinstance(matrix, np.ndarray):
            pairs, values = np.column_stack([matrix["i"], matrix["j"]]), matrix["v"]
        elif isinstance(matrix, dict):
            pairs, values = np.array(list(matrix.keys())), np.array(list(matrix.values()))
        else:
            pairs, values = np.column_stack(matrix.coords), matrix.data
        keys = pairs @ np.array([1 << 32, 1])
        order = keys.argsort()
        return values[order], keys[order]

    _same_neighbours(entries(ours), entries(theirs))


def _matrix(output_type: str) -> Callable[[_Side], Any]:
    return lambda s: s.tree.sparse_distance_matrix(s.other, s.r, output_type=output_type)


def _bins(side: _Side, **options: Any) -> Any:
    edges = np.linspace(0, 3 * side.r, 31)[1:]
    return side.tree.count_neighbors(side.other, edges, cumulative=False, **options)


def _weighted(side: _Side) -> Any:
    weights = side.points[:, 0], side.queries[:, 0]
    return side.tree.count_neighbors(side.other, 3 * side.r, weights=weights)


def _query(side: _Side, **options: Any) -> Any:
    return side.tree.query(side.queries, **options, **side.workers)


def _ball(side: _Side, **options: Any) -> Any:
    return side.tree.query_ball_point(side.queries, side.r, **options, **side.workers)


# Each call, its check, its rows when large (0 for none), and its target then. The target is 1
# where Python's containers take the time, and where SciPy counts whole pairs of nodes at once.
_CALLS: dict[str, tuple[Callable[[_Side], Any], Callable[[Any, Any], None], int, float]] = {
    "KDTree()": (lambda s: s.kind(s.points), _same_trees, 500_000, 2),
    "query k=1": (_query, _same_neighbours, 200_000, 2),
    "query k=10": (partial(_query, k=10), _same_neighbours, 100_000, 2),
    "query k=[2,5] p=1": (partial(_query, k=[2, 5], p=1), _same_neighbours, 100_000, 2),
    "query, periodic": (partial(_query, k=10), _same_neighbours, 100_000, 2),
    "query, one point": (lambda s: s.tree.query(s.queries[0], 3), _same_neighbours, 0, 0),
    "query_ball_point, one point": (
        lambda s: s.tree.query_ball_point(s.queries[0], s.r, return_sorted=True),
        *(_same_lists, 0, 0),
    ),
    "query_ball_point": (_ball, _same_lists, 50_000, 1),
    "query_ball_point lengths": (partial(_ball, return_length=True), assert_allclose, 100_000, 2),
    "query_ball_tree": (lambda s: s.tree.query_ball_tree(s.other, s.r), _same_lists, 50_000, 1),
    "query_pairs set": (lambda s: s.tree.query_pairs(s.r), _same_pairs, 50_000, 1),
    "query_pairs ndarray": (
        lambda s: s.tree.query_pairs(s.r, output_type="ndarray"),
        *(_same_pairs, 200_000, 2),
    ),
    "count_neighbors": (lambda s: s.tree.count_neighbors(s.other, s.r), assert_allclose, 10**5, 1),
    "count_neighbors wide": (
        lambda s: s.tree.count_neighbors(s.other, 0.3),
        *(assert_allclose, 20_000, 1),
    ),
    "count_neighbors 30 bins": (_bins, assert_allclose, 20_000, 1),
    "count_neighbors weights": (_weighted, assert_allclose, 20_000, 1),
    "sparse_distance_matrix dok": (_matrix("dok_matrix"), _same_matrix, 15_000, 1),
    "sparse_distance_matrix dict": (_matrix("dict"), _same_matrix, 15_000, 1),
    "sparse_distance_matrix coo": (_matrix("coo_matrix"), _same_matrix, 100_000, 2),
    "sparse_distance_matrix ndarray": (_matrix("ndarray"), _same_matrix, 100_000, 2),
}


def rows() -> Iterator[Row]:
    for name, (_, _, count, target) in _CALLS.items():
        if count:
            title = f"scipy/{name}, {count // 1000}k"
            yield Row(title, target, partial(_race, name=name, count=count))
    for name in _CALLS:
        yield Row(f"scipy, 150 rows/{name}", 1, partial(_race, name=name, count=150))


def _race(bench: Bench, name: str, count: int) -> Result:
    from nearkin.spatial import KDTree

    call, check = _CALLS[name][:2]
    points, queries = data.uniform(count), data.uniform(count, seed=1)
    r = (_HITS / count / (4 / 3 * np.pi)) ** (1 / 3)
    boxsize = 1 if "periodic" in name else None

    def prepare(kind: Any, **workers: int) -> Callable[[], Any]:
        tree, other = kind(points, boxsize=boxsize), kind(queries, boxsize=boxsize)
        return partial(call, _Side(kind, tree, other, points, queries, r, workers))

    # On a small input SciPy is quicker without its threads.
    scipy = prepare(need("scipy.spatial").cKDTree, workers=-1 if count > 1000 else 1)
    return race(prepare(KDTree), {"SciPy": scipy}, check)
