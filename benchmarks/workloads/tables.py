"""From a raw table to a tuned and scored model, against scikit-learn's pipeline and grid search."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.memory import run_nearkin
from benchmarks.race import Sliced, need, race
from benchmarks.results import Bench, Result, Row
from benchmarks.workloads.command import mnist_files, race_the_script

KS = (1, 3, 5, 7, 9, 11, 15, 21, 29)
FOLDS = 5


def rows() -> Iterator[Row]:
    yield Row("tables/tune and score, letter", 10, partial(_tuning, name="letter"))
    yield Row("tables/tune and score, housing", 10, partial(_tuning, name="california_housing"))
    yield Row("tables/tuned MNIST against one K", 1, _mnist)


def tuned_pipeline(train: Any, classes: bool, ks: tuple[int, ...] = KS) -> Any:
    """Return the grid search that a careful user of scikit-learn writes for a pandas frame."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

    numbers = list(train.select_dtypes("number"))
    scaled = Pipeline([("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())])
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = ColumnTransformer([("numbers", scaled, numbers)], remainder=one_hot)
    model = KNeighborsClassifier() if classes else KNeighborsRegressor()
    grid = {
        "encode__numbers__scale": [StandardScaler(), MinMaxScaler()],
        "model__n_neighbors": [k for k in ks if k < 0.75 * len(train)],
        "model__weights": ["uniform", "distance"],
        "model__p": [1, 2],
    }
    folds = (StratifiedKFold if classes else KFold)(FOLDS, shuffle=True, random_state=0)
    return GridSearchCV(Pipeline([("encode", encode), ("model", model)]), grid, cv=folds, n_jobs=-1)


def _tuning(bench: Bench, name: str) -> Result:
    from nearkin import TableModel

    pandas = need("pandas")
    table = pandas.DataFrame(bench.load(name)).add_prefix("x").assign(y=bench.load(name, "y"))
    result = TableModel().evaluate(table)
    held = table.index.isin(result.outcomes["row"].to_list())
    train, test = table[~held], table[held]

    features, truth = train.drop(columns="y"), train["y"]

    def pipeline() -> Any:
        # The middle K of the grid stands for all of them, with every other setting tried.
        search = tuned_pipeline(features, "accuracy" in result.measures, (KS[len(KS) // 2],))
        return search.set_params(refit=False).fit(features, truth)

    def no_worse(ours: float, search: Any) -> None:
        best = search.estimator.set_params(**search.best_params_).fit(features, truth)
        theirs = best.score(test.drop(columns="y"), test["y"])
        assert ours >= theirs, f"nearkin scored {ours:.4f}, the pipeline {theirs:.4f}"

    _start_workers()
    peer = {"scikit-learn grid search": Sliced(pipeline, len(KS))}
    return race(lambda: TableModel().evaluate(table).score, peer, no_worse)


def _start_workers() -> None:
    """Keep the cost of starting joblib's processes out of a time that will be multiplied."""
    pandas = need("pandas")
    points = pandas.DataFrame({"x": np.arange(50.0)})
    tuned_pipeline(points, classes=False, ks=(1,)).fit(points, points["x"])


def _mnist(bench: Bench) -> Result:
    files = mnist_files(bench)

    def enough(ours: float, theirs: float) -> None:
        assert ours >= max(0.968, theirs - 0.005), f"nearkin scored {ours}"

    return race_the_script(
        bench, lambda: run_nearkin("evaluate", *files, "--target", "first", "--json"), enough
    )
