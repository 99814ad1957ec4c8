"""Numbers as people write them: with either decimal mark, grouped digits, a currency or a %."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

import polars as pl

_CURRENCY = "[$€£¥₹]"
_SPACE = "[ \u00a0\u202f]"
_MINUS = "\u2212"
_FULL_WIDTH = "[\uff10-\uff19]"
_CLEAR_LEAD = 50
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"


def _written_with(decimal: str) -> str:
    """Return the pattern of an unsigned number with this decimal mark."""
    other = "," if decimal == "." else r"\."
    mark = re.escape(decimal)
    group = f"(?:{other}|{_SPACE}|['\u2019])"
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    return f"(?:(?:[0-9]+|{grouped}{indian})(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}"


def _dressed(digits: str) -> str:
    """Return the pattern of `digits` with a sign, a currency, a % or a ledger's (5) and 5-."""
    sign, unit = f"[-+{_MINUS}]", f"{_CURRENCY}{_SPACE}?"
    before = f"(?:{sign}(?:{unit})?|{unit}{sign}?)?"
    after = f"(?:{_SPACE}?(?:{_CURRENCY}|%))?"
    negative = rf"\((?:{unit})?{digits}{after}\)|{digits}-"
    return rf"^(?:{before}{digits}{after}|{negative}|[-+]?(?i:inf|infinity))$"


_PATTERNS = {mark: _dressed(_written_with(mark)) for mark in ".,"}
_POINT, _COMMA = (re.compile(pattern) for pattern in _PATTERNS.values())
NUMBER = "|".join(_PATTERNS.values())
AMBIGUOUS_MARK = (
    "may have a decimal mark or a mark between thousands: "
    "give the decimal mark with --decimal , or --decimal ."
)


class AmbiguousCell(ValueError):
    """The cell in `row` can be read in two ways."""

    def __init__(self, row: int, readings: str) -> None:
        super().__init__(readings)
        self.row = row


def looks_like_number(cell: str) -> bool:
    """Say whether `cell` is a number under either decimal mark."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
    return bool(_POINT.match(cell) or _COMMA.match(cell))


def guess_decimal(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that more of `cells` need, or None if they do not show one."""
    marked = itertools.islice((cell.strip() for cell in cells if "." in cell or "," in cell), 500)
    lead = 0
    for cell in marked:
        lead += bool(_POINT.match(cell)) - bool(_COMMA.match(cell))
        if abs(lead) == _CLEAR_LEAD:
            break
    return None if not lead else "." if lead > 0 else ","


def parse_numbers(text: pl.Series, decimal: str | None, *, fixed: bool) -> pl.Series:
    """Return `text` as integers or floats, with null wherever it is not a number.

    Unless `decimal` is `fixed`, it only settles a column whose own cells could be read either way.
    """
    if (plain := _plain(text)).count() == text.count() and (
        decimal != "," or plain.dtype.is_integer()
    ):
        return plain
    if text.str.contains(_FULL_WIDTH).any():
        text = text.str.normalize("NFKC")
    fits = {mark: text.str.contains(pattern) for mark, pattern in _PATTERNS.items()}
    doubtful = fits["."] & fits[","] & text.str.contains("[.,]")
    lead = 0 if fixed else int(fits["."].sum()) - int(fits[","].sum())
    # One odd cell must not change the meaning of many.
    if abs(lead) > (int(doubtful.sum()) if decimal else 0):
        decimal = "." if lead > 0 else ","
    elif decimal is None:
        if len(rows := (doubtful & text.str.contains(",", literal=True)).arg_true()):
            raise AmbiguousCell(rows[0], AMBIGUOUS_MARK)
        decimal = "."
    numbers = _plain(_undressed(text.set(~fits[decimal], None), decimal))
    if (percent := text.str.contains("%", literal=True)).any() and len(
        bare := (~percent & (numbers.abs() > 1)).arg_true()
    ):
        raise AmbiguousCell(bare[0], "is among percentages, but has no %: add one, or give --text")
    return numbers


def as_text(numbers: pl.Series) -> pl.Series:
    """Return numbers as they would be typed, so that 3.0 and 3 are the same label."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def _plain(text: pl.Series) -> pl.Series:
    """Parse what Polars can alone."""
    if (integers := text.cast(pl.Int64, strict=False)).count() == text.count():
        return integers
    floats = text.cast(pl.Float64, strict=False)
    return floats.fill_nan(None) if floats.is_nan().any() else floats


def _undressed(text: pl.Series, decimal: str) -> pl.Series:
    """Rewrite numbers in the plain form. Amounts in a second currency are not comparable."""
    currencies = text.str.extract(f"({_CURRENCY})")
    if currencies.count():
        text = text.set(currencies != currencies.drop_nulls()[0], None)
    changes = dict.fromkeys("$€£¥₹ \u00a0\u202f'\u2019).,", "")
    changes |= {decimal: ".", "(": "-", _MINUS: "-", "%": "e-2"}
    if text.str.ends_with("-").any():
        text = text.str.replace("(.*)-$", "-$1")
    return text.str.replace_many(changes)
