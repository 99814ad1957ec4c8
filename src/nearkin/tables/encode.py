"""Placing rows in space: gaps are filled, numbers scaled and categories spread over axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.limits import require_memory
from nearkin.tables.association import explained_share
from nearkin.tables.features import MOST_AXES, Feature
from nearkin.tables.settings import Recipe, Scale
from nearkin.tables.target import Target

_LEAST_RELEVANCE = 0.01
_SIGNIFICANT_BITS = 24


@dataclass(frozen=True)
class Encoder:
    """Turns feature values into points, by what it learned from the `training` values.

    A number becomes ``(value - centre) * factor``. A category becomes one axis for each level,
    with `factor` on its own and 0 on the rest.
    """

    features: Sequence[Feature]
    training: NDArray[Any]
    centres: NDArray[np.float64]
    factors: NDArray[np.float64]
    power: float

    @classmethod
    def learn(
        cls, features: Sequence[Feature], values: NDArray[Any], target: Target, recipe: Recipe
    ) -> Self:
        """Measure each column's centre and spread, as the recipe's scaling defines them."""
        centres, factors = np.zeros(len(features)), np.ones(len(features))
        if recipe.scale == "none":
            return cls(features, values, centres, factors, recipe.power)
        ordered = np.array([feature.kind != "category" for feature in features])
        for column in np.flatnonzero(ordered):
            centres[column], spread = _centre_and_spread(values[:, column], recipe.scale)
            factors[column] = 1 / spread
        # With few significant bits, whole numbers are scaled exactly. Equal gaps then stay equal,
        # and the order in which rows were summed above leaves no trace.
        centres = _rounded(centres, unit=1 / factors)
        if recipe.scale == "relevance":
            factors *= _relevance(values, ordered, target)
        return cls(features, values, centres, _rounded(factors, unit=factors), recipe.power)

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """The number of the feature that each axis belongs to. Numbers and dates come first."""
        widths = [self.features[column].axes for column in self._categories]
        return np.concatenate([self._numbers, np.repeat(self._categories, np.array(widths, int))])

    def points(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the point for each row of feature values."""
        gaps = values.dtype.kind == "f" and bool(np.isnan(values).any())
        scaled = self.centres.any() or (self.factors != 1).any()
        if not (gaps or scaled or len(self._categories)):
            return values

        # Twice over, because an index keeps a copy.
        require_memory(2 * 8 * len(values) * len(self.owners), "the encoded table")
        points = np.empty((len(values), len(self.owners)))
        numbers = points[:, : len(self._numbers)]
        numbers[:] = values[:, self._numbers] if len(self._categories) else values
        if gaps:
            np.copyto(numbers, self._medians, where=np.isnan(numbers))
        with np.errstate(over="ignore"):  # The index refuses infinity, naming the row.
            numbers -= self.centres[self._numbers]
            numbers *= self.factors[self._numbers]
        start = len(self._numbers)
        for column in self._categories:
            levels = values[:, column].astype(np.intp)
            axes = _category_axes(levels, len(self.features[column].levels), self.power)
            np.multiply(axes, self.factors[column], out=points[:, start : start + axes.shape[1]])
            start += axes.shape[1]
        return points

    @cached_property
    def _categories(self) -> NDArray[np.intp]:
        return np.flatnonzero([feature.kind == "category" for feature in self.features])

    @cached_property
    def _numbers(self) -> NDArray[np.intp]:
        return np.flatnonzero([feature.kind != "category" for feature in self.features])

    @cached_property
    def _medians(self) -> NDArray[np.float64]:
        """The lower medians, which are real values, so that whole numbers stay whole."""
        columns = (_present(self.training[:, column]) for column in self._numbers)
        return np.array([np.quantile(column, 0.5, method="lower") for column in columns])


def _present(column: NDArray[Any]) -> NDArray[np.float64]:
    numbers = column[~np.isnan(column)] if column.dtype.kind == "f" else column.astype(np.float64)
    return numbers if len(numbers) else np.zeros(1)  # A sample can miss a sparse column's values.


def _centre_and_spread(column: NDArray[Any], scale: Scale) -> tuple[float, float]:
    numbers = _present(column)
    least, most = numbers.min(), numbers.max()
    size = max(-least, most)
    if least == most or size < 1e-290:
        return least, 1.0
    if scale == "minmax":
        return least, min(float(most) - float(least), 1e307)
    numbers /= size  # Or their squares could overflow.
    return numbers.mean() * size, numbers.std() * size


def _relevance(values: NDArray[Any], ordered: NDArray[np.bool_], target: Target) -> NDArray[Any]:
    """Return factors that give each column a part in squared distance as large as its bearing."""
    pairs = zip(values.T, ordered, strict=True)
    shares = np.array([explained_share(column, target, ordered=flag) for column, flag in pairs])
    return np.asarray(np.sqrt(shares / (shares.max() or 1) + _LEAST_RELEVANCE))


def _rounded(numbers: NDArray[np.float64], unit: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round each number to the last significant bit that is kept of its `unit`."""
    shift = _SIGNIFICANT_BITS - np.frexp(unit)[1]
    with np.errstate(over="ignore"):
        rounded = np.ldexp(np.rint(np.ldexp(numbers, shift)), -shift)
    return np.where(np.isfinite(rounded), rounded, numbers)


def _category_axes(levels: NDArray[np.intp], count: int, power: float) -> NDArray[Any]:
    """Return coordinates that put different levels about equally far apart.

    A wide column gives each level its own pattern of 32 scrambled bits. Two patterns differ in
    about 16 places, and are scaled to lie as far apart as one-hot rows, which differ in 2.
    """
    if count <= MOST_AXES:
        return np.asarray(levels[:, None] == np.arange(count))
    patterns = levels.astype("<u4")
    for _ in range(3):  # Each step can be undone, so no two levels share a pattern.
        patterns *= np.uint32(0x9E3779B1)
        patterns ^= patterns >> 15
    bits = np.unpackbits(patterns.view(np.uint8).reshape(-1, 4), axis=1)
    return np.asarray(bits * (2 / 16) ** (1 / power))
