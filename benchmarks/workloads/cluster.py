"""``DaskIndex`` on a real cluster of two worker processes, on loopback with no dashboard."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_equal

from benchmarks import data
from benchmarks.memory import with_peak
from benchmarks.race import clock, need, race
from benchmarks.results import Array, Bench, Result, Row

_WORKERS, _K = 2, 10
_BLOCKS, _BLOCK_ROWS = 10, 5_000_000


def rows() -> Iterator[Row]:
    yield Row("cluster/MNIST on two workers", 0.7, _mnist, peer=False)
    yield Row("cluster/worker killed, same answer", None, _killed, peer=False)
    for what, target in {"build": None, "100k queries": None, "client memory": 5}.items():
        yield Row(f"cluster/50M from Zarr, {what}", target, partial(_large, what=what), peer=False)


@contextmanager
def _cluster() -> Iterator[Any]:
    with need("distributed").Client(
        n_workers=_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # health checks: on any free port
        silence_logs=logging.CRITICAL,
    ) as client:
        client.run(_load_kernels)
        yield client


def _load_kernels() -> None:
    from nearkin.distributed import DaskIndex

    dask = need("dask")
    points = data.uniform(20_000).astype(np.float32)
    with dask.config.set(scheduler="synchronous"):
        _answer(DaskIndex(need("dask.array").from_array(points, (10_000, 3))), points)


def _answer(index: Any, queries: Array) -> Any:
    return need("dask").compute(*index.query(queries, _K))


def _mnist(bench: Bench) -> Result:
    from nearkin import Index

    train, test = data.mnist(bench)
    np.save(path := bench.scratch / "mnist.npy", train)
    with _cluster():
        from nearkin.distributed import DaskIndex

        index = DaskIndex(_blocks(partial(_share_of, path), _WORKERS, train[::_WORKERS]))
        alone = partial(Index(train, threads=_WORKERS).query, test, _K)
        alone()
        result = race(partial(_answer, index, test), {"Index on two threads": alone}, assert_equal)
    return replace(result, peak=None, their_peak=None)


def _block(number: int, count: int) -> Array:
    return data.uniform(count, seed=100 + number).astype(np.float32)


def _share_of(path: Path, number: int) -> Array:
    return np.split(np.load(path), _WORKERS)[number]


def _blocks(read: Callable[[int], Array], count: int, like: Array) -> Any:
    """Return a Dask array whose blocks the workers make or read for themselves."""
    pieces, da = map(need("dask").delayed(read), range(count)), need("dask.array")
    return da.concatenate([da.from_delayed(piece, like.shape, like.dtype) for piece in pieces])


def _generated(blocks: int, count: int) -> Any:
    return _blocks(partial(_block, count=count), blocks, np.empty((count, 3), np.float32))


def _killed(bench: Bench) -> Result:
    from nearkin import Index

    psutil, queries = need("psutil"), data.uniform(200_000, seed=1).astype(np.float32)
    expected = Index(np.concatenate([_block(i, 250_000) for i in range(8)])).query(queries, _K)
    with _cluster() as client:
        from nearkin.distributed import DaskIndex

        index = DaskIndex(_generated(8, 250_000))
        undisturbed = clock(partial(_answer, index, queries))[0]
        victim = psutil.Process(client.cluster.workers[0].pid)

        def disturbed() -> Any:
            futures = client.compute(index.query(queries, _K))
            time.sleep(undisturbed / 3)
            assert not futures[0].done(), "the query ended before the worker was killed"
            victim.kill()
            return tuple(client.gather(futures))

        seconds, answer = clock(disturbed)
    assert_equal(answer, expected)
    return Result(seconds, undisturbed, "the same query undisturbed")


@cache
def _fifty_million(bench: Bench) -> dict[str, Result]:
    """Measure three rows at once, as they share a store that takes a while to write."""
    from nearkin import Index

    need("zarr")
    path, queries = bench.scratch / "points.zarr", data.uniform(100_000, seed=1).astype(np.float32)
    with _cluster():
        from nearkin.distributed import DaskIndex

        _generated(_BLOCKS, _BLOCK_ROWS).to_zarr(path)
        stored = need("dask.array").from_zarr(path)

        def build_and_query() -> tuple[float, float, Any]:
            building, index = clock(partial(DaskIndex, stored))
            return building, *clock(partial(_answer, index, queries))

        (building, querying, answer), client_peak = with_peak(build_and_query)

    one_building, index = clock(lambda: Index(stored.compute(), threads=_WORKERS))
    one_querying, expected = clock(partial(index.query, queries, _K))
    assert_equal(answer, expected)
    return {
        "build": Result(building, one_building, "one Index of all the points"),
        "100k queries": Result(querying, one_querying, "one Index of all the points"),
        "client memory": Result(client_peak or 0, stored.nbytes, "the size of the points", "B"),
    }


def _large(bench: Bench, what: str) -> Result:
    return _fifty_million(bench)[what]
