"""Moves tables between pandas, NumPy and Polars, without needing PyArrow."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.columns import distinct, name_columns


def is_pandas(table: object) -> bool:
    """Say whether `table` is a pandas frame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame)


def pandas_names(frame: Any) -> list[str]:
    """Return the labels of a pandas frame's columns as distinct strings."""
    return distinct([str(label) for label in frame.columns])


def declared_categories(table: Any) -> set[str]:
    """Return the columns that a pandas frame declares to be categories with no order."""
    if not is_pandas(table):
        return set()
    pairs = zip(pandas_names(table), table.dtypes, strict=True)
    return {name for name, dtype in pairs if dtype.name == "category" and not dtype.ordered}


def to_polars(table: Any) -> pl.DataFrame:
    """Return a pandas frame, a Polars frame, a dict of columns or a 2-D array as a Polars frame.

    Examples
    --------
    >>> to_polars([[1, 2], [3, 4]]).columns
    ['column_1', 'column_2']
    """
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    elif isinstance(table, dict):
        table = pl.DataFrame(table, strict=False)
    if isinstance(table, pl.DataFrame):
        if (names := distinct(table.columns)) == table.columns:
            return table
        columns = table.get_columns()
    elif is_pandas(table):
        names = pandas_names(table)
        columns = [_from_pandas(column) for _, column in table.items()]
    else:
        array = np.asarray(table)
        if array.dtype.names and array.ndim == 1:
            names = distinct(array.dtype.names)
            columns = [_from_numpy(array[name]) for name in array.dtype.names]
        elif array.ndim == 2:
            names = name_columns([""] * array.shape[1])
            columns = [_from_numpy(column) for column in np.ascontiguousarray(array.T)]
        else:
            raise ValueError(
                "a table must be a data frame or a 2-D array, "
                f"not {type(table).__name__} of shape {array.shape}"
            )
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def like_input(frame: pl.DataFrame, original: object) -> Any:
    """Return `frame` as pandas if `original` is, with its index if the rows correspond."""
    if not is_pandas(original):
        return frame
    pandas = sys.modules["pandas"]
    result = pandas.DataFrame({column.name: column.to_numpy(writable=True) for column in frame})
    index = original.index  # type: ignore[attr-defined]
    return result.set_axis(index) if len(index) == len(result) else result


def pick(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Select columns by name, at less cost than `select` when there are hundreds."""
    if frame.columns == list(columns):
        return frame
    return pl.DataFrame({name: frame.get_column(name) for name in columns})


def _from_pandas(column: Any) -> pl.Series:
    dtype = column.dtype
    if getattr(dtype, "tz", None) is not None:
        return _from_numpy(column.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    values = _from_objects(column.to_numpy(dtype=object, na_value=None))
    is_category = dtype.name == "category" and values.dtype == pl.String
    return values.cast(pl.Categorical) if is_category else values


def _from_numpy(column: NDArray[Any]) -> pl.Series:
    kind = column.dtype.kind
    if column.ndim != 1 or kind not in "biufmMOSUT":
        raise ValueError(f"a column of {column.dtype} is not numbers, dates or text")
    if kind in "OSUT":
        return _from_objects(column if kind != "S" else np.char.decode(column, errors="replace"))
    if kind in "mM":
        return pl.Series(column.astype(f"{kind}8[us]"))
    if kind == "f":
        floats = column.astype(np.float32 if column.itemsize <= 4 else np.float64, copy=False)
        return pl.Series(floats, nan_to_null=True)
    return pl.Series(column.astype(column.dtype.newbyteorder("="), copy=False))


def _from_objects(column: NDArray[Any]) -> pl.Series:
    """Return Python objects under their common type, or else as text."""
    items = column.tolist()
    types = set(map(type, items)) - {type(None)}
    if types - {str}:
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        items = [None if isinstance(item, float) and item != item else item for item in items]
        types = set(map(type, items)) - {type(None)}
    if types == {int, float}:
        return pl.Series(items, dtype=pl.Float64, strict=False)
    if len(types) == 1:
        try:
            if not (values := pl.Series(items)).dtype.is_object():
                return values
        except (TypeError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)
