"""Each call of ``nearkin.neighbors`` against the same call of scikit-learn's, on every core."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.race import Sliced, need, race
from benchmarks.results import Array, Bench, Result, Row

LARGE, SMALL = 100_000, 150
IN_RADIUS = 20  # about how many points a radius holds


class Task(NamedTuple):
    """Points in the unit cube with their targets, and the same for queries."""

    X: Array
    y: Array
    queries: Array
    answers: Array
    radius: float


# Each estimator's options, and the methods to time.
_ESTIMATORS: dict[str, tuple[dict[str, Any], str]] = {
    "NearestNeighbors": (
        {},
        "fit kneighbors kneighbors_graph radius_neighbors radius_neighbors_graph",
    ),
    "KNeighborsClassifier": ({}, "fit predict predict_proba score"),
    "KNeighborsRegressor": ({"weights": "distance"}, "fit predict score"),
    "RadiusNeighborsClassifier": ({"outlier_label": 0}, "fit predict predict_proba score"),
    "RadiusNeighborsRegressor": ({}, "fit predict score"),
    "KNeighborsTransformer": ({}, "fit transform fit_transform"),
    "RadiusNeighborsTransformer": ({}, "fit transform fit_transform"),
    "LocalOutlierFactor": ({}, "fit fit_predict predict decision_function score_samples"),
}
_TREE_CALLS: dict[str, Callable[[Any, Task], Any]] = {
    "query": lambda tree, task: tree.query(task.queries, k=5),
    "query_radius": lambda tree, task: tree.query_radius(task.queries, task.radius),
    "query_radius, sorted": lambda tree, task: tree.query_radius(
        task.queries, task.radius, return_distance=True, sort_results=True
    ),
    "query_radius, counts": lambda tree, task: tree.query_radius(
        task.queries, task.radius, count_only=True
    ),
}
# Each metric's options, the points' shape, and the target.
_METRICS: dict[str, tuple[dict[str, Any], tuple[int, int], float]] = {
    "mahalanobis": ({"metric_params": {"VI": np.eye(6) + 0.3}}, (20_000, 6), 2),
    "seuclidean": ({"metric_params": {"V": np.arange(1.0, 7)}}, (20_000, 6), 2),
    "haversine": ({}, (20_000, 2), 2),
    "cosine": ({}, (8_000, 64), 2),
    "canberra": ({}, (5_000, 32), 1),
    "correlation": ({}, (5_000, 32), 1),
    "hamming": ({}, (5_000, 32), 1),
    "jaccard": ({}, (5_000, 32), 1),
    "nan_euclidean": ({}, (5_000, 32), 1),
    "p=0.5": ({"metric": "minkowski", "p": 0.5}, (2_000, 16), 1),
    "a function": ({"metric": lambda a, b: abs(a - b).sum()}, (300, 32), 1),
    "a function, 3-D": ({"metric": lambda a, b: abs(a - b).sum()}, (400, 3), 1),
    "precomputed": ({}, (4_000, 4_000), 1),
    "sparse euclidean": ({"metric": "euclidean"}, (10_000, 5_000), 1),
    "sparse cosine": ({"metric": "cosine"}, (10_000, 5_000), 1),
    "sparse manhattan": ({"metric": "manhattan"}, (2_000, 5_000), 1),
}


def rows() -> Iterator[Row]:
    for size, target, topic in (LARGE, 2, "sklearn"), (SMALL, 1, "sklearn, 150 rows"):
        for name, (_, methods) in _ESTIMATORS.items():
            for method in methods.split():
                yield Row(f"{topic}/{name}.{method}", target, partial(_method, name, method, size))
        for name in "kneighbors_graph", "radius_neighbors_graph":
            yield Row(f"{topic}/{name}", target, partial(_graph, name, size))
        for name in "KDTree", "BallTree":
            yield Row(f"{topic}/{name}", target, partial(_tree, name, None, size))
            for call in _TREE_CALLS:
                yield Row(f"{topic}/{name}.{call}", target, partial(_tree, name, call, size))
    for name in _ESTIMATORS:
        if name.endswith(("Classifier", "Regressor")):
            yield Row(f"sklearn, one row/{name}.predict", 3, partial(_one_row, name, False))
    yield Row("sklearn, one row/a data frame", 3, partial(_one_row, "KNeighborsClassifier", True))
    for name, (*_, ratio) in _METRICS.items():
        yield Row(f"sklearn metrics/{name}", ratio, partial(_metric, name))
    yield Row("sklearn/fit and predict, letter", 2, _letter)
    yield Row("choosing K/letter, 1 to 30, 5 folds", 100, _choose_k)


@cache
def _task(size: int) -> Task:
    rng = np.random.default_rng(size)
    X, queries = rng.random((size, 3)), rng.random((max(size // 5, SMALL), 3)) * 0.8 + 0.1
    y, answers = (np.floor(4 * points[:, 0] + points[:, 1]) for points in (X, queries))
    return Task(X, y, queries, answers, (IN_RADIUS / size / (4 / 3 * np.pi)) ** (1 / 3))


def _race_both(prepare: Callable[..., Callable[[], Any]], size: int, check: Any) -> Result:
    """Race ``prepare(module, **jobs)`` for both. On little work, threads only slow the peer."""
    from nearkin import neighbors

    theirs = need("sklearn.neighbors")
    peers = {"scikit-learn": prepare(theirs, n_jobs=-1 if size > SMALL else None)}
    return race(prepare(neighbors), peers, check)


def _estimator(module: Any, name: str, task: Task, **options: Any) -> Any:
    model = getattr(module, name)(**_ESTIMATORS[name][0], **options)
    return model.set_params(radius=task.radius) if "radius" in model.get_params() else model


def _method(name: str, method: str, size: int, bench: Bench) -> Result:
    task = _task(size)

    def prepare(module: Any, **options: Any) -> Callable[[], Any]:
        if name == "LocalOutlierFactor":
            options["novelty"] = not method.startswith("fit")
        model = _estimator(module, name, task, **options)
        if method.startswith("fit_") or options.get("novelty") is False:  # these also search
            return partial(getattr(model, method), task.queries)
        if method == "fit":
            return partial(model.fit, task.X, task.y)
        arguments = (task.queries, task.answers) if method == "score" else (task.queries,)
        return partial(getattr(model.fit(task.X, task.y), method), *arguments)

    return _race_both(prepare, size, partial(_agree, queries=task.queries[:SMALL]))


def _graph(name: str, size: int, bench: Bench) -> Result:
    task = _task(size)
    reach = 5 if name == "kneighbors_graph" else task.radius

    def prepare(module: Any, **options: Any) -> Callable[[], Any]:
        return partial(getattr(module, name), task.queries, reach, mode="distance", **options)

    return _race_both(prepare, size, _agree)


def _tree(name: str, call: str | None, size: int, bench: Bench) -> Result:
    task = _task(size)

    def prepare(module: Any, **_: Any) -> Callable[[], Any]:
        build = partial(getattr(module, name), task.X)
        return build if call is None else partial(_TREE_CALLS[call], build(), task)

    return _race_both(prepare, size, partial(_agree, queries=task.queries[:SMALL]))


def _one_row(name: str, as_frame: bool, bench: Bench) -> Result:
    task = _task(LARGE)
    wrap = partial(need("pandas").DataFrame, columns=list("xyz")) if as_frame else np.asarray

    def prepare(module: Any, **options: Any) -> Callable[[], Any]:
        model = _estimator(module, name, task, **options).fit(wrap(task.X), task.y)
        return partial(model.predict, wrap(task.queries[:1]))

    return _race_both(prepare, 1, _agree)


def _metric(name: str, bench: Bench) -> Result:
    options, shape, _ = _METRICS[name]
    rng = np.random.default_rng(0)
    if name.startswith("sparse"):
        X = need("scipy.sparse").random_array(shape, density=0.01, format="csr", rng=rng)
    else:
        X = rng.random(shape) < 0.5 if name in ("hamming", "jaccard") else rng.random(shape)
    queries = X[: shape[0] // 5] if X.dtype == bool else X[: shape[0] // 5] * 0.9

    def prepare(module: Any, **jobs: Any) -> Callable[[], Any]:
        model = module.NearestNeighbors(**{"metric": name, **options}, **jobs)
        return lambda: model.fit(X).kneighbors(queries)[0]

    with warnings.catch_warnings(action="ignore"):  # both point out that p=0.5 is no metric
        # scikit-learn's Mahalanobis tree gives wrong distances when threads share it.
        return _race_both(prepare, 1 if name == "mahalanobis" else shape[0], _agree)


def _letter(bench: Bench) -> Result:
    X, y = bench.load("letter").astype(float), bench.load("letter", "y")

    def prepare(module: Any, **options: Any) -> Callable[[], Any]:
        model = module.KNeighborsClassifier(**options)
        return lambda: model.fit(X[:16_000], y[:16_000]).predict(X[16_000:])

    def check(ours: Array, theirs: Array) -> None:
        assert (ours == theirs).mean() > 0.98  # equally distant rows are taken in another order

    return _race_both(prepare, len(X), check)


def _choose_k(bench: Bench) -> Result:
    from nearkin.neighbors import KNeighborsClassifierCV

    X, y = bench.load("letter").astype(float), bench.load("letter", "y")
    ours = KNeighborsClassifierCV(range(1, 31), weights=["uniform"], cv=5)
    step = 1 if bench.patience >= 10 else 10  # the peer spends about as long on every K
    chosen = slice(step // 2, None, step)
    grid = {"n_neighbors": range(1, 31)[chosen]}
    model = need("sklearn.neighbors").KNeighborsClassifier(n_jobs=-1)
    theirs = need("sklearn.model_selection").GridSearchCV(model, grid, cv=5)

    def check(ours: Any, theirs: Any) -> None:
        scores = ours.cv_results_["mean_test_score"][chosen]
        assert_allclose(scores, theirs.cv_results_["mean_test_score"], atol=0.005)

    peer = Sliced(partial(theirs.fit, X, y), step)
    return race(partial(ours.fit, X, y), {"GridSearchCV": peer}, check)


def _agree(ours: Any, theirs: Any, queries: Array | None = None) -> None:
    """Compare two answers of any shape that these calls give; fitted objects, by a query."""
    if isinstance(ours, tuple):
        for mine, other in zip(ours, theirs, strict=True):
            _agree(mine, other)
    elif hasattr(ours, "tocsr"):
        assert ours.nnz == theirs.nnz
        assert abs(ours - theirs).max() < 1e-7
    elif not isinstance(ours, np.ndarray | float):
        ask = next(n for n in ("kneighbors", "radius_neighbors", "query") if hasattr(ours, n))
        _agree(getattr(ours, ask)(queries), getattr(theirs, ask)(queries))
    elif isinstance(ours, np.ndarray) and ours.dtype == object:
        for mine, other in zip(ours[::50], theirs[::50], strict=True):
            _agree(np.sort(mine), np.sort(other))
    else:
        assert_allclose(ours, theirs, atol=1e-7)
