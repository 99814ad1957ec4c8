"""Tables whose columns already have types: Parquet, NPY and data frames."""

import io
import os
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl

from nearkin import storage
from nearkin.tables.columns import distinct
from nearkin.tables.formats.source import (
    FramePart,
    Lines,
    Part,
    Source,
    check_width,
    rows_per_part,
)
from nearkin.tables.frames import is_pandas, pandas_names, to_polars
from nearkin.tables.options import Layout


def open_frame(table: Any, name: str) -> Source:
    """Wrap a data frame or an array, as a single part."""
    part: Part
    if is_pandas(table):
        columns = pandas_names(table)
        part = _PandasPart(table.set_axis(columns, axis=1), np.arange(1, len(table) + 1))
    else:
        frame = to_polars(table)
        columns, part = frame.columns, _part(frame, 0)
    check_width(len(columns), name)
    named = isinstance(table, dict | pl.LazyFrame) or hasattr(table, "columns")
    return Source(Layout("frame", header=named), columns, iter([part]))


@dataclass(frozen=True)
class _PandasPart:
    """A pandas frame, of which only the columns that are asked for are converted."""

    frame: Any
    lines: Lines
    size: int = 0  # They are in memory already.

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        return to_polars(self.frame[list(columns)])

    def first_pass(self, columns: Sequence[str], numeric: Set[str]) -> dict[str, pl.Series]:
        return {}


def open_npy(file: IO[bytes], name: str) -> Source:
    """Open a NumPy array: rows by columns, a single column, or records."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    with storage.validating(name):
        shape, dtype, order = storage.read_array_header(file, size)
        if isinstance(file, io.BytesIO):
            array = np.ndarray(shape, dtype, file.getvalue(), file.tell(), order=order)
        else:
            array = np.memmap(file, dtype, "r", file.tell(), shape, order)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} holds an array of shape {shape}, not rows and columns")
    if array.ndim == 1 and not dtype.names:
        array = array[:, np.newaxis]
    width = len(dtype.names) if dtype.names else shape[-1] if len(shape) == 2 else 1
    check_width(width, name)
    step = rows_per_part(width)
    parts = (
        _part(to_polars(np.array(array[start : start + step])), start)
        for start in range(0, max(len(array), 1), step)
    )
    return Source(Layout("NPY", header=bool(dtype.names)), to_polars(array[:0]).columns, parts)


def open_parquet(file: IO[bytes], name: str) -> Source:
    """Open a Parquet file."""
    with _reading_parquet(name):
        file.seek(0)
        scan = pl.scan_parquet(file)
        columns = distinct(scan.collect_schema().names())
    check_width(len(columns), name)

    def parts() -> Iterator[Part]:
        start = 0
        with _reading_parquet(name):
            for frame in scan.collect_batches(chunk_size=rows_per_part(len(columns))):
                yield _part(to_polars(frame), start)
                start += len(frame)
            # When Polars panics on a damaged page, the batches just stop.
            if start != (listed := scan.select(pl.len()).collect().item()):
                raise OSError(f"only {start:,} of its {listed:,} rows can be read")
            if not start:
                yield _part(to_polars(scan.clear()), 0)

    return Source(Layout("Parquet"), columns, parts())


@contextmanager
def _reading_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} is not a readable Parquet file: {cause}") from None


def _part(frame: pl.DataFrame, start: int) -> Part:
    return FramePart(frame, np.arange(start + 1, start + 1 + len(frame)))
