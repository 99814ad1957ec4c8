"""An index that changes, and one that is shared between threads and processes."""

import _thread
import multiprocessing
import pickle
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from numpy.testing import assert_array_equal

from nearkin import Index
from nearkin.engine import threads
from tests.reference import all_distances, assert_same, nearest, within

SIZES = st.sampled_from([0, 1, 3, 30, 300])


class Changes(RuleBasedStateMachine):
    """The reference keeps every point ever added, and a mask of those still there."""

    @initialize(
        seed=st.integers(0, 999),
        size=st.sampled_from([0, 1, 50, 1200]),
        levels=st.sampled_from([2, 30]),
        algorithm=st.sampled_from(["kd_tree", "brute"]),
    )
    def start(self, seed, size, levels, algorithm):
        self.random, self.levels = np.random.default_rng(seed), levels
        self.points, self.live = self.make(size), np.ones(size, bool)
        self.index = Index(self.points, algorithm=algorithm)

    def make(self, count):
        return self.random.integers(0, self.levels, (count, 2)) / 2

    @rule(count=SIZES)
    def add(self, count):
        new = self.make(count)
        assert_array_equal(self.index.add(new), len(self.points) + np.arange(count))
        self.points, self.live = (
            np.vstack([self.points, new]),
            np.append(self.live, np.ones(count, bool)),
        )

    @rule(count=SIZES)
    def remove(self, count):
        ids = self.random.permutation(np.flatnonzero(self.live))[:count]
        self.index.remove(ids)
        self.live[ids] = False

    @rule()
    def fail(self):
        absent = self.random.choice([-1, len(self.points), *np.flatnonzero(~self.live)[:2]])
        with pytest.raises(ValueError, match=f"row {absent} is not in the index"):
            self.index.remove([*np.flatnonzero(self.live)[:2], absent])
        with pytest.raises(ValueError, match="row 1"):
            self.index.add([[0, 0], [np.nan, 0]])

    @rule(by_file=st.booleans())
    def store_and_restore(self, by_file):
        if not by_file:
            self.index = pickle.loads(pickle.dumps(self.index))
            return
        with tempfile.TemporaryDirectory() as folder:
            self.index.save(Path(folder, "index"))
            self.index = Index.load(Path(folder, "index"))

    @precondition(lambda self: self.live.sum() > 3)
    @rule()
    def ask_about_the_stored_points(self):
        ids = np.flatnonzero(self.live)
        others = self.live & (np.arange(len(self.live)) != ids[:, None])
        assert_same(
            self.index.query(None, 3),
            nearest(all_distances(self.points, self.points[ids]), 3, others),
        )

    @invariant()
    def answers_as_a_fresh_index_would(self):
        assert_array_equal(self.index.ids, np.flatnonzero(self.live))
        queries = self.make(5)
        table, k = all_distances(self.points, queries), min(8, len(self.index))
        assert_same(self.index.within(queries, 1), within(table, self.live & (table <= 1)))
        if k:
            kept, labels = self.random.random(len(self.live)) < 0.7, np.arange(len(self.live)) % 2
            assert_same(self.index.query(queries, k), nearest(table, k, self.live))
            assert_same(
                self.index.query(queries, k, where=kept), nearest(table, k, self.live & kept)
            )
            found = self.index.query(queries, k, different=(labels, [0] * 5))
            assert_same(found, nearest(table, k, self.live & (labels != 0)))


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=60, stateful_step_count=15)


def test_space_is_reclaimed():
    index = Index(np.random.default_rng(0).random((50_000, 3)))
    full = index.nbytes
    for start in range(0, 45_000, 1000):
        index.remove(np.arange(start, start + 1000))
    assert index.nbytes < full / 4


def test_a_removal_that_fails_halfway_changes_nothing(monkeypatch):
    index = Index(np.arange(100.0)[:, None])
    index.remove([0])
    with monkeypatch.context() as patch:
        patch.setattr("nearkin.engine.forest.Part", lambda *_: _thread.exit())
        with pytest.raises(SystemExit):
            index.remove(np.arange(1, 60))
    index.remove([99])
    assert index.ids.tolist() == list(range(1, 99))


def test_a_query_sees_all_of_a_change_or_none_of_it():
    index, done = Index(np.random.default_rng(0).random((5000, 2)) + 5), threading.Event()
    index.count_within([[0, 0]], 1)

    def watch():
        seen = set()
        while not done.is_set():
            seen.add(tuple(np.diff(index.within([[0, 0], [0.1, 0]], 1)[2])))
        return seen

    with ThreadPoolExecutor(2) as pool:
        watchers = [pool.submit(watch) for _ in range(2)]
        for _ in range(150):
            index.remove(index.add(np.linspace([0, 0], [0.5, 0.5], 40)))
        done.set()
    assert set.union(*(watcher.result() for watcher in watchers)) <= {(0, 0), (40, 40)}


def test_many_threads_query_one_index_while_it_plans():
    points = np.random.default_rng(0).normal(size=(20_000, 7))
    index, expected = Index(points), Index(points, algorithm="kd_tree").query(points[:1500], 4)
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(lambda _: index.query(points[:1500], 4), range(12)):
            assert_same(found, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_query_and_change_whatever_the_parent_was_doing():
    index = Index(np.random.default_rng(0).random((30_000, 3)), threads=2)
    expected = index.query(None, 3)

    def use():
        assert_same(index.query(None, 3), expected)
        index.remove([0])

    child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
    with index._store.writing():  # as if another thread were adding
        child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_ctrl_c_stops_a_call_that_would_take_minutes(algorithm):
    points = np.random.default_rng(0).normal(size=(400_000, 40))
    index = Index(points, algorithm=algorithm)
    expected = index.query(points[:50], 2)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        index.query(points, 2)
    assert_same(index.query(points[:50], 2), expected)


def test_an_error_on_any_thread_reaches_the_caller_and_stops_the_rest():
    started = []

    def task(start, stop):
        started.append(start)
        if start == 3:
            raise LookupError(start)

    with pytest.raises(LookupError):
        threads.run_spans(task, 100_000, 1, 4)
    assert len(started) < 100_000
