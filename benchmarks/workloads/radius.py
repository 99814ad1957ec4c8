"""Radius searches in space, and nearest places on the globe."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import data
from benchmarks.machine import CORES
from benchmarks.race import Call, Sliced, need, race
from benchmarks.results import Array, Bench, Result, Row

_POINTS, _QUERIES, _HITS = 1_000_000, 100_000, 30
_RADIUS = (_HITS / _POINTS / (4 / 3 * np.pi)) ** (1 / 3)


def rows() -> Iterator[Row]:
    yield Row("radius/search 3-D, 30 hits", 3, partial(_radius, counting=False))
    yield Row("radius/count 3-D, 30 hits", 3, partial(_radius, counting=True))
    yield Row("haversine/100k places", 100, _haversine)


def _radius_peers(points: Array, queries: Array, counting: bool) -> dict[str, Call | Sliced]:
    """Each call gives the number of hits for each query, or a list of them."""
    peers: dict[str, Call | Sliced] = {}
    for leaf in (16, 32):
        tree = need("scipy.spatial").cKDTree(points, leaf, balanced_tree=False)
        peers[f"SciPy, leaf {leaf}"] = partial(
            tree.query_ball_point,
            *(queries, _RADIUS),
            workers=CORES,
            return_sorted=False,
            return_length=counting,
        )
        if find_spec("flannrust"):
            tree = need("flannrust").KDTree(points, leaf, threads=CORES)
            peers[f"flannrust, leaf {leaf}"] = partial(_flannrust_hits, tree, queries, counting)
    # These two have run far behind the others, so a tenth of the queries is enough to show it.
    few = queries[: len(queries) // 10]
    tree = need("sklearn.neighbors").KDTree(points)
    peers["scikit-learn"] = Sliced(partial(tree.query_radius, few, _RADIUS, False, counting), 10)
    if find_spec("pynanoflann"):
        tree = need("pynanoflann").KDTree(leaf_size=16)
        tree.fit(points)
        search = partial(tree.radius_neighbors, few, _RADIUS, False, n_jobs=CORES)
        peers["pynanoflann"] = Sliced(search, 10)
    return peers


def _flannrust_hits(tree: Any, queries: Array, counting: bool) -> Any:
    return tree.query_radius(queries, _RADIUS**2, sorted=not counting, workers=CORES)[0]


def _radius(bench: Bench, counting: bool) -> Result:
    from nearkin import Index

    points = data.uniform(_POINTS).astype(np.float32)
    queries = data.uniform(_QUERIES, seed=1).astype(np.float32)
    index = Index(points)

    def check(ours: Any, theirs: Any) -> None:
        # A peer in float32 may put a point on the very edge of the ball on its other side.
        if counting:
            counts = [len(hits) if np.ndim(hits) else hits for hits in theirs[:2000]]
            assert np.mean(ours[:2000] == counts) > 0.995
        else:
            found = np.split(ours[1], ours[2][1:2001])
            agree = [set(a) == set(b) for a, b in zip(found, theirs[:2000], strict=False)]
            assert np.mean(agree) > 0.995

    search = partial(index.count_within if counting else index.within, queries, _RADIUS)
    return race(search, _radius_peers(points, queries, counting), check)


def _haversine(bench: Bench) -> Result:
    from nearkin import Index
    from nearkin.space import EARTH_RADIUS_KM

    points, queries = data.places(100_000), data.places(100_000, seed=1)
    radians, few = np.radians(points), np.radians(queries[:5000])
    neighbors = need("sklearn.neighbors")
    peers: dict[str, Call | Sliced] = {}
    for leaf in (10, 40):
        model = neighbors.NearestNeighbors(
            algorithm="ball_tree", metric="haversine", leaf_size=leaf, n_jobs=CORES
        ).fit(radians)
        search = partial(model.kneighbors, few, 10)
        peers[f"scikit-learn BallTree, leaf {leaf}"] = Sliced(search, len(queries) / len(few))

    def check(ours: tuple[Array, Array], theirs: tuple[Array, Array]) -> None:
        assert_allclose(ours[0][: len(few)], theirs[0] * EARTH_RADIUS_KM, atol=1e-6)

    return race(partial(Index(points, "haversine").query, queries, 10), peers, check)
