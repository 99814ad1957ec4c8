"""The other exact searches, behind one interface, with the settings worth trying for each."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.machine import CORES
from benchmarks.results import Array

Search = Callable[[Array, int], Array]  # (queries, k) -> row numbers

LEAF_SIZES = (16, 32, 64)
_NORMS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@dataclass(frozen=True)
class Peer:
    """One library's algorithm at one choice of settings. A ``leaf`` of 0 means it has none."""

    library: str
    module: str
    builder: Callable[["Peer", Any, Array, str], Search]
    is_tree: bool = True
    leaf: int = 16
    dtype: str = "float32"
    threads: int = CORES
    metrics: tuple[str, ...] = tuple(_NORMS)
    dtypes: tuple[str, ...] = ("float32", "float64")

    def __str__(self) -> str:
        settings = [self.library, self.dtype]
        if self.leaf:
            settings.append(f"leaf {self.leaf}")
        if self.threads < CORES:
            settings.append("one thread")
        return ", ".join(settings)

    def build(self, points: Array, metric: str = "euclidean") -> Search:
        """Index the points, which already have this peer's dtype."""
        module = import_module(self.module)
        if metric != "cosine":
            return self.builder(self, module, points, metric)
        # On unit vectors, every library's fastest metric ranks as cosine does.
        search = self.builder(self, module, _unit(points), "euclidean")
        return lambda queries, k: search(_unit(queries), k)

    def at_each_leaf_size(self) -> list["Peer"]:
        """Return this peer at every leaf size worth trying."""
        return [replace(self, leaf=leaf) for leaf in LEAF_SIZES] if self.leaf else [self]


def _unit(points: Array) -> Array:
    return np.asarray(points / np.sqrt(np.einsum("ij,ij->i", points, points))[:, None])


def _scipy(peer: Peer, spatial: Any, points: Array, metric: str, **options: bool) -> Search:
    tree = spatial.cKDTree(points, peer.leaf, balanced_tree=False, **options)
    return lambda queries, k: tree.query(queries, k, p=_NORMS[metric], workers=peer.threads)[1]


def _pykdtree(peer: Peer, kdtree: Any, points: Array, metric: str) -> Search:
    tree = kdtree.KDTree(points, peer.leaf)
    return lambda queries, k: tree.query(queries, k)[1]


def _flannrust(peer: Peer, flannrust: Any, points: Array, metric: str, norm: str) -> Search:
    tree = flannrust.KDTree(points, peer.leaf, norm, threads=peer.threads)
    return lambda queries, k: tree.query(queries, k, workers=peer.threads)[1]


def _pynanoflann(peer: Peer, pynanoflann: Any, points: Array, metric: str) -> Search:
    tree = pynanoflann.KDTree(leaf_size=peer.leaf, metric=f"l{_NORMS[metric]}")
    tree.fit(points)
    return lambda queries, k: tree.kneighbors(queries, k, n_jobs=peer.threads)[1]


def _estimator(peer: Peer, neighbors: Any, points: Array, metric: str) -> Search:
    model = neighbors.NearestNeighbors(
        algorithm="kd_tree" if peer.is_tree else "brute",
        leaf_size=peer.leaf or 30,
        metric=metric,
        n_jobs=peer.threads,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(points)
    return lambda queries, k: model.kneighbors(queries, k)[1]


def _faiss(peer: Peer, faiss: Any, points: Array, metric: str) -> Search:
    code = {"euclidean": "METRIC_L2", "manhattan": "METRIC_L1", "chebyshev": "METRIC_Linf"}[metric]
    return lambda queries, k: faiss.knn(queries, points, k, getattr(faiss, code))[1]


_L2 = ("euclidean",)
_PEERS = (
    Peer("SciPy", "scipy.spatial", _scipy),
    Peer("SciPy loose nodes", "scipy.spatial", partial(_scipy, compact_nodes=False)),
    Peer("pykdtree", "pykdtree.kdtree", _pykdtree, metrics=_L2),
    Peer("flannrust", "flannrust", partial(_flannrust, norm="l2"), metrics=_L2),
    Peer("flannrust simple", "flannrust", partial(_flannrust, norm="l2_simple"), metrics=_L2),
    Peer("pynanoflann", "pynanoflann", _pynanoflann, metrics=("euclidean", "manhattan")),
    Peer("scikit-learn tree", "sklearn.neighbors", _estimator),
    Peer("intelex tree", "sklearnex.neighbors", _estimator, leaf=0, metrics=_L2),
    Peer("scikit-learn brute", "sklearn.neighbors", _estimator, is_tree=False, leaf=0),
    Peer("intelex brute", "sklearnex.neighbors", _estimator, is_tree=False, leaf=0),
    Peer("faiss", "faiss", _faiss, is_tree=False, leaf=0, dtypes=("float32",)),
)


def installed_peers(metric: str, dtypes: tuple[str, ...]) -> list[Peer]:
    """Import every installed peer that has the metric, and return each at each of its dtypes."""
    metric = "euclidean" if metric == "cosine" else metric
    found = []
    for peer in _PEERS:
        if metric in peer.metrics and find_spec(peer.module.partition(".")[0]):
            import_module(peer.module)
            found += [replace(peer, dtype=dtype) for dtype in dtypes if dtype in peer.dtypes]
    return found
