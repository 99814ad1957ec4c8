import os
import subprocess
import sys
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, futures_of
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from nearkin import Index
from nearkin.distributed import DaskIndex, tasks

rng = np.random.default_rng(0)
POINTS, QUERIES = rng.random((600, 3)), rng.random((50, 3))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(0, 6), min_size=1, max_size=20).filter(sum),
    limit=st.sampled_from([np.inf, 0.5, np.array([0.0, 0.5, 1.0, 2.0, np.inf])]),
    data=st.data(),
)
def test_any_blocks_give_the_answer_of_one_index(sizes, limit, data):
    grid = np.random.default_rng(len(sizes)).integers(0, 3, (sum(sizes) + 5, 2)) + 0.5
    points, queries = grid[5:], grid[:5]
    k = data.draw(st.integers(1, len(points)))
    index = DaskIndex(da.from_array(points, (tuple(sizes), 1)))
    with pytest.MonkeyPatch.context() as patch:  # with one thread, every chunk has a scout
        patch.setattr("nearkin.distributed.index.CPU_COUNT", data.draw(st.sampled_from([1, 64])))
        found = index.query(da.from_array(queries, (2, 1)), k, max_distance=limit)
    assert (found[0].shape, found[0].dtype, found[1].dtype) == ((5, k), np.float64, np.int64)
    assert_equal(dask.compute(*found), Index(points).query(queries, k, max_distance=limit))


def test_unknown_chunk_sizes_and_index_options():
    points, queries = da.from_array(POINTS, (100, 3)), da.from_array(QUERIES, (20, 3))
    index = DaskIndex(points[points[:, 0] > 0.5], "cosine")
    found = index.query(queries[queries[:, 1] > 0.5], 4)
    kept = POINTS[POINTS[:, 0] > 0.5]
    assert len(index) == len(kept)
    assert_equal(dask.compute(*found), Index(kept, "cosine").query(QUERIES[QUERIES[:, 1] > 0.5], 4))


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_any_number_of_queries(count):
    queries = np.random.default_rng(1).random((count, 3))
    index = DaskIndex(da.from_array(POINTS, (300, 3)))
    assert_equal(dask.compute(*index.query(queries, 2)), Index(POINTS).query(queries, 2))
    assert index.classify(queries, np.arange(600)).compute().shape == (count,)
    assert index.regress(queries, np.arange(600)).compute().shape == (count,)


def test_blocks_are_read_once_and_queries_wait_for_compute():
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    def lazily(array, rows):
        return da.from_array(array, (rows, 3)).map_blocks(read, meta=array[:0])

    index = DaskIndex(lazily(POINTS, 200))
    found = index.query(lazily(QUERIES, 50), 3)
    assert reads == [200] * 3
    dask.compute(*found)
    assert reads == [200] * 3 + [50]


def test_merging_is_a_tree():
    rows = DaskIndex(da.from_array(POINTS, (6, 3))).query(QUERIES, 3)[1]
    merges = [t for t in dict(rows.dask).values() if getattr(t, "func", None) is tasks.merge]
    assert max(len(task.dependencies) for task in merges) == 8
    assert_array_equal(rows, Index(POINTS).query(QUERIES, 3)[1])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_predictions_match_scikit_learn(weights):
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    labels = np.array(["fig", "pear", "plum"], object)[np.arange(600) % 3]
    values = POINTS @ [1, 2, 3]
    index, queries = DaskIndex(da.from_array(POINTS, (70, 3))), da.from_array(QUERIES, (7, 3))
    assert_array_equal(
        index.classify(queries, da.from_array(labels, 250), 4, weights=weights).compute(),
        KNeighborsClassifier(4, weights=weights).fit(POINTS, labels).predict(QUERIES),
    )
    assert_allclose(
        index.regress(queries, values, 4, weights=weights).compute(),
        KNeighborsRegressor(4, weights=weights).fit(POINTS, values).predict(QUERIES),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: DaskIndex(da.ones(5)), "2-D"),
        (lambda index: DaskIndex(da.ones((0, 3))), "at least one row"),
        (lambda index: DaskIndex(da.ones((4, 3)), "taxi"), "metric"),
        (lambda index: DaskIndex(da.from_array([[0], [1], [np.nan]], 2)), "block 1"),
        (lambda index: index.query(QUERIES, 601), "k must"),
        (lambda index: index.query(QUERIES, 1.5), "k must"),
        (lambda index: index.query(QUERIES[:, :2]), "3 columns"),
        (lambda index: index.query(None), "3 columns"),
        (lambda index: index.query(QUERIES, max_distance=[1, 2]), "max_distance"),
        (lambda index: index.query([[0, 0, np.inf]])[0].compute(), "chunk 0"),
        (lambda index: index.classify(QUERIES, [1, 2]), "labels"),
        (lambda index: index.regress(QUERIES, np.ones(600), weights="far"), "weights"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(DaskIndex(da.from_array(POINTS, (300, 3))))


def test_without_dask_the_error_names_the_extra():
    code = "import sys; sys.modules['dask'] = None; import nearkin.distributed"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "nearkin[dask]" in done.stderr


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # health checks: any port
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # it depends on timing
        Client(n_workers=2, threads_per_worker=1, set_as_default=False, **options) as client,
    ):
        yield client


def test_blocks_stay_on_their_workers(client):
    queries = da.from_array(np.tile(QUERIES, (10, 1)), (50, 3))
    with client.as_current(), dask.config.set(scheduler=client):
        index = DaskIndex(da.from_array(POINTS, (150, 3)))
        blocks = futures_of(index._blocks)
        found = dask.compute(*index.query(queries, 3))
    received = client.run(
        lambda dask_worker: [e["keys"] for e in dask_worker.transfer_incoming_log]
    )
    moved = {key for log in received.values() for keys in log for key in keys}
    assert moved
    assert not moved & {block.key for block in blocks}
    assert_equal(found, Index(POINTS).query(queries.compute(), 3))


def test_a_worker_killed_during_a_query_changes_no_answer(client, tmp_path):
    def die_once(block, marker):
        if not Path(marker).exists():
            Path(marker).touch()
            time.sleep(0.2)  # let other searches finish, so that their answers are lost too
            os._exit(1)
        return block

    queries = da.from_array(QUERIES, (10, 3))
    fatal = queries.blocks[-1].map_blocks(die_once, tmp_path / "died", meta=QUERIES[:0])
    with client.as_current(), dask.config.set(scheduler=client):
        index = DaskIndex(da.from_array(POINTS, (75, 3)))
        holders = client.who_has(futures_of(index._blocks))
        found = dask.compute(*index.query(da.concatenate([queries.blocks[:-1], fatal]), 5))
    assert {worker for held in holders.values() for worker in held} - set(client.nthreads())
    assert_equal(found, Index(POINTS).query(QUERIES, 5))
