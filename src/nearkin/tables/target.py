"""The column to predict: whether it holds classes or amounts, and its values as numbers."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.cells.labels import respelled
from nearkin.tables.settings import Task

_FEW_VALUES = 12
_MOST_NUMBERED_CLASSES = 50
_ADVICE = "Name the column to predict with --target (a name, a number, first or last)."


@dataclass(frozen=True)
class Target:
    """The answers to learn: class numbers that point into `classes`, or amounts if that is None."""

    name: str
    values: NDArray[Any]
    classes: pl.Series | None

    @property
    def task(self) -> Task:
        """Classification if there are classes."""
        return "regression" if self.classes is None else "classification"

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Return the answers for only these rows."""
        return replace(self, values=self.values[rows])

    def counts(self) -> NDArray[np.intp]:
        """Return the number of rows in each class."""
        assert self.classes is not None
        return np.bincount(self.values, minlength=len(self.classes))

    def row_weights(self, balanced: bool) -> NDArray[np.float64]:
        """Return weights that average 1 and, if `balanced`, give every class the same total."""
        if not balanced:
            return np.ones(len(self.values))
        weights = 1 / self.counts()[self.values]
        return np.asarray(weights / weights.mean())

    def labels(self, values: NDArray[Any]) -> pl.Series:
        """Return class numbers or amounts as the table would write them."""
        return pl.Series(values) if self.classes is None else self.classes.gather(values)

    def alike(self, column: pl.Series) -> Self:
        """Encode more answers in the same way. New classes are numbered after the known ones."""
        if self.classes is None:
            return replace(self, values=column.cast(pl.Float64).to_numpy())
        column = respelled(column, self.classes)
        both = pl.concat([self.classes.to_frame("_"), column.to_frame("_")], how="vertical_relaxed")
        labels = both.to_series()
        classes = labels.unique(maintain_order=True)
        return replace(
            self, values=_numbered(labels[len(self.classes) :], classes), classes=classes
        )


def learn_target(column: pl.Series, task: Task | None) -> Target:
    """Encode a column without gaps as a target, guessing the task if it is None.

    Examples
    --------
    >>> learn_target(pl.Series("grade", [2, 4, 4, 2]), None).task
    'classification'
    >>> learn_target(pl.Series("price", [1.5, 2.25, 4.0, 9.5]), None).task
    'regression'
    """
    name, distinct = column.name, column.unique().sort()
    if len(distinct) == 1:
        raise ValueError(f"the target {name!r} is {distinct[0]!r} in every row. {_ADVICE}")
    if (task or _guess_task(column, distinct)) == "regression":
        if not column.dtype.is_numeric():
            raise ValueError(f"regression needs numbers, but {name!r} holds {distinct[0]!r}")
        return Target(name, column.cast(pl.Float64).to_numpy(), None)
    if task is None and len(distinct) > max(_FEW_VALUES, 0.8 * len(column)):
        raise ValueError(
            f"the target {name!r} has {len(distinct):,} different values in {len(column):,} rows, "
            f"too many to be classes. {_ADVICE}"
        )
    if column.dtype.is_temporal():
        column, distinct = column.cast(pl.String), distinct.cast(pl.String)
    elif column.dtype.is_float() or column.dtype == pl.UInt8:
        # However the reader stored it, a class is 2, not 2.0 or a byte that would wrap round.
        dtype = pl.Int64 if is_whole(distinct) else pl.Float64
        column, distinct = column.cast(dtype), distinct.cast(dtype)
    return Target(name, _numbered(column, distinct), distinct)


def is_whole(numbers: pl.Series) -> bool:
    """Tell whether a numeric column holds only whole numbers, in whatever type."""
    if numbers.dtype.is_integer():
        return True
    return bool(((numbers == numbers.floor()) & (numbers.abs() <= 2**53)).all())


def _guess_task(column: pl.Series, distinct: pl.Series) -> Task:
    if not column.dtype.is_numeric():
        return "classification"
    if not is_whole(distinct) or len(distinct) > max(2, 0.6 * len(column)):
        return "regression"
    if len(distinct) <= _FEW_VALUES:
        return "classification"
    # Many numbered classes run 0, 1, 2... and are filled evenly, where a count has a thin tail.
    sizes = column.unique_counts().to_numpy()
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] < len(distinct)
    even = sizes.max() <= 3 * sizes.min()
    few = len(distinct) <= _MOST_NUMBERED_CLASSES
    return "classification" if numbered and even and few else "regression"


def _numbered(labels: pl.Series, classes: pl.Series) -> NDArray[np.int64]:
    numbers = pl.int_range(len(classes), eager=True)
    return labels.replace_strict(classes, numbers, return_dtype=pl.Int64).to_numpy()
