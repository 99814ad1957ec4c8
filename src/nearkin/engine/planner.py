"""Chooses between the tree and the scan, from the data, the metric, k and the batch.

Costs are rough counts of processor cycles. The scan's follows from the shape of the data. The
tree's depends on how the points lie, so it is found by walking a few of the real queries. Only one
of the two is held at a time, and a change has to pay for itself.
"""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.answers import Answer, Counts, Neighbours
from nearkin.engine.arrays import NO_INT64, Array
from nearkin.engine.inputs import NO_FILTER, Filter, Queries
from nearkin.engine.kdtree.tree import Tree
from nearkin.engine.metrics import Metric
from nearkin.engine.scan.scan import Scan
from nearkin.engine.scan.screening import pair_cost, survivor_cost

_ALWAYS_TREE = 5
"""With at most this many axes, no scan can compete."""
_WORTH_CHANGING = 3e6
_PROBES = 16


class Plan(NamedTuple):
    """The algorithm that an index is using, "kd_tree" or "brute", and why."""

    algorithm: str
    reason: str

    def __str__(self) -> str:
        return f"{self.algorithm}: {self.reason}"


def starts_with_tree(size: int, dimensions: int, algorithm: str, metric: Metric) -> bool:
    """Whether to build a tree before seeing any queries."""
    if algorithm != "auto":
        return algorithm == "kd_tree"
    small = dimensions <= 32 and size * dimensions <= 32768
    return dimensions <= _ALWAYS_TREE or small or metric.periods is not None


class Planner:
    """Holds one set of points, in the form that suits the queries it is getting."""

    def __init__(
        self,
        source: Array,
        dtype: np.dtype[Any],
        metric: Metric,
        algorithm: str,
        threads: int | None,
    ) -> None:
        self._dtype = dtype
        self.size: int = len(source)
        self.dimensions: int = source.shape[1]
        self.searcher: Tree | Scan
        self._settled = algorithm != "auto" or self.dimensions <= _ALWAYS_TREE
        self._settled |= metric.periods is not None
        self._asked = self._next_review = 0
        self._reviewing = threading.Lock()
        if starts_with_tree(self.size, self.dimensions, algorithm, metric):
            self.searcher = Tree(source, dtype, metric.scales, threads)
            self._reason = "few dimensions" if self.dimensions <= _ALWAYS_TREE else "few points"
            self._reason = self._reason if metric.periods is None else "the space is periodic"
        else:
            self.searcher = Scan(source, dtype, threads, metric.is_mild)
            self._reason = "too few queries so far to repay building a tree"
        if algorithm != "auto":
            self._reason = "asked for"

    @property
    def plan(self) -> Plan:
        """The algorithm in use, and why."""
        return Plan("kd_tree" if isinstance(self.searcher, Tree) else "brute", self._reason)

    def choose(
        self, metric: Metric, queries: Queries, answer: Answer, threads: int | None
    ) -> Tree | Scan:
        """Return the searcher to answer `queries` with."""
        # While one thread reviews the plan, the others carry on with it.
        if not self._settled and self._reviewing.acquire(blocking=False):
            try:
                self._asked += len(queries.values)
                if isinstance(self.searcher, Tree):
                    self._review_tree(self.searcher, metric, queries, answer, threads)
                elif self._asked >= self._next_review:
                    self._review_scan(self.searcher, metric, queries, answer, threads)
            finally:
                self._reviewing.release()
        return self.searcher

    def build_cost(self, size: int) -> float:
        """Return the cycles that building a tree on `size` of these points takes."""
        return 2e5 + size * (
            math.log2(size + 1) * (1.5 + 0.7 * self.dimensions) + 3 * self.dimensions
        )

    def scan_cost(self, k: int) -> float:
        """Return the cycles that the scan takes for one query."""
        survivors = min(self.size, 64 + 1.5 * k * math.log(self.size / k + 1))
        each = survivor_cost(self.dimensions * self._dtype.itemsize)
        return self.size * pair_cost(self.dimensions) + survivors * each

    def step_cost(self) -> float:
        """Return the cycles that the tree takes for one node or leaf."""
        return 130.0 + 12 * self.dimensions

    def _tree_cost(self, steps: float, k: int) -> float:
        return steps * self.step_cost() + 120 * k

    def _review_tree(
        self, tree: Tree, metric: Metric, queries: Queries, answer: Answer, threads: int | None
    ) -> None:
        if self._asked < 16 * _PROBES or self._asked * self.size < _WORTH_CHANGING / 8:
            return
        scan_cost = self.scan_cost(answer.usual_k)
        asked, self._asked, self._next_review = self._asked, 0, 0
        tree_cost = self._tree_cost(
            count_steps(tree, metric, queries, NO_FILTER, answer), answer.usual_k
        )
        if asked * (tree_cost - 1.1 * scan_cost) > _WORTH_CHANGING + self.build_cost(self.size):
            positions = np.argsort(tree.points.rows)
            self.searcher = Scan(tree.coordinates(positions), self._dtype, threads, metric.is_mild)
            self._reason = _compared(scan_cost, tree_cost, "a tree")
            self._next_review = 2 * asked

    def _review_scan(
        self, scan: Scan, metric: Metric, queries: Queries, answer: Answer, threads: int | None
    ) -> None:
        scan_cost, build = self.scan_cost(answer.usual_k), self.build_cost(self.size)
        # Coding the points is a cost of the scan too, of about ten cycles a value for few queries.
        allowed = (
            scan_cost
            + (min(self._asked, 8) * self.size * (10 + self.dimensions / 4) - build) / self._asked
        )
        if allowed < scan_cost / 4 or self._asked * allowed < _WORTH_CHANGING:
            return
        self._next_review = 4 * self._asked
        source = scan.coordinates(slice(None))
        if self.dimensions > 24 and _too_many_directions(source):
            self._reason = "the points spread in too many directions for a tree to prune"
            return
        tree_cost = 0.0
        if self.size >= 4096 and build > 0.03 * self._asked * scan_cost:
            # A tree on an eighth of the points is cheap to try. The more of it that a walk visits,
            # the closer the full tree comes to eight times the work.
            small = Tree(source[::8], self._dtype, metric.scales, threads)
            steps = count_steps(small, metric, queries, NO_FILTER, answer, 8)
            per_leaf = 170 / self._dtype.itemsize
            tree_cost = self._tree_cost(
                steps * (1 + 5 * min(1, steps * per_leaf / small.size) ** 0.5), answer.usual_k
            )
        if tree_cost < 1.3 * allowed:
            tree = Tree(source, self._dtype, metric.scales, threads)
            tree_cost = self._tree_cost(
                count_steps(tree, metric, queries, NO_FILTER, answer), answer.usual_k
            )
            if tree_cost < scan_cost:
                self.searcher, self._reason = tree, _compared(tree_cost, scan_cost, "a scan")
                self._asked, self._next_review = 0, 0
                return
        self._reason = _compared(scan_cost, tree_cost + build / self._asked, "a tree")


def _compared(cost: float, other_cost: float, other: str) -> str:
    return f"a trial puts {other} at {other_cost / cost:.1f} times the work"


def count_steps(
    tree: Tree, metric: Metric, queries: Queries, wanted: Filter, answer: Answer, thinned: int = 1
) -> float:
    """Walk a few queries, and return their mean steps, with the root. `thinned` divides k."""
    few = queries.select(slice(None, None, len(queries.values) // _PROBES + 1))
    count, k = len(few.values), min(-(-answer.usual_k // thinned), tree.size)
    trial: Answer = Neighbours.empty(count, k)
    if isinstance(answer, Counts):
        trial = Counts(np.empty(count, np.int64))
    return 1 + tree.search(metric, few._replace(own=NO_INT64), wanted, trial, 1) / count


def _too_many_directions(source: Array) -> bool:
    """Whether near neighbours are farther apart than the few axes that a tree can split extend."""
    sample = source[:: len(source) // 256 + 1].astype(np.float64)
    with np.errstate(all="ignore"):
        sample -= sample.mean(axis=0)
        sample /= np.abs(sample).max()
        squares = np.einsum("ij,ij->i", sample, sample)
        apart = squares[:8, None] + squares - 2 * np.einsum("ik,jk->ij", sample[:8], sample)
        np.fill_diagonal(apart, np.inf)
        widest = np.sort(sample.var(axis=0))[-int(math.log2(len(source))) :]
        return bool(np.median(apart.min(axis=1)) > 4 * widest.sum())
