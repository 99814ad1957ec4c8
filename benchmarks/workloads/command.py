"""The main job from end to end: classifying MNIST from CSV files with one command."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.memory import Finished, run_nearkin, run_python
from benchmarks.race import need, race
from benchmarks.results import Bench, Result, Row, Unavailable

_PANDAS_AND_SCIKIT_LEARN = """
import sys, pandas
from sklearn.neighbors import KNeighborsClassifier
train, test = (pandas.read_csv(path, header=None).to_numpy() for path in sys.argv[1:])
model = KNeighborsClassifier(3, n_jobs=-1).fit(train[:, 1:].astype("float32", "C"), train[:, 0])
print(model.score(test[:, 1:].astype("float32", "C"), test[:, 0]))
"""


def rows() -> Iterator[Row]:
    yield Row("command/evaluate MNIST from CSV", 4, _time)
    yield Row("command/evaluate MNIST, memory", 1, _memory, peer=False)


def mnist_files(bench: Bench) -> list[Path]:
    """Write MNIST's two CSV files, once a run: the label, then 784 pixels, with no header."""
    paths = [bench.scratch / f"mnist_{part}.csv" for part in ("train", "test")]
    for part, path in zip(("train", "test"), paths, strict=True):
        if not path.exists():
            table = np.column_stack([bench.load("mnist", f"{name}_{part}") for name in "yX"])
            need("polars").from_numpy(table).write_csv(path, include_header=False)
    return paths


def _evaluate(bench: Bench) -> Finished:
    options = "--target first --scale none --ties first --metric euclidean --weights uniform -k 3"
    finished = run_nearkin("evaluate", *mnist_files(bench), *options.split(), "--json")
    assert json.loads(finished.output)["score"] == 0.9705
    return finished


def race_the_script(
    bench: Bench, ours: Callable[[], Finished], check: Callable[[float, float], None]
) -> Result:
    """Race a run of ``evaluate --json`` against the script. ``check`` gets the two scores."""
    need("pandas")
    peaks = []

    def check_scores(our_run: Finished, their_run: Finished) -> None:
        check(json.loads(our_run.output)["score"], float(their_run.output))
        peaks.extend([our_run.peak, their_run.peak])

    script = partial(run_python, _PANDAS_AND_SCIKIT_LEARN, *mnist_files(bench))
    result = race(ours, {"pandas and scikit-learn": script}, check_scores)
    return replace(result, peak=peaks[0], their_peak=peaks[1])


def _time(bench: Bench) -> Result:
    return race_the_script(bench, partial(_evaluate, bench), partial(assert_allclose, atol=0.0005))


def _memory(bench: Bench) -> Result:
    peak = _evaluate(bench).peak
    if peak is None:
        raise Unavailable("needs Linux")
    return Result(peak, 1e9, "the limit", "B")
