"""How much one column, taken alone, says about the target."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.tables.target import Target

_MOST_BINS = 32
_NEARLY_NO_ERRORS = 0.01
_FEWEST_CHANCE_ERRORS = 8


def explained_share(column: NDArray[Any], target: Target, *, ordered: bool) -> float:
    """Return the share of the target's variation that the column explains, beyond chance.

    Rows are grouped by value, or by quantile if the column is `ordered`. The share is Kelley's
    epsilon squared for amounts, and Goodman and Kruskal's tau, adjusted likewise, for classes.

    Examples
    --------
    >>> price = Target("price", np.array([1.0, 1.0, 5.0, 5.0]), None)
    >>> explained_share(np.array([0, 0, 1, 1]), price, ordered=False)
    1.0
    >>> explained_share(np.array([0, 1, 0, 1]), price, ordered=False)
    0.0
    """
    rows = len(column)
    _, group, sizes = np.unique(column, return_inverse=True, return_counts=True)
    bins = min(_MOST_BINS, math.isqrt(rows // 3) + 1)
    if ordered and len(sizes) > bins:
        middle_rank = np.cumsum(sizes) - (sizes + 1) // 2
        group = (middle_rank * bins // rows)[group]
        sizes = np.bincount(group)
    groups = int(np.count_nonzero(sizes))
    total = _variation(np.zeros_like(group), np.array([rows]), target)
    if groups == rows or total <= 0:
        return 0.0
    return max(0.0, 1 - _variation(group, sizes, target) / total * (rows - 1) / (rows - groups))


def _variation(group: NDArray[np.intp], sizes: NDArray[np.intp], target: Target) -> float:
    """Sum the squared deviations from each group's mean, a class being a one-hot vector."""
    if target.classes is None:
        amounts = target.values / (np.abs(target.values).max() or 1)
        means = np.bincount(group, amounts) / np.maximum(sizes, 1)
        return float(np.square(amounts - means[group]).sum())
    classes = len(target.classes)
    pairs, counts = np.unique(group * classes + target.values, return_counts=True)
    return float(len(group) - (counts**2 / sizes[pairs // classes]).sum())


def gives_away(columns: NDArray[Any], ordered: NDArray[np.bool_], target: Target) -> list[int]:
    """Return the columns that alone predict the target almost without error.

    Sorted by such a column, each row has the answer of the row before it. The rows must come in
    random order, or equal values in a file sorted by its target would seem to agree.
    """
    if target.classes is None:
        _, value, sizes = np.unique(target.values, return_inverse=True, return_counts=True)
        answers = (np.cumsum(sizes) - sizes / 2)[value]  # Ranks, so that outliers do not rule.
        chance_error, borders = 2 * answers.var(), 0
    else:
        answers, shares = target.values, target.counts() / len(columns)
        chance_error, borders = 1 - shares @ shares, int(np.count_nonzero(shares)) - 1
    if chance_error * len(columns) < max(_FEWEST_CHANCE_ERRORS, 3 * borders):
        return []
    found = []
    for number, column in enumerate(columns.T):
        order = np.argsort(column, kind="stable")
        steps = np.diff(answers[order])
        errors = np.square(steps) if target.classes is None else steps != 0
        if not ordered[number]:
            errors = errors[np.diff(column[order]) == 0]
        avoidable = errors.sum() - borders * ordered[number]
        tested = 2 * len(errors) >= len(columns)
        if tested and avoidable <= _NEARLY_NO_ERRORS * chance_error * len(errors):
            found.append(number)
    return found
