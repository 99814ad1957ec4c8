"""Finding the fastest peer for a search without running every peer in full.

Every peer runs a miniature of the problem, and the leading trees try each leaf size on it. The
leaders, one from each library, then index all the points and answer a slice of the queries. The
winner meets nearkin, and so do up to two close runners-up.
"""

from dataclasses import replace
from functools import partial
from itertools import groupby

from benchmarks.peers import Peer, installed_peers
from benchmarks.problem import PeerMissed, Problem
from benchmarks.race import Sliced, clock, race, settle
from benchmarks.results import Array, Bench, Result, Unavailable

_MINIATURE_ROWS = 20_000
_MINIATURE_VALUES = 1_500_000
_WIDEST_TREE = 64  # beyond this a tree visits every leaf, and takes many seconds to build
_NARROWEST_SCAN = 4  # below this a scan of many points is hundreds of times slower than a tree
# How far behind in the miniature a library may be, and still reach the full size. Trees change
# places there, as their queries start to miss the cache.
_TREE_MARGIN, _OTHER_MARGIN = 2.5, 1.4
_CLOSE = 1.7  # a peer within this of the lead runs again, as one hiccup must not put it out
_TIED = 1.5  # a slice cannot tell peers this close apart


class _Trial:
    """A peer's index of the points, and what its runs on slices say about the whole problem."""

    def __init__(self, peer: Peer, problem: Problem, long_enough: float) -> None:
        self.peer, self._problem, self._runs = peer, problem, 0
        points, self._queries = problem.as_dtype(peer.dtype)
        self._build = partial(peer.build, points, problem.metric)
        self._building, self.search = clock(self._build)
        self._call = self._per_query = 0.0
        if problem.stage == "build":
            return
        self._call = min(self._time_slice(1), self._time_slice(1))
        long_enough = max(long_enough, 4 * self._call)  # or the cost of a call hides the rest
        self._count = min(_smallest_slice(peer, problem), len(self._queries))
        while (seconds := self._time_slice(self._count)) < long_enough:
            if self._count == len(self._queries):
                break
            longer = int(self._count * max(2, 1.3 * long_enough / seconds))
            self._count = min(longer, len(self._queries))
        self._call = min(self._call, seconds / 2)
        self._per_query = (seconds - self._call) / self._count

    def _time_slice(self, count: int) -> float:
        self._runs += 1  # new queries each time, or their leaves would be waiting in the cache
        batch = self._queries[self._problem.sample(count, self._runs)]
        return clock(partial(self.search, batch, self._problem.k))[0]

    def run_again(self) -> None:
        if self._problem.stage != "query" and self._building < 0.2:
            self._building = min(self._building, clock(self._build)[0])
        if self._per_query > 0 and self._per_query * self._count < 0.2:
            seconds = self._time_slice(self._count)
            self._per_query = min(self._per_query, max(seconds - self._call, 0) / self._count)

    def seconds(self, queries: int | None = None) -> float:
        building = 0.0 if self._problem.stage == "query" else self._building
        return building + self._call + self._per_query * (queries or len(self._queries))


def _smallest_slice(peer: Peer, problem: Problem) -> int:
    """Return the fewest queries that show a peer at full speed. Matrix products need most."""
    if problem.metric in ("manhattan", "chebyshev"):
        return 16
    return 128 if peer.is_tree else 512


def _rank(peers: list[Peer], problem: Problem, long_enough: float, reruns: int) -> list[_Trial]:
    """Return a trial of each peer, the fastest first."""
    trials: list[_Trial] = []
    for peer in peers:
        if not trials or trials[-1].peer.module != peer.module:
            settle()
        trials.append(_Trial(peer, problem, long_enough))
    for _ in range(reruns):
        lead = min(trial.seconds() for trial in trials)
        for _, library in groupby(trials, lambda trial: trial.peer.module):
            if close := [trial for trial in library if trial.seconds() < _CLOSE * lead]:
                settle()
                for trial in close:
                    trial.run_again()
    return sorted(trials, key=_Trial.seconds)


def _leaders(peers: list[Peer], miniature: Problem, margin: float) -> list[Peer]:
    """Return the best peer of each library that comes within ``margin`` times the fastest."""
    ranked = _rank(peers, miniature, 0.004, reruns=1)
    best_of_library: dict[str, Peer] = {}
    for trial in ranked:
        if trial.seconds() <= ranked[0].seconds() * margin:
            best_of_library.setdefault(trial.peer.module, trial.peer)
    return list(best_of_library.values())


def _fastest(problem: Problem, barred: tuple[str, ...]) -> list[_Trial]:
    rows, width = problem.points.shape
    step = -(-rows // min(_MINIATURE_ROWS, _MINIATURE_VALUES // width))
    queries = problem.queries[problem.sample(max(len(problem.queries) // step, 512))]
    miniature = replace(problem, points=problem.points[::step].copy(), queries=queries)

    peers = installed_peers(problem.metric, problem.dtypes)
    peers = [peer for peer in peers if peer.library not in barred]
    trees, scans = ([peer for peer in peers if peer.is_tree is kind] for kind in (True, False))
    finalists = []
    if width <= _WIDEST_TREE:
        margin = _TREE_MARGIN if problem.stage == "query" else _OTHER_MARGIN
        for tree in _leaders(trees, miniature, margin):
            finalists.append(_rank(tree.at_each_leaf_size(), miniature, 0.004, reruns=1)[0].peer)
    if width >= _NARROWEST_SCAN and problem.stage != "build":
        finalists += _leaders(scans, miniature, _OTHER_MARGIN)
    if not finalists:
        raise Unavailable("no peer is installed")
    ranked = _rank(finalists, problem, 0.025, reruns=1)
    return [trial for trial in ranked[:3] if trial.seconds() < _TIED * ranked[0].seconds()]


def race_search(problem: Problem, bench: Bench, barred: tuple[str, ...] = ()) -> Result:
    """Race ``Index``, with its default settings, against the fastest peer that answers rightly."""
    from nearkin import Index

    trials, k, total = _fastest(problem, barred), problem.k, len(problem.queries)
    best, count = trials[0], total
    if problem.stage != "build" and best.seconds() > bench.patience:
        count = int(total * bench.patience / best.seconds())
        count = max(count, *(_smallest_slice(trial.peer, problem) for trial in trials))
    rows = problem.sample(count)

    # A build ends with one query, so that neither side can put work off until it is searched.
    algorithm = "kd_tree" if problem.stage == "build" else "auto"
    build = partial(Index, problem.points, problem.metric, algorithm=algorithm)
    index = build() if problem.stage == "query" else None

    def ours() -> tuple[Array, Array]:
        return (build() if index is None else index).query(problem.queries, k)

    def theirs(trial: _Trial) -> Sliced:
        points, queries = problem.as_dtype(trial.peer.dtype)
        queries, factor = queries[rows], trial.seconds() / trial.seconds(len(rows))
        if problem.stage == "query":
            return Sliced(partial(trial.search, queries, k), factor)
        return Sliced(lambda: trial.peer.build(points, problem.metric)(queries, k), factor)

    checked: list[Peer] = []

    def check(answer: tuple[Array, Array], indices: Array) -> None:
        checked.append(trials[len(checked)].peer)
        problem.check(answer[0], answer[1], rows, indices)

    try:
        return race(ours, {str(trial.peer): theirs(trial) for trial in trials}, check)
    except PeerMissed as missed:
        library = checked[-1].library
        result = race_search(problem, bench, (*barred, library))
        return replace(result, against=f"{result.against} ({library} {missed})")
