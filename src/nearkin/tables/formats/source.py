"""What every format provides, and the limits that all of them keep."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.frames import pick
from nearkin.tables.options import Layout

MAX_COLUMNS = 100_000
MAX_ROW_BYTES = 16 << 20
MAX_EXPANSION = 500
"""How many times its own size a compressed file may become, once past `FREE_EXPANSION` bytes."""
FREE_EXPANSION = 128 << 20

CELL_BYTES = 16
"""What Polars spends on a cell of text, besides the text itself."""
_CELLS_PER_PART = 4_000_000

Lines = NDArray[np.int64]


class Part(Protocol):
    """Consecutive rows of a table."""

    @property
    def lines(self) -> Lines:
        """Where each row starts in the file, counting from 1."""

    @property
    def size(self) -> int:
        """About how many bytes the rows take once they are parsed."""

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        """Return `columns` as they were typed."""

    def first_pass(self, columns: Sequence[str], numeric: Set[str]) -> dict[str, pl.Series]:
        """Return those of `columns` that one pass gives: as typed or, if `numeric`, as numbers."""


@dataclass(frozen=True)
class Source:
    """An opened table."""

    layout: Layout
    columns: list[str]
    parts: Iterator[Part]
    """At least one part, which is empty if the table has no rows."""
    notes: Sequence[str] = ()
    """What the user should hear of how the table was found."""


@dataclass(frozen=True)
class FramePart:
    """Rows that are already in memory."""

    frame: pl.DataFrame
    lines: Lines

    @property
    def size(self) -> int:
        return int(self.frame.estimated_size())

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        return pick(self.frame, columns)

    def first_pass(self, columns: Sequence[str], numeric: Set[str]) -> dict[str, pl.Series]:
        return {}


def rows_per_part(width: int) -> int:
    """Return how many rows of `width` columns to hold at a time."""
    return max(1, _CELLS_PER_PART // max(width, 1))


def check_width(width: int, name: str) -> None:
    """Refuse a table with no columns, or with too many."""
    if not width:
        raise ValueError(f"{name} has no columns")
    if width > MAX_COLUMNS:
        raise ValueError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")


def check_expansion(packed: int, unpacked: int, name: str) -> None:
    """Refuse compressed data that grows far more than any real table does."""
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise ValueError(
            f"{name} expands to over {MAX_EXPANSION} times its size, which is the limit: "
            "if it really is a table, unpack it first"
        )
