"""Numeric targets: their mean and spread over a query's neighbours."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from nearkin.engine.compile import kernel
from nearkin.engine.groups import Groups
from nearkin.learn.arrays import Floats, Integers, owners_of
from nearkin.learn.neighbours import Neighbours, measure_shell


class Values:
    """The target of each training row, arranged for averaging.

    ``groups`` must be given when the neighbours' indices name groups of rows. Within a group or a
    shell, numbers are added in ascending order, so that row order cannot change the rounding.
    """

    cost = 1  # each neighbour stays one entry

    def __init__(self, values: ArrayLike, groups: Groups | None = None) -> None:
        self.values = np.array(values, np.float64)
        if self.values.ndim != 1:
            raise ValueError(f"targets must be 1-D, not of shape {self.values.shape}")
        if not (finite := np.isfinite(self.values)).all():
            raise ValueError(f"the target in row {np.argmin(finite)} is NaN or infinite")
        self.groups = groups
        self._sums = self.values
        if groups is not None:
            self._order = np.lexsort((self.values, groups.of_row))
            self._sums = np.add.reduceat(self.values[self._order], groups.offsets[:-1])

    def predict(self, neighbours: Neighbours, weights: Floats, ks: Integers) -> Floats:
        """Return the mean for each query and each of the ascending ks; NaN with no neighbour."""
        distances, indices, offsets, sizes, shared, left_out = neighbours
        sums = self._sums[indices]
        if left_out is not None and self.groups is not None:
            rows = left_out[owners_of(offsets)]
            own = indices == self.groups.of_row[rows]
            sums[own] = self._sums_of_others[rows[own]]
        means = np.empty((neighbours.query_count, len(ks)))
        _average(distances, sums, offsets, sizes, weights, shared, ks, means)
        return means

    def average(self, neighbours: Neighbours, weights: Floats, k: int) -> tuple[Floats, Floats]:
        """Return each query's mean, and the weighted standard deviation around it."""
        means = self.predict(neighbours, weights, np.array([k]))[:, 0]
        distances, indices, offsets, sizes, shared, _ = neighbours
        squares = sizes * (self._sums[indices] / sizes - means[owners_of(offsets)]) ** 2
        if self.groups is not None:
            squares += self._squares_within[indices]
        variances = np.empty((len(means), 1))
        _average(distances, squares, offsets, sizes, weights, shared, np.array([k]), variances)
        return means, np.sqrt(variances[:, 0])

    @cached_property
    def _squares_within(self) -> Floats:
        """Each group's sum of squares around its own mean."""
        assert self.groups is not None
        means = self._sums / np.diff(self.groups.offsets)
        gaps = self.values - means[self.groups.of_row]
        return np.add.reduceat(gaps[self._order] ** 2, self.groups.offsets[:-1])

    @cached_property
    def _sums_of_others(self) -> Floats:
        """For each row, the sum over the rest of its group."""
        assert self.groups is not None
        sums = np.empty(len(self.values))
        _sum_others(self.values, self._order, self.groups.offsets, sums)
        return sums


@kernel
def _sum_others(values: Floats, order: Integers, offsets: Integers, sums: Floats) -> None:
    # Adding from both ends: taking a row off the total would lose the rest beside an outlier.
    for group in range(len(offsets) - 1):
        start, stop = offsets[group], offsets[group + 1]
        below = above = 0.0
        for place in range(start, stop):
            sums[order[place]] = below
            below += values[order[place]]
        for place in range(stop - 1, start - 1, -1):
            sums[order[place]] += above
            above += values[order[place]]
        for place in range(start + 1, stop):  # equal rows must get equal sums
            if values[order[place]] == values[order[place - 1]]:
                sums[order[place]] = sums[order[place - 1]]


@kernel
def _average(
    distances: Floats,
    sums: Floats,
    offsets: Integers,
    sizes: Integers,
    weights: Floats,
    shared: bool,
    ks: Integers,
    means: Floats,
) -> None:
    for query in range(len(means)):
        start, stop = offsets[query], offsets[query + 1]
        total = mass = 0.0
        inside = step = 0
        while start < stop and step < len(ks):
            end, rows = measure_shell(distances, sizes, shared, start, stop)
            shell = sums[start] if end == start + 1 else _sum_ascending(sums[start:end])
            weight = weights[start]
            while step < len(ks) and (ks[step] <= inside + rows or end == stop):
                places = min(ks[step] - inside, rows)
                divisor = mass + weight * places
                dividend = total + weight * (shell * (places / rows))
                if inside == 0 and weight != 0:  # the weight cancels, and need not round
                    dividend, divisor = shell, rows
                means[query, step] = dividend / divisor if divisor != 0 else math.nan
                step += 1
            total += weight * shell
            mass += weight * rows
            start, inside = end, inside + rows
        for unreached in range(step, len(ks)):
            means[query, unreached] = math.nan


@kernel
def _sum_ascending(numbers: Floats) -> float:
    """Shellsort the numbers in place, and add them up."""
    gap = len(numbers)
    while gap > 1:
        gap = 1 if gap < 9 else gap * 4 // 9 | 1
        for entry in range(gap, len(numbers)):
            number, place = numbers[entry], entry
            while place >= gap and numbers[place - gap] > number:
                numbers[place] = numbers[place - gap]
                place -= gap
            numbers[place] = number
    total = 0.0
    for number in numbers:
        total += number
    return total
