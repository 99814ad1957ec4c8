"""Checks the arguments of an index, so that no kernel sees anything it cannot trust."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nearkin.engine.arrays import Array, rows_per_block
from nearkin.engine.threads import run_spans

_NO_LIMIT = np.array([math.inf])


def real_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as an array of real numbers, copying only if it is not one already."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} must be dense: call .toarray() on a sparse matrix")
    if isinstance(values, np.ndarray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values: fill them in or drop their rows")
    try:
        array = np.asarray(values)
        mixed = array.dtype.kind == "O" or not isinstance(values, np.ndarray)
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
    except ValueError as error:
        raise ValueError(f"{name} must be numbers, in rows of one length ({error})") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be real numbers that float64 can hold, not {array.dtype}")
    if mixed and array.dtype == np.float64 and array.ndim in (1, 2):
        _check_conversion(values, array, name)
    return array


def _check_conversion(values: Any, array: Array, name: str) -> None:
    """Refuse a large integer that was rounded because a list or a data frame has floats too."""
    if not array.size or not max(array.max(), -array.min()) >= 2**53:
        return
    array = np.atleast_2d(array)
    for column in np.flatnonzero(
        (np.isfinite(array) & (np.abs(array) >= 2**53)).any(axis=0)
    ).tolist():
        if hasattr(values, "columns"):
            given = values[getattr(values, "column_names", values.columns)[column]]
        else:
            given = np.atleast_2d(np.array(values, object))[:, column]
        for row, value in enumerate(np.asarray(given).tolist()):
            if isinstance(value, int | np.integer) and int(value) != float(value):
                raise _inexact(name, f"row {row}, column {column} is {value}")


def _inexact(name: str, place: str) -> ValueError:
    return ValueError(
        f"{name}: {place}, which float64 cannot hold exactly. "
        "Subtract an origin, such as the column's lowest value, or round to float64 yourself"
    )


def _faults(block: Array) -> Array | None:
    """Return a mask of the values that are not finite float64 numbers, or None if all are."""
    if block.dtype.kind != "f":
        if block.max() <= 2**53 and block.min() >= -(2**53):
            return None
        with np.errstate(invalid="ignore"):
            rounded = block.astype(np.float64)
            good = (rounded < float(np.iinfo(block.dtype).max)) & (
                rounded.astype(block.dtype) == block
            )
    else:
        good = np.isfinite(block)
        if block.itemsize > 8:
            with np.errstate(over="ignore"):
                good &= block.astype(np.float64) == block
    return ~good if 0 in good.tobytes("A") else None  # `all` takes as long as a small search


def check_values(table: Array, name: str, threads: int | None) -> None:
    """Refuse the first value in a 2-D array that is not finite, or that float64 cannot hold."""
    if table.dtype.kind != "f" and table.itemsize < 8:
        return
    if 0 < table.size < 1 << 18 and _faults(table) is None:
        return
    faults = []

    def check(start: int, stop: int) -> None:
        if (bad := _faults(table[start:stop])) is not None:
            row, column = divmod(int(bad.argmax()), table.shape[1])
            faults.append((start + row, column))

    run_spans(check, len(table), 4 * rows_per_block(table.shape[1]), threads)
    if faults:
        row, column = min(faults)
        value = table[row, column]
        place = f"row {row}, column {column} is {'NaN' if np.isnan(value) else value}"
        if not np.isfinite(value):
            raise ValueError(f"{name} must be finite, with no NaN or infinity, but {place}")
        raise _inexact(name, place)


def whole_number(value: Any, name: str) -> int:
    """Return `value` if it is a whole number of at least 1."""
    if type(value) is int and value >= 1:
        return value
    try:
        if not isinstance(value, bool) and operator.index(value) >= 1:
            return operator.index(value)
    except TypeError:
        pass
    raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")


def one_or_each(value: ArrayLike, count: int, name: str, each: str) -> Array:
    """Return one non-negative number, or `count` of them, as a 1-D float64 array."""
    if type(value) is float and value >= 0:
        return _NO_LIMIT if value == math.inf else np.array([value])
    array = real_array(value, name).astype(np.float64)
    if array.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one number or one for each {each} ({count}), not {array.shape}"
        )
    array = array.ravel()
    if not (array >= 0).all():
        raise ValueError(f"{name} must be at least 0, not {array[(array >= 0).argmin()]}")
    return array


def row_mask(mask: ArrayLike, count: int) -> Array:
    """Return a boolean mask of `count` rows as bytes."""
    array = np.asarray(mask)
    if array.dtype != bool or array.shape != (count,):
        raise ValueError(
            f"where must be {count} booleans, one for each row ever stored, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.astype(np.uint8)


def label_codes(labels: ArrayLike, count: int, whose: str) -> Array:
    """Return `count` labels as int32."""
    array = np.asarray(labels)
    fits = array.size == 0 or (
        array.dtype.kind in "iub" and array.min() >= 0 and array.max() < 2**31
    )
    if array.shape != (count,) or not fits:
        raise ValueError(
            f"different needs a label from 0 to 2**31 - 1 for each of the {count} {whose}"
        )
    return array.astype(np.int32)


def row_numbers(ids: ArrayLike) -> Array:
    """Return distinct row numbers, in order."""
    array = np.asarray(ids)
    if array.size and (array.dtype.kind not in "iu" or array.ndim > 1):
        raise ValueError(
            f"ids must be a list of row numbers, not {array.dtype} of shape {array.shape}"
        )
    array = np.sort(array.astype(np.int64), axis=None)
    repeated = array[1:][array[1:] == array[:-1]]
    if len(repeated):
        raise ValueError(f"ids names row {repeated[0]} more than once")
    return array
