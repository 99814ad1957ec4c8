"""Decides what kind of thing a column holds, and parses it as that."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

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

_Rows = TypeVar("_Rows", pl.Series, pl.DataFrame)


class Column(NamedTuple):
    """A parsed column."""

    values: pl.Series
    kind: str
    note: str | None = None


class _Text(NamedTuple):
    """A column of stripped cells."""

    all: pl.Series
    filled: pl.Series
    """With null for every word that is a gap among numbers."""
    few: pl.Series
    """A sample to guess from."""


@dataclass(frozen=True)
class ColumnParser:
    """Parses the columns of one table."""

    options: ReadOptions
    layout: Layout
    locate: Callable[[int], str]

    def parse(self, cells: Iterable[pl.Series], kinds: Mapping[str, str]) -> dict[str, Column]:
        """Parse each column as its entry in `kinds`, or as whichever kind suits it."""
        parsed, texts, kinds = {}, [], dict(kinds)
        for column in cells:
            kind = kinds.get(column.name)
            if column.dtype == pl.String and kind != "other":
                texts.append(column)
            elif typed := _already_typed(column, kind):
                parsed[column.name] = typed
            else:
                texts.append(_spelled_out(column))
                kinds[column.name] = kind or "text"
        if not texts:
            return parsed

        # A call to Polars costs more than a small column does, so the columns share these calls.
        frame = pl.DataFrame(texts).select(pl.all().str.strip_chars())
        gaps = list(self._gaps)
        found = frame.select(pl.all().is_in(gaps).any())
        filled = {}
        if names := [column.name for column in found if column.item()]:
            filled = frame.select(pl.when(~pl.col(names).is_in(gaps)).then(pl.col(names))).to_dict()
        for column, few in zip(frame, _some_rows(frame), strict=True):
            text = _Text(column, filled.get(column.name, column), few)
            parsed[column.name] = self._parse_text(text, kinds.get(column.name))
        return parsed

    def _parse_text(self, text: _Text, kind: str | None) -> Column:
        try:
            if kind is None:
                return self._guess(text)
            if kind in ("text", "code"):
                return self._as_text(text, kind)
            column, strays = self._convert(text.filled, kind)
        except AmbiguousCell as error:
            raise self._error(text.all, error.row, str(error)) from None
        if len(strays):
            raise self._error(text.all, strays[0], f"is not a {kind}{_how_to_excuse(strays)}")
        return column

    def _as_text(self, text: _Text, kind: str) -> Column:
        if text.filled is text.all:
            return Column(text.all, kind)
        gaps = MISSING_CODES if kind == "code" else MISSING_TEXT
        return Column(without(text.all, [*gaps, *self.options.missing]), kind)

    @cached_property
    def _gaps(self) -> frozenset[str]:
        return MISSING_NUMBERS | set(self.options.missing)

    def _convert(self, text: pl.Series, kind: str) -> tuple[Column, pl.Series]:
        """Return a column of numbers, dates or booleans, and the rows that hold something else."""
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
            if len(slips := _failures(mended, numbers)) and _are_few(slips, numbers):
                more = f", and {len(slips) - 1:,} more likewise" if len(slips) > 1 else ""
                note = f"{self._cite(text, slips[0])} is read as {mended[slips[0]]}{more}."
                return Column(mended, "number", note)
        return Column(numbers, "number")

    def _guess(self, text: _Text) -> Column:
        few = _count(text.few, self._gaps)
        if 2 * few.total() < len(text.few) < len(text.all):  # The sample is mostly gaps.
            few = _count(_some_rows(text.filled.drop_nulls()), ())
        if self.layout.format != "Parquet":  # There, whoever wrote the file chose text.
            for kind, fits in (("number", looks_like_number), ("date", looks_like_date)):
                # Counting each once, measurements show even where one word fills most rows.
                if any(_shares_over_half(few, fits)):
                    return self._mostly(kind, text)
        return self._as_text(text, "code" if _are_codes(few) else "text")

    def _mostly(self, kind: str, cells: _Text) -> Column:
        """Settle a column in which most cells look like numbers, or most like dates."""
        text = cells.filled
        column, others = self._convert(text, kind)
        if kind == "number" and _are_identifiers(text, column.values):
            return self._as_text(cells, "text")
        if not len(others):
            return column
        measured = column.values.n_unique() > _MANY_NUMBERS
        words = text.gather(others)
        if self.layout.header and (words == text.name).all():
            raise self._error(text, others[0], "repeats the header: delete the line")
        if _are_few(others, column.values) or (measured and words.n_unique() <= _FEW_WORDS):
            advice = f"{_how_to_excuse(others)}, or give --text to read the column as text"
            if others[0] == 0 and self.options.header is None and not self.layout.header:
                advice += ", or --header if this row names the columns"
            elif others[0] == 0 and len(others) == 1:
                advice += ". If this row holds units, delete it"
            raise self._error(text, others[0], f"is not a {kind}, unlike the rest{advice}")
        note = (
            f"Column {text.name!r} is read as text: {len(others):,} of its cells are not {kind}s, "
            f"such as {text[others[0]][:60]!r} ({self.locate(others[0])})."
        )
        return self._as_text(cells, "text")._replace(note=note)

    def _cite(self, text: pl.Series, row: int) -> str:
        return f"{self.locate(row)}, column {text.name!r}: {text[row][:60]!r}"

    def _error(self, text: pl.Series, row: int, complaint: str) -> ValueError:
        return ValueError(f"{self._cite(text, row)} {complaint}")


def _how_to_excuse(strays: pl.Series) -> str:
    more = f" (and {len(strays) - 1:,} more like it)" if len(strays) > 1 else ""
    return f"{more}. Correct it, or name it with --missing if it stands for a gap"


def _are_few(rows: pl.Series, values: pl.Series) -> bool:
    return len(rows) <= max(1, _STRAY_SHARE * values.count())


def _failures(text: pl.Series, values: pl.Series) -> pl.Series:
    """Return the rows that hold something which did not parse."""
    if values.count() == text.count():
        return pl.Series(dtype=pl.UInt32)
    return (text.is_not_null() & values.is_null()).arg_true()


def are_codes(text: pl.Series) -> bool:
    """Say whether most of `text`, apart from NA, is pairs of capitals."""
    return _are_codes(_count(_some_rows(without(text, MISSING_NUMBERS).drop_nulls()), ()))


def _are_codes(cells: Counter[str]) -> bool:
    # By kinds of cell as well as by rows, or a column of YES and, more often, NO would count.
    return all(_shares_over_half(cells, _CODE.fullmatch))


def _some_rows(rows: _Rows) -> _Rows:
    # Not evenly spaced, which could fall in step with a pattern in the rows.
    return rows.sample(_SAMPLE_CELLS, seed=0) if len(rows) > _SAMPLE_CELLS else rows


def _count(cells: pl.Series, gaps: Collection[str]) -> Counter[str]:
    """Count the cells that are not gaps."""
    counts = Counter(cells.to_list())
    return Counter({cell: n for cell, n in counts.items() if cell is not None and cell not in gaps})


def _shares_over_half(cells: Counter[str], fits: Callable[[str], object]) -> tuple[bool, bool]:
    """Say whether most of the cells fit, and whether most of the different cells do."""
    counts = [count for cell, count in cells.items() if fits(cell)]
    return 2 * sum(counts) > cells.total(), 2 * len(counts) > len(cells)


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
    if dtype.is_integer() and kind in (None, "number"):
        return Column(cells, "number")
    if kind == "other" or dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        if kind not in (None, "other"):
            raise ValueError(f"column {cells.name!r} holds {dtype}, not single values")
        return Column(cells, "other")
    if dtype == pl.Boolean and kind in (None, "boolean"):
        return Column(cells, "boolean")
    if (dtype.is_numeric() or dtype == pl.Boolean) and kind in (None, "number"):
        floats = cells if dtype in (pl.Float32, pl.Float64) else cells.cast(pl.Float64)
        return Column(floats.fill_nan(None) if math.isnan(floats.sum()) else floats, "number")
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
