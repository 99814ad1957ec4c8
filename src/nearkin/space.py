"""A metric's options, and how they turn a caller's points into those that the engine searches."""

import functools
import math
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearkin import checks
from nearkin.engine import metrics, sphere
from nearkin.engine.arrays import Array, kernel_ready, rows_per_block
from nearkin.engine.metrics import EARTH_RADIUS_KM, Metric
from nearkin.engine.threads import run_spans

__all__ = ["EARTH_RADIUS_KM", "METRICS", "Space"]

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf}
_REPORTS = {"cosine": metrics.COSINE, "haversine": metrics.HAVERSINE}
METRICS = (*_POWERS, "minkowski", *_REPORTS)
_plain_metric = functools.lru_cache(metrics.make_metric)


class Space(NamedTuple):
    """Checked options. An axis of weight 0 is dropped from every point."""

    name: str
    p: float
    dimensions: int
    weights: Array | None
    periods: Array | None

    @staticmethod
    def checked(
        name: str,
        p: float | None,
        dimensions: int,
        weights: ArrayLike | None,
        box: ArrayLike | None,
    ) -> "Space":
        """Return the space that the arguments of an index describe."""
        if name not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {name!r}")
        if p is not None and (not isinstance(p, float | int | Real) or not p >= 1):
            raise ValueError(f"p must be a number of at least 1, not {p!r}")
        if p is not None and name != "minkowski" and p != _POWERS.get(name):
            raise ValueError(f"p={p} needs metric='minkowski', not {name!r}")
        if name == "haversine" and (dimensions != 2 or weights is not None):
            raise ValueError("haversine takes two columns, latitude and longitude, and no weights")
        if weights is not None:
            weights = checks.one_or_each(weights, dimensions, "feature_weights", "column")
            weights = np.resize(weights, dimensions)
            used = weights[weights > 0]
            if not len(used) or used.min() < 1e-100 or used.max() > 1e100:
                raise ValueError("feature_weights must be from 1e-100 to 1e100, or 0 but not all 0")
        if box is not None:
            box = np.resize(checks.one_or_each(box, dimensions, "boxsize", "column"), dimensions)
            if name in _REPORTS or not box.all():
                raise ValueError("boxsize must be above 0, and the metric a Minkowski one")
        power = _POWERS.get(name, 2.0) if p is None else float(p)
        return Space(name, power, dimensions, weights, box)

    @property
    def width(self) -> int:
        """The number of axes that the engine sees."""
        if self.name == "haversine":
            return 3
        return self.dimensions if self.weights is None else int(np.count_nonzero(self.weights))

    def with_power(self, p: float) -> "Space":
        """Return this space under another Minkowski power."""
        name = self.name if self.name in _REPORTS else "minkowski"
        return Space.checked(name, p, self.dimensions, self.weights, self.periods)

    def metric(self, size: float) -> Metric:
        """Return the engine's metric, for values of about the magnitude `size`."""
        if self.name in _REPORTS:
            return _plain_metric(2.0, self.width, _REPORTS[self.name])
        weights, periods = self.weights, self.periods
        if weights is not None:
            periods = None if periods is None else periods[weights > 0]
            weights = weights[weights > 0]
        exponent = math.frexp(size)[1]
        if weights is None and periods is None and abs(exponent) <= 350:
            return _plain_metric(self.p, self.dimensions)
        unit = 2.0 ** -max(-600, min(exponent, 600)) if abs(exponent) > 350 else 1.0
        return metrics.make_metric(self.p, self.width, metrics.LENGTH, weights, periods, unit)

    def table(self, values: ArrayLike, name: str, threads: int | None) -> Array:
        """Return `values` as a checked 2-D array. A single point may come as one row."""
        array = checks.real_array(values, name)
        if array.ndim == 1 and len(array) in (0, self.dimensions):
            array = array.reshape(-1, self.dimensions)
        if array.ndim != 2 or array.shape[1] != self.dimensions:
            raise ValueError(
                f"{name} must have {self.dimensions} columns, as the index has, "
                f"but their shape is {array.shape}"
            )
        checks.check_values(array, name, threads)
        return array

    def check_inside(self, table: Array) -> None:
        """Refuse points that are to be stored but lie outside the periodic box."""
        if self.periods is not None:
            outside = np.isfinite(self.periods) & ((table < 0) | (table >= self.periods))
            if outside.any():
                row, column = divmod(int(outside.argmax()), self.dimensions)
                raise ValueError(
                    f"points: row {row}, column {column} is {table[row, column]}, "
                    f"outside the periodic box [0, {self.periods[column]})"
                )

    def embed(self, table: Array, name: str, threads: int | None, first_row: int = 0) -> Array:
        """Return checked rows as the engine sees them. Messages count rows from `first_row`."""
        if self.periods is not None:
            wraps, table = np.isfinite(self.periods), table.astype(np.float64)
            table[:, wraps] = table[:, wraps] % self.periods[wraps] % self.periods[wraps]
        if self.weights is not None and not self.weights.all():
            table = table[:, self.weights > 0]
        if self.name not in _REPORTS:
            return table
        vectors = np.empty((len(table), self.width))
        if self.name == "haversine":
            places = kernel_ready(table, np.float64)
            row = _first_fault(
                lambda *span: sphere.place_on_sphere(places, vectors, *span), vectors, threads
            )
            fault = "has a latitude beyond 90 degrees (latitude comes first, then longitude)"
        else:
            row = _first_fault(
                lambda *span: self._normalise(table, vectors, *span), vectors, threads
            )
            fault = "is all zeros, so it has no direction and no cosine distance"
        if row >= 0:
            raise ValueError(f"{name}: row {first_row + row} {fault}")
        return vectors

    def _normalise(self, table: Array, vectors: Array, start: int, stop: int) -> int:
        vectors[start:stop] = table[start:stop]
        row = sphere.normalise(vectors, start, stop)
        if row < 0 and self.weights is not None:
            vectors[start:stop] *= np.sqrt(self.weights[self.weights > 0])
            row = sphere.normalise(vectors, start, stop)
        return row


def _first_fault(task: Callable[[int, int], int], vectors: Array, threads: int | None) -> int:
    rows: list[int] = []
    size = min(8192, rows_per_block(vectors.shape[1]))
    run_spans(lambda *span: rows.append(task(*span)), len(vectors), size, threads)
    return min((row for row in rows if row >= 0), default=-1)
