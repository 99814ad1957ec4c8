import pytest
from numpy.testing import assert_equal

from benchmarks import race as racing
from benchmarks.__main__ import measure
from benchmarks.memory import run_python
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
