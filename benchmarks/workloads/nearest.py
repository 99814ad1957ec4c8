"""``Index`` building and answering k-nearest queries in bulk, against the fastest peer."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.heats import race_search
from benchmarks.machine import has_int8_dot_product
from benchmarks.problem import Problem, Stage
from benchmarks.results import Array, Bench, Row

Shape = Callable[..., Array]

_SHAPES: dict[str, Shape] = {"uniform": data.uniform, "clustered": data.clustered}


def rows() -> Iterator[Row]:
    for name, shape in _SHAPES.items():
        for size, count in {"100k": 10**5, "1M": 10**6, "10M": 10**7}.items():
            yield _row(f"build/{name} 3-D, {size}", 4, _build, shape, count)
    for name, file in data.CLOUDS.items():
        yield _row(f"build/{name} cloud", 4, _cloud, file, "build", 1)

    for width, name, dtype, k in product((2, 3), _SHAPES, ("float32", "float64"), (1, 10, 100)):
        title = f"query/{name} {width}-D {dtype}, k={k}"
        yield _row(title, 2 if k == 1 else 3.5, _low_dimensions, _SHAPES[name], width, dtype, k)
    for name, file in data.CLOUDS.items():
        yield _row(f"cloud/{name}, itself, k=10", 2.5, _cloud, file, "query", 10)
        yield _row(f"cloud/{name}, jittered, k=1", 2, _jittered_cloud, file)

    yield _row("columns/housing 8-D", 2.5, _housing)
    yield _row("columns/shuttle 9-D", 2.5, _table, "shuttle")
    yield _row("columns/letter 16-D", 2.5, _table, "letter")
    for width in (8, 12, 16):
        yield _row(f"columns/Gaussian {width}-D", 2.5, _gaussian, width)

    fast_bytes = has_int8_dot_product()
    for metric in ("euclidean", "cosine"):
        target = 3 if fast_bytes else 1
        yield _row(f"embeddings/wordllama 256-D, {metric}", target, _wordllama, metric)
        yield _row(f"embeddings/clustered 400k x 50, {metric}", target, _many_vectors, metric)
    yield _row("mnist/bytes", 8 if fast_bytes else 1, _mnist, "euclidean")
    yield _row("mnist/float32", 4 if fast_bytes else 1, _mnist_floats)
    for metric in ("manhattan", "chebyshev"):
        yield _row(f"mnist/{metric}", 30, _mnist, metric)


def _row(name: str, target: float, make: Callable[..., Problem], *arguments: Any) -> Row:
    return Row(name, target, lambda bench: race_search(make(bench, *arguments), bench))


def _build(bench: Bench, shape: Shape, count: int) -> Problem:
    points = shape(count).astype(np.float32)
    return Problem(points, points[:1], 1, "build", dtypes=("float32",))


def _low_dimensions(bench: Bench, shape: Shape, width: int, dtype: str, k: int) -> Problem:
    points = shape(1_000_000, width).astype(dtype)
    queries = shape(50_000 if k == 100 else 500_000, width, seed=1).astype(dtype)
    return Problem(points, queries, k, "query", dtypes=(dtype,))


def _cloud(bench: Bench, file: str, stage: Stage, k: int) -> Problem:
    points = bench.load(file)
    queries = points[:1] if stage == "build" else points
    # The one float64 cloud lies a million units from the origin, where float32 is wrong.
    return Problem(points, queries, k, stage, dtypes=(points.dtype.name,))


def _jittered_cloud(bench: Bench, file: str) -> Problem:
    points = bench.load(file)
    return Problem(points, data.jittered(points), 1, "query", dtypes=(points.dtype.name,))


def _housing(bench: Bench) -> Problem:
    points = data.standardised(bench.load("california_housing"))
    return Problem(points, points)


def _table(bench: Bench, file: str) -> Problem:
    points = bench.load(file)
    return Problem(points, points)


def _gaussian(bench: Bench, width: int) -> Problem:
    return Problem(data.gaussian(100_000, width), data.gaussian(10_000, width, seed=1))


def _wordllama(bench: Bench, metric: str) -> Problem:
    points = bench.load("wordllama256").astype(np.float32)
    return Problem(points, points[::4].copy(), metric=metric)


def _many_vectors(bench: Bench, metric: str) -> Problem:
    points = data.clustered(400_000, 50).astype(np.float32)
    return Problem(points, data.clustered(5000, 50, seed=1).astype(np.float32), metric=metric)


def _mnist(bench: Bench, metric: str) -> Problem:
    train, test = data.mnist(bench)
    return Problem(train, test, metric=metric)


def _mnist_floats(bench: Bench) -> Problem:
    train, test = (images / np.float32(255) for images in data.mnist(bench))
    return Problem(train, test)
