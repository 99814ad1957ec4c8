"""Which columns describe a row, and their cells as one matrix of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.limits import require_memory
from nearkin.tables.association import explained_share
from nearkin.tables.cells.labels import respelled
from nearkin.tables.target import Target, is_whole

MOST_AXES = 32
"""The most coordinates that one category column takes, however many levels it has."""

# Such as "id", "user_id", "Order ID", "userId" and "patient no".
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uid|uuid)|id[\W_].*)|.*[a-z](Id|ID)"
    r"|(?i:name|(patient|subject|participant)[\W_]?(no\.?|number)?)"
)
# These may also name a measurement, so they count only if no value repeats.
_COUNTER_NAME = re.compile(r"(?i:no\.?|index|unnamed: \d+|编号|序号)")
_FEW_LEVELS = 20
_ROWS_OF_AN_INDIVIDUAL = 10
_WORDS_IN_A_SENTENCE = 5
_SMALLEST_SERIAL_NUMBER = 10_000
_UNRELATED = 0.05
_MICROSECONDS_IN_A_DAY = 86_400e6


@dataclass(frozen=True)
class Feature:
    """A column that takes part in distances. A category's cells are numbered by its `levels`."""

    name: str
    kind: Literal["number", "date", "category"]
    levels: Sequence[str | float | None] = ()

    @property
    def axes(self) -> int:
        """The number of coordinates that the column takes."""
        return min(len(self.levels), MOST_AXES) if self.kind == "category" else 1

    def numbers(self, column: pl.Series) -> pl.Series:
        """Return cells as numbers: dates in days, and an unknown level as one past the last."""
        if self.kind == "date":
            return column.dt.epoch("us") / _MICROSECONDS_IN_A_DAY
        if self.kind == "number":
            return column
        column = respelled(_as_levels(column), self.levels)
        count = len(self.levels)
        return column.replace_strict(
            pl.Series(self.levels, dtype=column.dtype),
            pl.int_range(count, eager=True),
            default=count,
            return_dtype=pl.UInt8 if count < 256 else pl.UInt32,
        )

    def cells(self, numbers: NDArray[Any]) -> pl.Series:
        """Return numbers in the column's own units: the reverse of :meth:`numbers`."""
        column = pl.Series(self.name, numbers, pl.Float64).fill_nan(None)
        if self.kind == "date":
            moments = (column * _MICROSECONDS_IN_A_DAY / 1000).round().cast(pl.Datetime("ms"))
            return moments.dt.date() if is_whole(column) else moments
        if self.kind == "category":
            column = pl.Series(self.name, [*self.levels, None]).gather(column.cast(pl.Int64))
        return column.cast(pl.Int64) if column.dtype.is_float() and is_whole(column) else column


def choose_features(
    frame: pl.DataFrame, target: Target, *, keep_all: bool
) -> tuple[list[Feature], dict[str, str]]:
    """Return the columns worth measuring, and the reason why each other one is left out.

    Examples
    --------
    >>> frame = pl.DataFrame({"id": [7, 8, 9], "size": [1.5, 2.0, 1.0], "unit": ["m", "m", "m"]})
    >>> price = Target("price", np.array([3.0, 4.0, 2.0]), None)
    >>> choose_features(frame, price, keep_all=False)
    ([Feature(name='size', kind='number', levels=())], {'id': 'identifier', 'unit': 'constant'})
    """
    features, left_out = [], {}
    for column in frame:
        if (not keep_all or not column.count()) and (reason := reason_to_leave_out(column, target)):
            left_out[column.name] = reason
        else:
            features.append(_feature(column))
    if not features:  # On its own, a column of 1, 2, 3... is the x of y = f(x).
        counters = [name for name, reason in left_out.items() if reason == "row number"]
        features = [Feature(name, "number") for name in counters]
        left_out = {name: reason for name, reason in left_out.items() if name not in counters}
    if not features:
        reasons = "; ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:5])
        raise ValueError(f"no column is left to learn from ({reasons}). Name some with --features.")
    return features, left_out


def feature_values(frame: pl.DataFrame, features: Sequence[Feature]) -> NDArray[Any]:
    """Return a column of numbers for each feature, with NaN for gaps. Bytes stay bytes."""
    columns = [feature.numbers(frame[feature.name]) for feature in features]
    small = all(column.dtype == pl.UInt8 and not column.has_nulls() for column in columns)
    dtype = np.dtype(np.uint8 if small else np.float64)
    require_memory(len(frame) * len(columns) * dtype.itemsize, "the table's values")
    values = np.empty((len(frame), len(columns)), dtype, order="F")
    for place, column in zip(values.T, columns, strict=True):
        place[:] = (column if small else column.cast(pl.Float64)).to_numpy()
    return values


def _feature(column: pl.Series) -> Feature:
    if column.dtype.is_temporal():
        return Feature(column.name, "date")
    if column.dtype.is_numeric():
        ticked_or_blank = column.has_nulls() and column.min() == column.max()
        if not ticked_or_blank and not _is_named_as_identifier(column):
            return Feature(column.name, "number")
    return Feature(column.name, "category", _as_levels(column).unique().sort().to_list())


def _as_levels(column: pl.Series) -> pl.Series:
    return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)


def has_identifier_name(name: str) -> bool:
    """Say whether a column is called something like ``id`` or ``patient_id``."""
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def reason_to_leave_out(column: pl.Series, target: Target) -> str | None:
    """Return why a column says nothing of a new row, or None if it may."""
    if not column.count():
        return "empty"
    if column.min() == column.max() and (column.dtype.is_temporal() or not column.has_nulls()):
        return "constant"
    if _is_named_as_identifier(column) and _names_individuals(column, target):
        return "identifier"
    if column.dtype == pl.String:
        return _reason_to_leave_out_text(column.drop_nulls())
    return _reason_to_leave_out_numbers(column, target) if column.dtype.is_numeric() else None


def _reason_to_leave_out_text(cells: pl.Series) -> str | None:
    distinct = cells.unique()
    many = len(distinct) > _FEW_LEVELS
    seldom_repeats = len(distinct) > max(4, (0.5 if many else 0.9) * len(cells))
    if not many and not seldom_repeats:
        return None
    if distinct.str.count_matches(r"\S+").sum() >= _WORDS_IN_A_SENTENCE * len(distinct):
        return "free text"
    return "identifier" if seldom_repeats else None


def _is_named_as_identifier(column: pl.Series) -> bool:
    return has_identifier_name(column.name) and (
        is_whole(column) if column.dtype.is_numeric() else column.dtype == pl.String
    )


def _names_individuals(column: pl.Series, target: Target) -> bool:
    """Tell patients, each with a few rows or a single answer, from stores, which are a category."""
    pairs = pl.DataFrame({"id": column, "answer": target.values}).drop_nulls()
    distinct = pairs["id"].n_unique()
    return distinct > _FEW_LEVELS and (
        len(pairs) <= _ROWS_OF_AN_INDIVIDUAL * distinct or pairs.n_unique() == distinct
    )


def _reason_to_leave_out_numbers(column: pl.Series, target: Target) -> str | None:
    """Tell an identifier from a measurement, although both can be whole and seldom repeat."""
    cells = column.drop_nulls()
    if _is_named_as_identifier(column):
        return "identifier" if cells.n_unique() > 0.5 * len(cells) else None
    if _COUNTER_NAME.fullmatch(column.name) and is_whole(cells) and cells.is_unique().all():
        return "row number"
    least, most = cells.min(), cells.max()
    assert isinstance(least, int | float) and isinstance(most, int | float)
    span = most - least + 1
    if len(cells) < 10 or span < 0.8 * len(cells) or not is_whole(cells):
        return None
    distinct = cells.n_unique()
    if distinct < 0.8 * len(cells):
        return None
    # Some of the run may be held out. Row numbers follow the target whenever a file is sorted by
    # it, so their bearing on it proves nothing.
    close_run = span <= 2 * distinct
    if close_run and distinct == len(column) and 0 <= least <= 10:
        return "row number"
    if not close_run and least < _SMALLEST_SERIAL_NUMBER:
        return None
    bearing = explained_share(column.cast(pl.Float64).to_numpy(), target, ordered=True)
    return "identifier" if bearing < _UNRELATED else None
