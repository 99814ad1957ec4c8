"""Dates and times as people write them."""

import itertools
import re

import polars as pl

from nearkin.tables.cells.numbers import AmbiguousCell

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_TIME = "(?:(?:T|,? )[0-9]{1,2}:[0-9]{2}.*)?$"

_YEAR_FIRST = f"^[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_TIME}"
_NAMED_MONTH = f"^(?:[0-9]{{1,2}}[- ]{_MONTH}|{_MONTH} [0-9]{{1,2}},?)[- ]{_YEAR}{_TIME}"
# Dots are used only where the day comes first. 1.2.10 is more likely a version than a date.
_DOTTED = rf"^(?:[0-9]{{1,2}}\.[0-9]{{1,2}}\.[0-9]{{4}}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}){_TIME}"
_EITHER_ORDER = f"^[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{_YEAR}{_TIME}"

_DATE = re.compile("|".join([_YEAR_FIRST, _NAMED_MONTH, _DOTTED, _EITHER_ORDER]))


def _with_years(*starts: str) -> list[str]:
    # Two digits first, because %Y would take 24 for the year 24.
    return [start + year for year in ("%y", "%Y") for start in starts]


_DAY_FORMATS = {
    _YEAR_FIRST: ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"],
    _NAMED_MONTH: _with_years("%d %B ", "%d-%B-", "%B %d, ", "%B %d "),
    _DOTTED: _with_years("%d.%m."),
}
_ORDERS = {
    "day-first": _with_years("%d/%m/", "%d-%m-"),
    "month-first": _with_years("%m/%d/", "%m-%d-"),
}
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f%#z", "%H:%M:%S%.f UTC"]
_TIME_FORMATS = ["", *(gap + clock for clock in _CLOCKS for gap in (" ", "T", ", "))]


def looks_like_date(cell: str) -> bool:
    """Say whether `cell` has the shape of a date."""
    return bool(_DATE.match(cell))


def parse_dates(text: pl.Series, order: str | None) -> tuple[pl.Series, str | None]:
    """Return `text` as dates, with null wherever it is not one, and the order of day and month.

    Times with a zone become UTC. The order is None if no cell needed one.
    """
    if (text.str.len_bytes() == len("2024-01-31")).all():
        dates = text.str.to_date("%Y-%m-%d", strict=False)
        if dates.count() == text.count():
            return dates, None
    dates = _nothing(text)
    for shape, formats in _DAY_FORMATS.items():
        if dates.count() < text.count():
            dates = dates.fill_null(_parse(text, shape, formats))
    if dates.count() < text.count() and text.str.contains(_EITHER_ORDER).any():
        order = order or _guess_order(text)
        dates = dates.fill_null(_parse(text, _EITHER_ORDER, _ORDERS[order or "day-first"]))
    else:
        order = None
    timed = text.str.contains(":", literal=True).any()
    return dates if timed else dates.cast(pl.Date), order


def _guess_order(text: pl.Series) -> str | None:
    day_first, month_first = (_parse(text, _EITHER_ORDER, formats) for formats in _ORDERS.values())
    if day_first.count() != month_first.count():
        return "day-first" if day_first.count() > month_first.count() else "month-first"
    if len(doubtful := day_first.ne_missing(month_first).arg_true()):
        raise AmbiguousCell(
            doubtful[0],
            "may have the day or the month first: give --dates day-first or --dates month-first",
        )
    return None


def _parse(text: pl.Series, shape: str, days: list[str]) -> pl.Series:
    """Parse the cells of this `shape`, trying each format on a few before spending it on all."""
    left = text.set(~text.str.contains(shape), None)
    dates = _nothing(text)
    few = left.drop_nulls().head(50)
    for time, day in itertools.product(_TIME_FORMATS, days):
        if few.is_empty() or (time and not few.str.contains(":", literal=True).any()):
            break
        if _to_datetime(few, day + time).count():
            dates = dates.fill_null(_to_datetime(left, day + time))
            left = left.set(dates.is_not_null(), None)
            few = left.drop_nulls().head(50)
    return dates


def _to_datetime(text: pl.Series, pattern: str) -> pl.Series:
    moments = text.str.to_datetime(pattern, time_unit="us", strict=False)
    return moments.dt.replace_time_zone(None)


def _nothing(text: pl.Series) -> pl.Series:
    return pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
