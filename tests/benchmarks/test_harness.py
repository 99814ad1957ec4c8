import json

import numpy as np
import pytest
from numpy.testing import assert_equal

from benchmarks import race as racing
from benchmarks import report
from benchmarks.__main__ import measure
from benchmarks.machine import describe
from benchmarks.memory import run_python
from benchmarks.problem import Problem
from benchmarks.race import Sliced, need, race
from benchmarks.results import Bench, Result, Row
from benchmarks.table import HEADINGS, cells
from benchmarks.workloads import all_rows


@pytest.fixture
def bench(tmp_path):
    return Bench(None, tmp_path)


@pytest.fixture(autouse=True)
def stated_times(monkeypatch):
    """Each call returns (seconds, answer) itself, so nothing here depends on a clock."""
    monkeypatch.setattr(racing, "clock", lambda call: call())
    monkeypatch.setattr(racing, "settle", lambda: None)


def test_the_ratio_is_to_the_fastest_peer_with_slices_scaled_up():
    peers = {"slow": lambda: (0.9, 7), "sliced": Sliced(lambda: (0.1, 7), 4)}
    result = race(lambda: (0.2, 7), peers, assert_equal)
    assert (result.against, result.ratio, result.estimated) == ("sliced", 2, True)


@pytest.mark.parametrize(
    ("verdict", "function"),
    [
        ("met", lambda bench: Result(1, 2, "peer")),
        ("lost", lambda bench: Result(1, 1.99, "peer")),
        ("wrong", lambda bench: race(lambda: (1, 7), {"peer": lambda: (9, 8)}, assert_equal)),
        ("failed", lambda bench: run_python("1 / 0")),
        ("skipped", lambda bench: bench.load("mnist")),
        ("skipped", lambda bench: need("a_peer_that_is_not_installed.part")),
    ],
)
def test_verdicts(bench, verdict, function):
    record = measure(Row("topic/row", 2, function), bench)
    assert dict(zip(HEADINGS, cells(record), strict=True))["verdict"] == verdict


def test_row_names_are_distinct_and_name_a_topic():
    names = [row.name for row in all_rows()]
    assert len(set(names)) == len(names)
    assert [name for name in names if "/" not in name] == []


def test_the_report_replaces_only_what_is_between_the_markers(bench, tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"before\n{report.START}\nstale\n{report.END}\nafter\n")
    files = [tmp_path / "first.json", tmp_path / "second.json"]
    for file, theirs in zip(files, (3, 1.5), strict=True):
        row = Row("topic/row", 2, lambda bench, theirs=theirs: Result(1, theirs, "peer"))
        file.write_text(json.dumps({"machine": describe(), "rows": [measure(row, bench)]}))
    report.main([*map(str, files), "--page", str(page)])
    text = page.read_text("utf-8")
    assert text.startswith("before\n")
    assert text.endswith("\nafter\n")
    assert "stale" not in text
    assert "| row | 1.00 s | 1.50 s | 1.50x | 2x | **lost** |" in text
    assert (tmp_path / "images/performance.png").stat().st_size


@pytest.mark.parametrize(
    ("distances", "indices", "complaint"),
    [
        ([0.0, 1.5], [0, 1], "wrong distances"),
        ([0.0, 0.0], [0, 0], "repeated"),
        ([0.0, 3.0], [0, 2], "nearer"),
    ],
)
def test_the_check_of_a_search_catches_wrong_answers(distances, indices, complaint):
    problem = Problem(np.array([[0.0], [1.0], [3.0]]), np.array([[0.0]]), k=2)
    rows, right = np.array([0]), np.array([[0, 1]])
    problem.check(np.array([[0.0, 1.0]]), right, rows, right)
    with pytest.raises(AssertionError, match=complaint):
        problem.check(np.array([distances]), np.array([indices]), rows, right)
