"""Finding the fastest peer for a search without running every peer in full.

Every peer runs a miniature of the problem, and the leading trees try each leaf size on it. The
leaders, one from each library, then index all the points and answer a slice of the queries. The
winner meets nearkin.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import Peer, Search, installed_peers
from benchmarks.problem import Problem
from benchmarks.race import Call, Sliced, clock, race, settle
from benchmarks.results import Array, Bench, Result, Unavailable

_MINIATURE_ROWS = 20_000
_MINIATURE_VALUES = 1_500_000
_WIDEST_TREE = 64  # beyond this a tree visits every leaf, and takes many seconds to build
_NARROWEST_SCAN = 4  # below this a scan of many points is hundreds of times slower than a tree
# How far behind in the miniature a library may be, and still reach the full size. Trees change
# places there, as their queries start to miss the cache.
_TREE_MARGIN, _OTHER_MARGIN = 2.5, 1.4


@dataclass(frozen=True)
class _Trial:
    """What a peer's run on a slice says about the whole problem."""

    peer: Peer
    search: Search
    build_seconds: float
    call_seconds: float
    seconds_per_query: float

    def seconds(self, problem: Problem, queries: int) -> float:
        building = 0.0 if problem.stage == "query" else self.build_seconds
        return building + self.call_seconds + self.seconds_per_query * queries


def _smallest_slice(peer: Peer, problem: Problem) -> int:
    """Return the fewest queries that show a peer at full speed. Matrix products need most."""
    if problem.metric in ("manhattan", "chebyshev"):
        return 16
    return 128 if peer.is_tree else 512


def _steady(call: Call) -> tuple[float, Any]:
    """Time a call, twice if it is quick: one hiccup must not put the fastest peer out."""
    seconds, answer = clock(call)
    return min(seconds, clock(call)[0]) if seconds < 0.1 else seconds, answer


def _try(peer: Peer, problem: Problem, long_enough: float) -> _Trial:
    points, queries = problem.as_dtype(peer.dtype)
    build_seconds, search = _steady(partial(peer.build, points, problem.metric))
    if problem.stage == "build":
        return _Trial(peer, search, build_seconds, 0.0, 0.0)
    call_seconds = _steady(partial(search, queries[:1], problem.k))[0]
    long_enough = max(long_enough, 4 * call_seconds)  # or the cost of a call hides the rest
    count = _smallest_slice(peer, problem)
    while True:
        batch = queries[problem.sample(count)]
        seconds = _steady(partial(search, batch, problem.k))[0]
        if seconds >= long_enough or count >= len(queries):
            call_seconds = min(call_seconds, seconds / 2)
            per_query = (seconds - call_seconds) / len(batch)
            return _Trial(peer, search, build_seconds, call_seconds, per_query)
        count = int(count * max(2, 1.3 * long_enough / seconds))


def _rank(peers: list[Peer], problem: Problem, long_enough: float) -> list[tuple[float, _Trial]]:
    trials = []
    for previous, peer in zip([None, *peers], peers, strict=False):
        if previous is None or previous.module != peer.module:
            settle()
        trials.append(_try(peer, problem, long_enough))
    costs = [(trial.seconds(problem, len(problem.queries)), trial) for trial in trials]
    return sorted(costs, key=lambda entry: entry[0])


def _leaders(peers: list[Peer], miniature: Problem, margin: float) -> list[Peer]:
    """Return the best peer of each library that comes within ``margin`` times the fastest."""
    ranked = _rank(peers, miniature, 0.004)
    best_of_library: dict[str, Peer] = {}
    for seconds, trial in ranked:
        if seconds <= ranked[0][0] * margin:
            best_of_library.setdefault(trial.peer.module, trial.peer)
    return list(best_of_library.values())


def _fastest(problem: Problem) -> _Trial:
    rows, width = problem.points.shape
    step = -(-rows // min(_MINIATURE_ROWS, _MINIATURE_VALUES // width))
    queries = problem.queries[problem.sample(max(len(problem.queries) // step, 512))]
    miniature = replace(problem, points=problem.points[::step].copy(), queries=queries)

    peers = installed_peers(problem.metric, problem.dtypes)
    finalists = []
    if width <= _WIDEST_TREE:
        margin = _TREE_MARGIN if problem.stage == "query" else _OTHER_MARGIN
        for tree in _leaders([peer for peer in peers if peer.is_tree], miniature, margin):
            finalists.append(_rank(tree.at_each_leaf_size(), miniature, 0.01)[0][1].peer)
    if width >= _NARROWEST_SCAN and problem.stage != "build":
        finalists += _leaders(
            [peer for peer in peers if not peer.is_tree], miniature, _OTHER_MARGIN
        )
    if not finalists:
        raise Unavailable("no peer is installed")
    return _rank(finalists, problem, 0.05)[0][1]


def race_search(problem: Problem, bench: Bench) -> Result:
    """Race ``Index``, with its default settings, against the fastest peer for the problem."""
    from nearkin import Index

    best = _fastest(problem)
    peer, k, total = best.peer, problem.k, len(problem.queries)
    points, queries = problem.as_dtype(peer.dtype)
    whole = best.seconds(problem, total)
    count = total
    if problem.stage != "build" and whole > bench.patience:
        count = max(int(total * bench.patience / whole), _smallest_slice(peer, problem))
    rows = problem.sample(count)
    queries = queries[rows] if len(rows) < total else queries

    # A build ends with one query, so that neither side can put work off until it is searched.
    algorithm = "kd_tree" if problem.stage == "build" else "auto"
    build = partial(Index, problem.points, problem.metric, algorithm=algorithm)
    index = build() if problem.stage == "query" else None

    def ours() -> tuple[Array, Array]:
        return (build() if index is None else index).query(problem.queries, k)

    def theirs() -> Array:
        search = best.search if problem.stage == "query" else peer.build(points, problem.metric)
        return np.asarray(search(queries, k))

    factor = whole / best.seconds(problem, len(rows))
    return race(
        ours,
        {str(peer): Sliced(theirs, factor)},
        lambda answer, indices: problem.check(answer[0], answer[1], rows, indices),
    )
