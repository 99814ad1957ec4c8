"""Keeps a spreadsheet from running a user's text as a formula."""

import polars as pl

from nearkin.tables.cells.numbers import NUMBER

_STARTS_A_FORMULA = r"^\s*[-+=@\uFF0B\uFF0D\uFF1D\uFF20]"
_PHONE = r"^\+[ (]?[0-9][-0-9 ()./]*(?:(?:x|ext\.?) ?[0-9]+)?$"
_SIGNS = r"^(?:[-+/]+|[=@])$"
_HARMLESS = "|".join([NUMBER, _PHONE, _SIGNS])


def defuse(text: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would run.

    Examples
    --------
    >>> defuse(pl.Series(["=1+1", "@SUM(A1)", "-1.5", "+44 20 7946 0958", "-"])).to_list()
    ["'=1+1", "'@SUM(A1)", '-1.5', '+44 20 7946 0958', '-']
    """
    rows = text.str.contains(_STARTS_A_FORMULA).arg_true()
    suspects = text.gather(rows)
    # Most suspects are negative numbers, which a cast clears faster than a pattern does.
    if not suspects.cast(pl.Float64, strict=False).has_nulls():
        return text
    rows = rows.filter(~suspects.str.strip_chars().str.contains(_HARMLESS))
    return text.clone().scatter(rows, "'" + text.gather(rows)) if len(rows) else text
