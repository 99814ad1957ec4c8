"""The columns that a join compares: coordinates as points, and labels as codes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.cells.kinds import are_codes
from nearkin.tables.cells.missing import without
from nearkin.tables.columns import find_column
from nearkin.tables.read import Table, TableFile

_EXACT_INTEGERS = 2**53
_PADDED = r"^(-?[0-9]+)\.0$|^([0-9-]{10}) 00:00:00(?:\.0+)?$"
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_DEGREES = (("latitude", 90), ("longitude", 360))


@dataclass(frozen=True)
class Keys:
    """One table's names for the columns of a join."""

    coordinates: list[str]
    same: list[str]
    different: list[str]

    @property
    def kinds(self) -> dict[str, str]:
        """How to parse each of the columns."""
        labels = dict.fromkeys([*self.same, *self.different], "code")
        return labels | dict.fromkeys(self.coordinates, "number")

    def points(self, table: Table, metric: str) -> NDArray[np.float64]:
        """Return the coordinates of each row, with NaN where one is missing."""

        def refuse(wrong: pl.Series, problem: str) -> None:
            if len(rows := wrong.arg_true()):
                value = table.values[wrong.name][rows[0]]
                raise ValueError(
                    f"{table.locate(rows[0])}, column {wrong.name!r}: {value} {problem}"
                )

        columns = [table.values[name] for name in self.coordinates]
        for column in columns:
            if column.dtype.is_float():
                refuse(column.is_infinite(), "is not a finite number")
            else:
                refuse(
                    column.cast(pl.Int128).abs() > _EXACT_INTEGERS,
                    "is too large to compare exactly: subtract an origin from the column",
                )
        columns = [column.cast(pl.Float64) for column in columns]
        for column, (name, limit) in zip(columns, _DEGREES * (metric == "haversine"), strict=False):
            refuse(column.abs() > limit, f"is not a {name}, in degrees from -{limit} to {limit}")
        points = np.column_stack([column.to_numpy() for column in columns])
        if metric == "cosine":
            refuse(
                pl.Series(columns[0].name, np.count_nonzero(points, axis=1) == 0),
                "starts a row of zeros",
            )
        return points


def pair_keys(
    left: TableFile,
    right: TableFile,
    coordinates: Sequence[str],
    same: Sequence[str],
    different: str | None,
) -> tuple[Keys, Keys]:
    """Find the columns in both tables. Each is one name for both, or ``LEFT=RIGHT``."""
    roles = (coordinates, same, [] if different is None else [different])
    pairs = [[pair for text in role for pair in _pairs(text, left.columns)] for role in roles]
    found = []
    for side, file in enumerate([left, right]):
        names = [
            [find_column(file.columns, pair[side], file.name) for pair in role] for role in pairs
        ]
        if len(set(names[0])) < len(names[0]):
            raise ValueError(f"a column of {file.name} is given twice as a coordinate: {names[0]}")
        found.append(Keys(*names))
    if len(found[0].different) > 1:
        raise ValueError("--different takes one column")
    return found[0], found[1]


def _pairs(text: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    """Split ``a=x,b`` into pairs of names, unless it is itself the name of a column."""
    text = str(text)
    if text in columns:
        return [(text, text)]
    left, _, right = text.partition("=")
    if left in columns and "," in left:
        return [(left, right)]
    parts = [part.partition("=") for part in text.split(",")]
    return [(left.strip(), (right or left).strip()) for left, _, right in parts]


class Labels:
    """Numbers the labels in some columns of the right table, so that either table can use them."""

    def __init__(self, right: pl.DataFrame, names: Sequence[str]) -> None:
        self._gaps = [[] if are_codes(right[name].cast(pl.String)) else ["NA"] for name in names]
        self._known = None
        if names:
            self._known = self._labels(right, names).drop_nulls().unique().with_row_index("code")

    def __len__(self) -> int:
        return 1 if self._known is None else len(self._known)

    def codes(self, table: pl.DataFrame, names: Sequence[str]) -> NDArray[np.int64]:
        """Return each row's code: -1 for a missing label, and ``len(self)`` for an unknown one."""
        if self._known is None:
            return np.zeros(len(table), np.int64)
        labels = self._labels(table, names)
        joined = labels.join(self._known, on=labels.columns, how="left", maintain_order="left")
        missing = pl.any_horizontal(pl.col(labels.columns).is_null())
        code = pl.when(missing).then(-1).otherwise(pl.col("code").cast(pl.Int64))
        return joined.select(code.fill_null(len(self))).to_series().to_numpy()

    def _labels(self, table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        labels: dict[str, pl.Series] = {}
        for name, gaps in zip(names, self._gaps, strict=True):
            text = without(table[name].cast(pl.String), gaps)
            typed = text.unique().drop_nulls()
            # pandas writes 3.0 beside a gap, and holds a day as its midnight.
            meant = typed.str.normalize("NFC").str.replace(_PADDED, "$1$2").replace(_TRUTHS)
            labels[str(len(labels))] = text if meant.equals(typed) else text.replace(typed, meant)
        return pl.DataFrame(labels)
