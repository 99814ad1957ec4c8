"""The words that stand for a missing cell."""

from collections.abc import Collection

import polars as pl

MISSING_CODES = frozenset(["", "?", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
"""Missing in any column."""

MISSING_TEXT = MISSING_CODES | {"NA"}
"""Missing except among two-letter codes, where NA is Namibia or North America."""

MISSING_NUMBERS = MISSING_TEXT | {"na", "n.a.", "NAN", "NaT", "None", "none", "\\N"}
MISSING_NUMBERS |= {"-", "--", ".", "..", "\N{EN DASH}", "\N{EM DASH}"}
"""Missing among numbers and dates. In text these are labels."""


def without(text: pl.Series, words: Collection[str]) -> pl.Series:
    """Return `text` with null in place of each of `words`."""
    gaps = text.is_in(list(words))
    return text.set(gaps, None) if gaps.any() else text


def without_numbers(frame: pl.DataFrame, words: Collection[str]) -> pl.DataFrame:
    """Return `frame` with null for each number among `words`, so that -999 covers -999.0 too."""
    if not words:
        return frame
    numbers = pl.Series(list(words)).cast(pl.Float64, strict=False).drop_nulls().to_list()
    if not numbers:
        return frame
    column = pl.selectors.numeric().as_expr()
    return frame.with_columns(pl.when(~column.cast(pl.Float64).is_in(numbers)).then(column))
