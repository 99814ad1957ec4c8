"""Indexes that gain and lose points, and queries that keep only some rows."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import data
from benchmarks.machine import CORES
from benchmarks.race import Call, Sliced, clock, need, race, settle
from benchmarks.results import Array, Bench, Result, Row

if TYPE_CHECKING:
    from nearkin import Index

_POINTS, _ROUNDS, _BATCH, _K = 1_000_000, 1000, 100, 10
_MASKED_QUERIES = 100_000


def rows() -> Iterator[Row]:
    yield Row("changes/1,000 rounds of add, remove, query", 2, _rounds)
    yield Row("changes/queries afterwards", 1 / 1.5, _afterwards, peer=False)
    for share in (0.5, 0.01, 0.0001):
        name = f"mask/keep {share * 100:g}%"
        yield Row(name, 2, partial(_mask, share=share))
        yield Row(f"{name}, or index those", 1 / 1.5, partial(_afresh, share=share), peer=False)


def _script() -> tuple[Array, list[tuple[Array, Array, Array]]]:
    """Return the first points, and for each round those to add, to remove and to query."""
    added, queries = (
        data.uniform(_ROUNDS * _BATCH, seed=seed).astype(np.float32).reshape(_ROUNDS, _BATCH, 3)
        for seed in (1, 2)
    )
    removed = np.random.default_rng(3).choice(_POINTS, (_ROUNDS, _BATCH), replace=False)
    return data.uniform(_POINTS).astype(np.float32), list(zip(added, removed, queries, strict=True))


def _play(index: "Index", rounds: list[tuple[Array, Array, Array]]) -> list[Array]:
    answers = []
    for added, removed, queries in rounds:
        index.add(added)
        index.remove(removed)
        answers.append(index.query(queries, _K)[0])
    return answers


def _rounds(bench: Bench) -> Result:
    """The rounds change the index, so each side runs once, from a start that is not timed."""
    from nearkin import Index

    flannrust = need("flannrust")
    points, rounds = _script()

    def play_flannrust(leaf: int, threads: int, count: int) -> tuple[float, list[Array]]:
        tree = flannrust.DynamicKDTree(3, "float32", leaf)
        tree.add_points(points)

        def play(added: Array, removed: Array, queries: Array) -> Array:
            tree.add_points(added)
            for row in removed.tolist():
                tree.remove_point(row)
            return np.asarray(tree.query(queries, _K, workers=threads)[0])

        return clock(lambda: [play(*one_round) for one_round in rounds[:count]])

    settings = [(leaf, threads) for leaf in (10, 32) for threads in {1, CORES}]
    leaf, threads = min(settings, key=lambda setting: play_flannrust(setting[0], setting[1], 50)[0])
    theirs, their_answers = play_flannrust(leaf, threads, _ROUNDS)

    _play(Index(points), rounds[:100])
    index = Index(points)
    index.query(points[:10_000], _K)  # so that the first build is not timed, as the peer's is not
    settle()
    ours, our_answers = clock(partial(_play, index, rounds))
    assert_allclose(our_answers, np.sqrt(their_answers), rtol=1e-4)
    return Result(ours, theirs, f"flannrust DynamicKDTree, leaf {leaf}, workers={threads}")


def _afterwards(bench: Bench) -> Result:
    from nearkin import Index

    points, rounds = _script()
    changed = Index(points)
    _play(changed, rounds)
    added, removed, queries = (np.concatenate(parts) for parts in zip(*rounds, strict=True))
    everything = np.concatenate([points, added])
    live = np.delete(np.arange(len(everything)), removed)
    fresh = {"a fresh index": partial(Index(everything[live]).query, queries, _K)}
    return race(partial(changed.query, queries, _K), fresh, partial(_check_renumbered, live))


def _check_renumbered(rows: Array, ours: tuple[Array, Array], fresh: tuple[Array, Array]) -> None:
    assert_array_equal(ours[0], fresh[0])
    assert_array_equal(ours[1], rows[fresh[1]])


def _masked(share: float) -> tuple[Array, Array, Array]:
    points = data.uniform(_POINTS).astype(np.float32)
    queries = data.uniform(_MASKED_QUERIES, seed=1).astype(np.float32)
    return points, queries, np.random.default_rng(2).random(_POINTS) < share


def _mask(bench: Bench, share: float) -> Result:
    from nearkin import Index

    points, queries, keep = _masked(share)
    few = queries[: max(int(len(queries) * min(20 * share, 1)), 1000)]
    peers: dict[str, Call | Sliced] = {}
    for leaf in (16, 64):
        tree = need("pykdtree.kdtree").KDTree(points, leaf)
        search = partial(tree.query, few, _K, mask=~keep)
        peers[f"pykdtree, leaf {leaf}"] = Sliced(search, len(queries) / len(few))
    return race(
        partial(Index(points).query, queries, _K, where=keep),
        peers,
        lambda ours, theirs: assert_allclose(ours[0][: len(few)], theirs[0], rtol=1e-4),
    )


def _afresh(bench: Bench, share: float) -> Result:
    from nearkin import Index

    points, queries, keep = _masked(share)
    return race(
        partial(Index(points).query, queries, _K, where=keep),
        {"indexing the kept rows": lambda: Index(points[keep]).query(queries, _K)},
        partial(_check_renumbered, np.flatnonzero(keep)),
    )
