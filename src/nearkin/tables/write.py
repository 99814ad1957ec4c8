"""Writes a table, batch by batch, with its cells as they were typed."""

import codecs
import gzip
import io
import itertools
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import polars as pl

from nearkin.storage import atomic_output
from nearkin.tables.columns import distinct
from nearkin.tables.formulas import defuse
from nearkin.tables.options import Layout

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767
_UNWRITABLE = {".npy", ".npz", ".xls", ".ods", ".json", ".zip", ".bz2", ".xz", ".zst", ".feather"}
# Numbers that a float64 holds to the last digit, and that are not codes such as 007 or +44.
_SAFE_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$"
_CONTROL_CHARACTERS = {chr(code): ascii(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    output: str | os.PathLike[str] | None,
    *,
    like: Layout | None = None,
    inputs: Iterable[object] = (),
) -> int:
    """Write one frame, or batches with the same columns, and return the number of rows.

    Parameters
    ----------
    frames : polars.DataFrame, or an iterable of at least one
    output : path or None
        A file, which appears whole or not at all; or None for standard output. The suffixes
        ``.xlsx``, ``.parquet``, ``.tsv`` and ``.gz`` choose a format. Any other gives CSV.
    like : Layout, optional
        The input's layout, whose separator and decimal mark the output keeps.
    inputs : iterable of paths
        Files that the output must not replace.

    Examples
    --------
    >>> rows = write_table(pl.DataFrame({"zip": ["02134"], "note": ["=A1"], "x": [0.5]}), None)
    zip,note,x
    02134,'=A1,0.5
    """
    batches = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    like = like or Layout("frame")
    if output is None or str(output) == "-":
        return _print(batches, like)
    name = Path(output).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    zipped = name.endswith(".gz")
    if suffix in _UNWRITABLE or (zipped and suffix in (".xlsx", ".parquet")):
        raise ValueError(f"cannot write {output}: use .csv, .tsv, .csv.gz, .xlsx or .parquet")
    with atomic_output(output, inputs=inputs) as file:
        if suffix == ".xlsx":
            return _write_workbook(batches, file, like)
        if suffix == ".parquet":
            return _write_parquet(batches, file, like)
        if not zipped:
            return _write_text(batches, file, like, suffix)
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
            return _write_text(batches, packed, like, suffix)


def beside(cells: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Return `cells` followed by the `added` columns, numbering any whose name is taken.

    Examples
    --------
    >>> beside(pl.DataFrame({"x": [1]}), pl.DataFrame({"x": [2], "y": [3]})).columns
    ['x', 'x_2', 'y']
    """
    names = distinct([*cells.columns, *added.columns])
    return pl.DataFrame(dict(zip(names, [*cells, *added], strict=True)))


def print_utf8(data: bytes | memoryview) -> None:
    """Write to standard output, whatever the locale's encoding."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        sys.stdout.write(bytes(data).decode())
    sys.stdout.flush()


def _print(batches: Iterator[pl.DataFrame], like: Layout) -> int:
    if sys.stdout.isatty():
        batches = map(_printable, batches)
    rows = 0
    for count, data in _as_text(batches, like, ""):
        print_utf8(data)
        rows += count
    return rows


def _printable(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out control characters, so that a terminal cannot obey them."""
    names = pl.Series(frame.columns).str.replace_many(_CONTROL_CHARACTERS)
    frame = _flat(frame).with_columns(pl.col(pl.String).str.replace_many(_CONTROL_CHARACTERS))
    return frame.rename(dict(zip(frame.columns, distinct(names.to_list()), strict=True)))


def _write_text(batches: Iterator[pl.DataFrame], file: Any, like: Layout, suffix: str) -> int:
    # Such a file came from a spreadsheet, which needs the mark to recognise UTF-8.
    if like.encoding not in (None, "utf-8", "ascii"):
        file.write(codecs.BOM_UTF8)
    rows = 0
    for count, data in _as_text(batches, like, suffix):
        file.write(data)
        rows += count
    return rows


def _as_text(
    batches: Iterator[pl.DataFrame], like: Layout, suffix: str
) -> Iterator[tuple[int, memoryview]]:
    """Yield the number of rows and the delimited text of each batch, the first with a header."""
    kept = (";",) if suffix == ".csv" else (";", "\t", "|")
    separator = "\t" if suffix == ".tsv" else like.separator if like.separator in kept else ","

    def render(frame: pl.DataFrame, header: bool) -> tuple[int, memoryview]:
        frame = defuse(_flat(frame))
        if header:
            names = defuse(pl.DataFrame({"name": frame.columns}))["name"].to_list()
            frame = frame.rename(dict(zip(frame.columns, distinct(names), strict=True)))
        frame.write_csv(
            text := io.BytesIO(),
            include_header=header,
            separator=separator or ",",
            decimal_comma=like.decimal == ",",
        )
        return len(frame), text.getbuffer()

    # Each batch is rendered while the next is being made.
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(render, next(batches), header=True)
        for frame in batches:
            ready, pending = pending, pool.submit(render, frame, header=False)
            yield ready.result()
        yield pending.result()


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` with text in place of anything but numbers, dates and booleans."""
    plain = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    texts = []
    for name, dtype in frame.schema.items():
        if dtype in plain or dtype.is_numeric():
            continue
        if dtype in (pl.Categorical, pl.Enum):
            texts.append(frame[name].cast(pl.String))
        else:
            spelled = [None if value is None else str(value) for value in frame[name].to_list()]
            texts.append(pl.Series(name, spelled, pl.String))
    return frame.with_columns(texts) if texts else frame


def _write_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes], like: Layout) -> int:
    """Write Parquet. Text that turns out to be all numbers is stored as numbers."""
    rows = 0
    paths: list[Path] = []
    types: dict[int, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        for frame in batches:
            paths.append(Path(folder, f"{len(paths)}.arrow"))
            frame.write_ipc(paths[-1], compression="lz4")
            rows += len(frame)
            for at, column in enumerate(frame if like.format in ("text", "XLSX") else ()):
                if column.dtype == pl.String and column.count():
                    types[at] = _holding(column, types.get(at, pl.Int64))
        scans = [pl.scan_ipc(path, glob=False) for path in paths]
        casts = [pl.nth(at).cast(dtype) for at, dtype in types.items() if dtype != pl.String]
        pl.concat(scans, how="vertical_relaxed").with_columns(casts).sink_parquet(file)
    return rows


def _holding(text: pl.Series, so_far: Any) -> Any:
    """Return the first of Int64, Float64 and String that holds `text` and what came before."""
    if so_far == pl.String or not text.str.contains(_SAFE_NUMBER).all():
        return pl.String
    return pl.Float64 if text.str.contains(".", literal=True).any() else so_far


def _write_workbook(batches: Iterator[pl.DataFrame], file: IO[bytes], like: Layout) -> int:
    """Write XLSX, in which a cell that is typed as text is never run, and needs no apostrophe."""
    import xlsxwriter

    settings = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    first = next(batches)
    with xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        row = 0
        for frame in itertools.chain([first], batches):
            if row + len(frame) >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise ValueError(
                    f"a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and this "
                    "table has more: write .csv or .parquet"
                )
            header = [tuple(frame.columns)] if frame is first and not row else []
            columns = [_sheet_values(column, like) for column in _flat(frame)]
            for values in itertools.chain(header, zip(*columns, strict=True)):
                _write_row(sheet, row, values)
                row += 1
    return row - 1


def _sheet_values(column: pl.Series, like: Layout) -> list[str | float | None]:
    text = column.cast(pl.String)
    if column.dtype.is_float():
        numbers = column.set(~column.is_finite(), None)
    elif column.dtype.is_numeric() or like.format in ("text", "XLSX"):
        plain = text.str.replace_many({",": ".", ".": ","}) if like.decimal == "," else text
        numbers = plain.set(~plain.str.contains(_SAFE_NUMBER), None).cast(pl.Float64)
    else:
        return text.to_list()
    return [cell if number is None else number for cell, number in zip(text, numbers, strict=True)]


def _write_row(sheet: Any, row: int, values: Iterable[str | float | None]) -> None:
    for at, value in enumerate(values):
        if not isinstance(value, str):
            if value is not None:
                sheet.write_number(row, at, value)
        elif len(value) > _SHEET_CELL_LENGTH:
            raise ValueError(
                f"row {row + 1}, column {at + 1} is longer than the {_SHEET_CELL_LENGTH:,} "
                "characters that a sheet's cell holds: write .csv or .parquet"
            )
        elif value.startswith("<r>") and value.endswith("</r>"):
            # XlsxWriter would copy this into the sheet as markup. In pieces, it is escaped.
            sheet.write_rich_string(row, at, value[0], value[1], value[2:])
        else:
            sheet.write_string(row, at, value)
