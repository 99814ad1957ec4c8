"""Decides what kind of thing a column holds, and parses it as that."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from nearkin.tables.cells.dates import looks_like_date, parse_dates
from nearkin.tables.cells.missing import MISSING_CODES, MISSING_NUMBERS, MISSING_TEXT, without
from nearkin.tables.cells.numbers import AmbiguousCell, as_text, looks_like_number, parse_numbers
from nearkin.tables.options import Layout, ReadOptions

KINDS = ("number", "text", "code", "boolean", "date", "day-first date", "month-first date", "other")
"""A code is text in which NA is a value. Other is anything left unparsed, such as lists."""

_SAMPLE_CELLS = 100
_CODE = re.compile("[A-Z]{2}")
_STRAY_SHARE = 0.05
_MANY_NUMBERS = 20
_FEW_WORDS = 3
_SLIPS = ":;`"
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class Column(NamedTuple):
    """A parsed column."""

    values: pl.Series
    kind: str
    note: str | None = None


@dataclass(frozen=True)
class ColumnParser:
    """Parses the columns of one table."""

    options: ReadOptions
    layout: Layout
    locate: Callable[[int], str]

    def parse(self, cells: pl.Series, kind: str | None) -> Column:
        """Parse `cells` as `kind`, or as whichever kind suits them."""
        if kind == "other" or cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            if kind not in (None, "other"):
                raise ValueError(f"column {cells.name!r} holds {cells.dtype}, not single values")
            return Column(cells, "other")
        if cells.dtype != pl.String:
            if typed := _already_typed(cells, kind):
                return typed
            kind, cells = kind or "text", _spelled_out(cells)
        text = cells.str.strip_chars()
        try:
            return self._as_kind(text, kind) if kind else self._guess(text)
        except AmbiguousCell as error:
            raise self._error(text, error.row, str(error)) from None

    def _as_kind(self, text: pl.Series, kind: str) -> Column:
        if kind in ("text", "code"):
            return self._as_text(text, kind)
        column, strays = self._convert(text, kind)
        if len(strays):
            raise self._error(text, strays[0], f"is not a {kind}{_how_to_excuse(strays)}")
        return column

    def _as_text(self, text: pl.Series, kind: str) -> Column:
        gaps = MISSING_CODES if kind == "code" else MISSING_TEXT
        return Column(without(text, [*gaps, *self.options.missing]), kind)

    @cached_property
    def _gaps(self) -> frozenset[str]:
        return MISSING_NUMBERS | set(self.options.missing)

    def _convert(self, text: pl.Series, kind: str) -> tuple[Column, pl.Series]:
        """Return a column of numbers, dates or booleans, and the rows that hold something else."""
        text = without(text, self._gaps)
        if kind == "number":
            column = self._as_numbers(text)
        elif kind == "boolean":
            flags = text.str.to_lowercase().replace_strict(_BOOLEANS, default=None)
            column = Column(flags.cast(pl.Boolean), kind)
        else:
            known = kind.removesuffix("date").strip() or None
            dates, order = parse_dates(text, self.options.dates or known)
            column = Column(dates, f"{order} date" if order else kind)
        return column, _failures(text, column.values)

    def _as_numbers(self, text: pl.Series) -> Column:
        """Parse numbers, forgiving with a note a slip such as "7.3:", whose meaning is plain."""
        fixed = self.options.decimal is not None
        decimal = self.options.decimal or self.layout.decimal
        numbers = parse_numbers(text, decimal, fixed=fixed)
        if numbers.count() < text.count():
            mended = parse_numbers(text.str.strip_chars_end(_SLIPS), decimal, fixed=fixed)
            if len(slips := _failures(mended, numbers)):
                more = f", and {len(slips) - 1:,} more likewise" if len(slips) > 1 else ""
                note = f"{self._cite(text, slips[0])} is read as {mended[slips[0]]}{more}."
                return Column(mended, "number", note)
        return Column(numbers, "number")

    def _guess(self, text: pl.Series) -> Column:
        few = _sample(text, self._gaps)
        if self.layout.format != "Parquet":  # There, whoever wrote the file chose text.
            for kind, fits in (("number", looks_like_number), ("date", looks_like_date)):
                if _most(few, fits):
                    return self._mostly(kind, text)
        return self._as_text(text, "code" if _most(few, _CODE.fullmatch) else "text")

    def _mostly(self, kind: str, text: pl.Series) -> Column:
        """Settle a column in which most cells look like numbers, or most like dates."""
        column, others = self._convert(text, kind)
        if kind == "number" and _are_identifiers(text, column.values):
            return self._as_text(text, "text")
        if not len(others):
            return column
        measured = column.values.n_unique() > _MANY_NUMBERS
        if len(others) <= max(1, _STRAY_SHARE * column.values.count()) or (
            measured and text.gather(others).n_unique() <= _FEW_WORDS
        ):
            advice = f"{_how_to_excuse(others)}, or give --text to read the column as text"
            if others[0] == 0 and self.options.header is None and not self.layout.header:
                advice += ", or --header if this row names the columns"
            raise self._error(text, others[0], f"is not a {kind}, as most of the column is{advice}")
        note = (
            f"Column {text.name!r} is read as text: {len(others):,} of its cells are not {kind}s, "
            f"such as {text[others[0]][:60]!r} ({self.locate(others[0])})."
        )
        return self._as_text(text, "text")._replace(note=note)

    def _cite(self, text: pl.Series, row: int) -> str:
        return f"{self.locate(row)}, column {text.name!r}: {text[row][:60]!r}"

    def _error(self, text: pl.Series, row: int, complaint: str) -> ValueError:
        return ValueError(f"{self._cite(text, row)} {complaint}")


def _how_to_excuse(strays: pl.Series) -> str:
    more = f" (and {len(strays) - 1:,} more like it)" if len(strays) > 1 else ""
    return f"{more}. Correct it, or name it with --missing if it stands for a gap"


def _failures(text: pl.Series, values: pl.Series) -> pl.Series:
    """Return the rows that hold something which did not parse."""
    if values.count() == text.count():
        return pl.Series(dtype=pl.UInt32)
    return (text.is_not_null() & values.is_null()).arg_true()


def are_codes(text: pl.Series) -> bool:
    """Say whether most of `text`, apart from NA, is pairs of capitals."""
    return _most(_sample(text, MISSING_NUMBERS), _CODE.fullmatch)


def _sample(text: pl.Series, gaps: Collection[str]) -> Counter[str]:
    """Count some cells from all along `text`, leaving out the gaps."""
    # Not evenly spaced, which could fall in step with a pattern in the rows.
    few = text.sample(_SAMPLE_CELLS, seed=0) if len(text) > _SAMPLE_CELLS else text
    cells = Counter(cell for cell in few.to_list() if cell is not None and cell not in gaps)
    if 2 * cells.total() < len(few) < len(text):
        return _sample(without(text, gaps).drop_nulls(), gaps)
    return cells


def _most(cells: Counter[str], fits: Callable[[str], object]) -> bool:
    return 2 * sum(count for cell, count in cells.items() if fits(cell)) > cells.total()


def _are_identifiers(text: pl.Series, numbers: pl.Series) -> bool:
    """Say whether these are whole numbers that parsing spoils: 02134, or twenty digits."""
    if numbers.dtype.is_integer():
        return text.str.contains(r"^0[0-9]").any()
    if text.head(20).str.contains(r"[0-9][.,]").any() or text.str.contains(r"[0-9][.,]").any():
        return False
    return text.str.contains(r"^(?:0[0-9]+|[0-9]{17,})$").any()


def _already_typed(cells: pl.Series, kind: str | None) -> Column | None:
    """Return a column whose own type suits `kind`, with that type made one of the usual ones."""
    dtype = cells.dtype
    if dtype == pl.Boolean and kind in (None, "boolean"):
        return Column(cells, "boolean")
    if (dtype.is_numeric() or dtype == pl.Boolean) and kind in (None, "number"):
        if dtype.is_integer():
            return Column(cells, "number")
        floats = cells if dtype == pl.Float32 else cells.cast(pl.Float64)
        return Column(floats.fill_nan(None), "number")
    if dtype == pl.Duration and kind in (None, "number"):
        return Column(cells.dt.total_microseconds() / 1e6, "number")
    if dtype in (pl.Date, pl.Datetime) and (kind or "date").endswith("date"):
        if isinstance(dtype, pl.Datetime):
            moments = cells.dt.convert_time_zone("UTC") if dtype.time_zone else cells
            cells = moments.dt.replace_time_zone(None).dt.cast_time_unit("us")
        return Column(cells, kind or "date")
    return None


def _spelled_out(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return as_text(cells.fill_nan(None))
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
