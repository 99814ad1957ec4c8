"""Tables in XLSX workbooks."""

import io
import re
import zipfile
import zlib

import fastexcel
import numpy as np
import polars as pl

from nearkin.limits import require_memory
from nearkin.tables.cells.numbers import as_text, guess_decimal
from nearkin.tables.formats.records import Row
from nearkin.tables.formats.source import FramePart, Source, check_expansion
from nearkin.tables.formats.survey import survey
from nearkin.tables.options import Layout, ReadOptions

MAX_CELLS = 200_000_000
_BYTES_PER_CELL = 80
_SAMPLE_ROWS = 100
_REFERENCE = r"""<(?:\w+:)?(?:c|row)\s[^>]*?\br\s*=\s*["'][A-Za-z]*[0-9]+"""
_UNREADABLE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PanicException,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
)


def open_workbook(data: bytes, options: ReadOptions, name: str) -> Source:
    """Find the table in a workbook."""
    try:
        _check_size(data, name)
        book = fastexcel.read_excel(data)
        sheet, grid = _choose_sheet(book, options.sheet, name)
        grid = _with_every_digit(grid, _load(book, sheet, "float"))
        decimal = options.decimal
        if decimal == "," or guess_decimal(_first_cells(grid, containing=",")):
            grid, decimal = _with_one_decimal_mark(grid, _load(book, sheet, "boolean"), decimal)
    except _UNREADABLE as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{name} is not a readable XLSX workbook: {cause}") from None

    lines = np.arange(1, len(grid) + 1)
    kept = (lines > (options.skip or 0)) & _filled(grid)
    grid, lines = grid.filter(kept), lines[kept]
    grid = grid[[column.name for column in grid if column.count()]]
    sample = grid.head(_SAMPLE_ROWS).fill_null("").rows()
    rows = [Row(int(line), list(cells)) for line, cells in zip(lines, sample, strict=False)]
    found = survey(rows, options, name)

    below = lines > found.heading[-1].line if found.heading else lines >= found.first_line
    grid, lines = grid.filter(below), lines[below]
    names = {position: name for name, position in found.columns.items()}
    columns = [
        column.alias(names.get(position, f"unnamed_{position + 1}"))
        for position, column in enumerate(grid)
        if position in names or (column.str.strip_chars() != "").any()
    ]
    frame = pl.DataFrame(columns)
    header = found.header is not None
    layout = Layout(
        "XLSX", header=header, decimal=decimal, sheet=sheet, skipped=found.first_line - 1
    )
    return Source(layout, frame.columns, iter([FramePart(frame, lines)]), found.notes(name))


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | int | None, name: str
) -> tuple[str, pl.DataFrame]:
    """Return the sheet asked for, or else the first visible one that is more than a cover page."""
    sheets = book.sheet_names
    if wanted is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        sheet = wanted if wanted in sheets else by_number.get(str(wanted))
        if not isinstance(sheet, str):
            raise ValueError(f"{name} has no sheet {wanted!r}: its sheets are {sheets}")
        return sheet, _load(book, sheet, "string")
    grids = {}
    for sheet in sheets:
        if book.load_sheet(sheet, n_rows=0).visible == "visible":
            grid = grids[sheet] = _load(book, sheet, "string")
            if sum(column.count() > 1 for column in grid) > 1:
                return sheet, grid
    if not grids:
        raise ValueError(f"{name} has no visible sheet: choose one with --sheet")
    return max(grids.items(), key=lambda item: len(item[1]))


def _with_every_digit(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Undo fastexcel's rounding to nine places, and drop the midnight that it adds to dates."""
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = as_text(exact).zip_with(rounded, cells) if rounded.any() else cells
        columns.append(cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))
    return text.with_columns(map(pl.Series.alias, columns, text.columns))


def _with_one_decimal_mark(
    grid: pl.DataFrame, flags: pl.DataFrame, decimal: str | None
) -> tuple[pl.DataFrame, str | None]:
    """Settle the mark of numbers that were typed as text, and give true numbers the same one.

    `flags` is the sheet loaded as booleans, which leaves text null.
    """
    pairs = [(cells, flag.is_null()) for cells, flag in zip(grid, flags, strict=True)]
    typed = pl.DataFrame([cells.set(~is_text, None) for cells, is_text in pairs])
    decimal = decimal or guess_decimal(_first_cells(typed))
    if decimal == ",":
        grid = pl.DataFrame(
            [cells.zip_with(is_text, cells.str.replace(r"\.", ",")) for cells, is_text in pairs]
        )
    return grid, decimal


def _first_cells(grid: pl.DataFrame, containing: str = "") -> list[str]:
    rows = grid.head(_SAMPLE_ROWS).rows()
    return [cell for row in rows for cell in row if cell and containing in cell]


def _filled(grid: pl.DataFrame) -> np.ndarray:
    if not grid.width:
        return np.zeros(len(grid), bool)
    filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
    return grid.select(filled).to_series().to_numpy()


def _check_size(data: bytes, name: str) -> None:
    """Refuse a workbook too large to load. A sheet is loaded whole, out to its furthest cell."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not any(member.filename.endswith(".xml") for member in members):
            raise ValueError(f"{name} is a zip archive, not an XLSX workbook: unpack it first")
        if any(member.header_offset < 0 for member in members):
            raise zipfile.BadZipFile("its list of contents points outside it")
        unpacked = sum(member.file_size for member in members)
        check_expansion(len(data), unpacked, name)
        require_memory(2 * unpacked, f"reading {name}")
        for member in members:
            if "sheet" not in member.filename.lower() or not member.filename.endswith(".xml"):
                continue
            xml = pl.Series([archive.read(member).decode(errors="replace")])
            references = xml.str.extract_all(_REFERENCE).explode()
            rows = (
                references.str.extract(r"(\d+)$")
                .cast(pl.Float64)
                .fill_null(0)
                .to_numpy()
                .max(initial=0)
            )
            letters = references.str.extract(r"([A-Za-z]*)\d+$").drop_nulls().unique()
            columns = max(map(_column_number, letters), default=0)
            cells = rows * columns
            if cells > MAX_CELLS:
                raise ValueError(
                    f"{name} has a sheet that reaches row {rows:,.0f} and column {columns:,}, and "
                    f"the limit is {MAX_CELLS:,} cells: delete any stray cell far from the table"
                )
            require_memory(int(cells) * _BYTES_PER_CELL, f"reading {name}")


def _column_number(letters: str) -> int:
    """Return 1 for A, and 27 for AA."""
    digits = re.findall("[A-Z]", letters.upper())[:8]
    return sum((ord(digit) - 64) * 26**place for place, digit in enumerate(reversed(digits)))
