"""Reads a table from a file as people save it, whole or in batches.

:mod:`~nearkin.tables.formats` finds the rows, and :mod:`~nearkin.tables.cells` parses them.
"""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO, Any

import numpy as np
import polars as pl

from nearkin.limits import require_memory
from nearkin.tables.cells.kinds import KINDS, ColumnParser
from nearkin.tables.cells.missing import without_numbers
from nearkin.tables.columns import find_column
from nearkin.tables.formats.opening import is_file, open_file
from nearkin.tables.formats.source import CELL_BYTES, Part, Source
from nearkin.tables.formats.typed import open_frame
from nearkin.tables.options import Layout, ReadOptions

__all__ = ["Layout", "ReadOptions", "Table", "TableFile", "open_table", "read_table", "warn_of"]


def read_table(
    source: str | os.PathLike[str] | IO[bytes],
    *,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    missing: Sequence[str] = (),
    text: Sequence[str] = (),
    quotes: bool = True,
) -> pl.DataFrame:
    r"""Read delimited text (plain or gzipped), XLSX, Parquet or NPY into a Polars frame.

    Every option is guessed unless it is given.

    Parameters
    ----------
    source : path or binary file
        The file, or ``"-"`` for standard input. Its contents decide its format, not its name.
    separator : str, optional
        The character between cells. A space stands for any run of spaces and tabs.
    header : bool, optional
        Whether the first row names the columns. If not, they are ``column_1``, ``column_2``...
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        The text's encoding, such as ``"cp1252"``.
    skip : int, optional
        The number of lines above the table.
    sheet : str or int, optional
        A workbook's sheet, by name or by position counted from 1.
    dates : {"day-first", "month-first"}, optional
        How to read a date such as 01/02/2024.
    missing : sequence of str
        Words that stand for a missing cell, besides the usual ones such as ``?`` and ``NA``.
    text : sequence of str
        Columns to keep as text.
    quotes : bool
        Whether a ``"`` at the start of a cell encloses it. If not, it is an ordinary character.

    Returns
    -------
    polars.DataFrame
        Numbers, dates and text, with null for a missing cell.

    Raises
    ------
    ValueError
        For a ragged row, a stray word among numbers, or a cell that can be read in two ways.
        The message names the line and the column.

    Examples
    --------
    >>> import io
    >>> read_table(io.BytesIO(b"Prices\n\ncountry;price\nNA;1,5\nZA;?\n")).rows()
    [('NA', 1.5), ('ZA', None)]
    """
    options = ReadOptions(
        separator, header, decimal, encoding, skip, sheet, dates, missing, text, quotes
    )
    with open_table(source, options) as file:
        table = file.read()
    warn_of(table.notes)
    return table.widened()


def warn_of(notes: Iterable[str]) -> None:
    """Raise as warnings, for the caller of a public function, the notes that a command prints."""
    for note in notes:
        warnings.warn(note, stacklevel=3)


@contextmanager
def open_table(
    source: Any, options: ReadOptions | None = None, *, name: str = "the table"
) -> Iterator["TableFile"]:
    r"""Open a file as :func:`read_table` does, or wrap a data frame.

    Messages call a file by its own name, and a frame by `name`.

    Examples
    --------
    >>> import io
    >>> with open_table(io.BytesIO(b"007 1.50\n008 ?\n")) as file:
    ...     print(file.layout.describe())
    ...     for batch in file.batches({"column_1": "number"}):
    ...         print(batch.cells.rows(), batch.values.rows())
    space-separated text, no header
    [('007', '1.50'), ('008', '?')] [(7, 1.5), (8, None)]
    """
    options = options or ReadOptions()
    with ExitStack() as closing:
        if is_file(source):
            yield TableFile(*open_file(source, options, closing), options)
        else:
            yield TableFile(name, open_frame(source, name), options)


class TableFile:
    """A table that has been found, but not yet read.

    Both ways of reading it take `columns`, the ones to parse (all by default), and `kinds`, which
    fixes the kind of any column that should not be guessed.
    """

    def __init__(self, name: str, source: Source, options: ReadOptions) -> None:
        self.name = name
        self.layout = source.layout
        self.columns = source.columns
        self.options = options
        self._parts, self._notes = source.parts, list(source.notes)

    @property
    def guesses(self) -> list[str]:
        """A sentence on the layout, if that was a guess which could be wrong unnoticed."""
        is_guess = self.layout.is_unusual and self.layout.format in ("text", "XLSX")
        return [f"Read {self.name} as {self.layout.describe()}."] if is_guess else []

    def read(
        self,
        kinds: Mapping[str, str] | None = None,
        columns: Sequence[str] | None = None,
        *,
        skip_total: bool = False,
    ) -> "Table":
        """Read every row, keeping them to be read again.

        `skip_total` leaves out of the values a last row that sums the rest.
        """
        parts, size = [], 0
        for part in self._parts:
            parts.append(part)
            size += part.size + 2 * part.lines.nbytes
            if len(parts) > 1:  # Stop while there is still room to work on what has been read.
                require_memory(2 * size, f"reading even the start of {self.name}")
        self._parts = iter(parts)
        table = Table(self, parts, self._fixed(kinds), columns)
        table.notes += self._notes
        if len(table) > 1 and table.values.width and _is_total(table.values.to_series()):
            if skip_total and _adds_up(table.values):
                table.values = table.values.head(-1)
                table.notes.append(f"Skipped {table.locate(-1)}: it is the total of the others.")
            else:
                table.notes.append(f"{table.locate(-1)} looks like a total, but is read as data.")
        return table

    def batches(
        self, kinds: Mapping[str, str] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator["Table"]:
        """Read a few megabytes at a time. A column keeps the kind of its first values."""
        fixed, notes = self._fixed(kinds), self._notes
        for part in self._parts:
            table = Table(self, [part], fixed, columns)
            fixed |= {col.name: table.kinds[col.name] for col in table.values if col.count()}
            table.notes, notes = table.notes + notes, []
            yield table

    def _fixed(self, kinds: Mapping[str, str] | None) -> dict[str, str]:
        if unknown := set((kinds or {}).values()) - set(KINDS):
            raise ValueError(f"there is no kind of column called {unknown.pop()!r}")
        as_text = [find_column(self.columns, name, self.name) for name in self.options.text]
        return {**dict.fromkeys(as_text, "text"), **(kinds or {})}


class Table:
    """Rows that have been read.

    Attributes
    ----------
    values : polars.DataFrame
        The parsed columns, with null for a missing cell. Integers may be as narrow as bytes.
    kinds : dict
        Each parsed column's kind, with which other rows can be read in the same way.
    notes : list of str
        Guesses that the user should hear of.
    """

    def __init__(
        self,
        file: TableFile,
        parts: Sequence[Part],
        kinds: Mapping[str, str],
        columns: Sequence[str] | None,
    ) -> None:
        self._file = file
        self._parts = parts
        self._lines = np.concatenate([part.lines for part in parts])
        wanted = file.columns if columns is None else list(dict.fromkeys(columns))
        found = self._first_pass(wanted, {c for c in wanted if kinds.get(c, "number") == "number"})
        found |= self._cells([name for name in wanted if name not in found]).to_dict()
        parser = ColumnParser(file.options, file.layout, self.locate)
        parsed = parser.parse([found[name] for name in wanted], kinds)
        values = pl.DataFrame({name: parsed[name].values for name in wanted})
        self.values = without_numbers(values, file.options.missing)
        self.kinds = {name: parsed[name].kind for name in wanted}
        self.notes = [note for name in wanted if (note := parsed[name].note)]

    def __len__(self) -> int:
        return len(self._lines)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Every column, exactly as it was typed."""
        return self._cells(self._file.columns)

    def widened(self) -> pl.DataFrame:
        """Return the values for a user, in whose arithmetic bytes would wrap round."""
        narrow = self.values.dtypes.count(pl.UInt8())
        if not narrow or self._file.layout.format != "text":
            return self.values
        require_memory(8 * narrow * len(self), f"reading {self._file.name}")
        return self.values.cast({pl.UInt8: pl.Int64})

    def locate(self, row: int) -> str:
        """Say where `row`, counted from 0 among these rows, is in the file."""
        unit = "line" if self._file.layout.format == "text" else "row"
        return f"{self._file.name}, {unit} {self._lines[row]}"

    def _cells(self, columns: Sequence[str]) -> pl.DataFrame:
        if not columns:
            return pl.DataFrame()
        if self._file.layout.format == "text":
            require_memory(2 * CELL_BYTES * len(columns) * len(self), f"reading {self._file.name}")
        return pl.concat([part.cells(columns) for part in self._parts])

    def _first_pass(self, columns: Sequence[str], numeric: Set[str]) -> dict[str, pl.Series]:
        """Parse the text columns, and those of plain numbers without making text of them."""
        # Two at a time, so that one is being parsed while Python gathers the other.
        with ThreadPoolExecutor(min(2, pl.thread_pool_size())) as pool:
            each = pool.map if len(self._parts) > 1 else map
            first, *others = each(lambda part: part.first_pass(columns, numeric), self._parts)
        for other in others:
            first = {name: top.append(other[name]) for name, top in first.items() if name in other}
        return first


def _adds_up(values: pl.DataFrame) -> bool:
    """Say whether some column ends with the sum of its other cells, to within rounding."""
    columns = (column.cast(pl.Float64) for column in values if column.dtype.is_numeric())
    return any(
        column[-1] and math.isclose(column[-1], column.head(-1).sum(), rel_tol=1e-3)
        for column in columns
    )


def _is_total(labels: pl.Series) -> bool:
    """Say whether the last of `labels`, and no other, is a spreadsheet's "Total"."""
    last = str(labels[-1]).casefold().rstrip(":")
    return last in ("total", "totals", "grand total", "sum") and (labels == labels[-1]).sum() == 1
