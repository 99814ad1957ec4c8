"""Small calls, where the Python around the search is most of the cost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.peers import Peer, Search, installed_peers
from benchmarks.problem import Problem
from benchmarks.race import race
from benchmarks.results import Array, Bench, Result, Row


def rows() -> Iterator[Row]:
    yield Row("calls/one query a call, 3-D", 2, _one_in_space)
    yield Row("calls/one query a call, 256-D", 2, _one_embedding)
    yield Row("calls/1,000 points, 100 queries", 1, _tiny)


def _on_one_thread_too(peers: list[Peer]) -> list[Peer]:
    return [*peers, *(replace(peer, threads=1) for peer in peers)]


def _one_in_space(bench: Bench) -> Result:
    problem = Problem(data.uniform(100_000), data.uniform(500, seed=1), dtypes=("float64",))
    scipy = next(p for p in installed_peers("euclidean", problem.dtypes) if p.library == "SciPy")
    return _one_at_a_time(problem, replace(scipy, threads=1).at_each_leaf_size())


def _one_embedding(bench: Bench) -> Result:
    points = bench.load("wordllama256").astype(np.float32)
    peers = installed_peers("euclidean", ("float32",))
    # Of the trees, flannrust is the one that keeps up with a scan at this width.
    peers = [peer for peer in peers if not peer.is_tree or peer.library == "flannrust"]
    return _one_at_a_time(Problem(points, data.jittered(points[::1000])), peers)


def _one_at_a_time(problem: Problem, peers: list[Peer]) -> Result:
    """Race a loop over the queries, and report the time of one call."""
    from nearkin import Index

    index, k, count = Index(problem.points), problem.k, len(problem.queries)
    singles = list(problem.queries[:, None])

    def loop(search: Search) -> list[Array]:
        return [search(query, k) for query in singles]

    def check(ours: list[tuple[Array, Array]], theirs: list[Array]) -> None:
        distances, indices = (np.concatenate(parts) for parts in zip(*ours, strict=True))
        problem.check(distances, indices, np.arange(count), np.concatenate(theirs))

    calls = {str(peer): partial(loop, peer.build(problem.points)) for peer in peers}
    result = race(lambda: [index.query(query, k) for query in singles], calls, check)
    return replace(result, ours=result.ours / count, theirs=result.theirs / count)


def _tiny(bench: Bench) -> Result:
    from nearkin import Index

    problem = Problem(data.uniform(1000), data.uniform(100, seed=1))
    libraries = _on_one_thread_too(installed_peers("euclidean", problem.dtypes))

    def theirs(peer: Peer) -> Array:
        points, queries = problem.as_dtype(peer.dtype)
        return peer.build(points)(queries, problem.k)

    return race(
        lambda: Index(problem.points).query(problem.queries, problem.k),
        {str(peer): partial(theirs, peer) for peer in libraries},
        lambda ours, indices: problem.check(ours[0], ours[1], np.arange(100), indices),
    )
