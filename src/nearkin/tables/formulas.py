"""Keeps a spreadsheet from running a user's text as a formula."""

import polars as pl

from nearkin.tables.cells.numbers import NUMBER

# A formula starts with = + - or @, of either width. Plain negative numbers are cleared at once.
_SUSPECT = r"^\s*(?:[+=@\uFF0B\uFF0D\uFF1D\uFF20]|-[0-9]*(?:[^0-9.]|\.[0-9]*[^0-9]))"
_PHONE = r"^\+[ (]?[0-9][-0-9 ()./]*(?:(?:x|ext\.?) ?[0-9]+)?$"
_SIGNS = r"^(?:[-+/]+|[=@])$"
_HARMLESS = "|".join([NUMBER, _PHONE, _SIGNS])


def defuse(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell of text that a spreadsheet would run.

    Examples
    --------
    >>> cells = pl.DataFrame({"x": ["=1+1", "@SUM(A1)", "-1.5", "+44 20 7946 0958", "-"]})
    >>> defuse(cells)["x"].to_list()
    ["'=1+1", "'@SUM(A1)", '-1.5', '+44 20 7946 0958', '-']
    """
    suspects = frame.select(pl.col(pl.String).str.contains(_SUSPECT).any())
    if not (names := [column.name for column in suspects if column.item()]):
        return frame
    text = pl.col(names)
    runs = text.str.contains(_SUSPECT) & ~text.str.strip_chars().str.contains(_HARMLESS)
    return frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
