"""Lining up plain text for a terminal."""

import json
import math
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from nearkin.cli.console import printable

_WIDEST_CELL = 28


def shown(value: object) -> str:
    """Return a cell as short, harmless text.

    Examples
    --------
    >>> [shown(value) for value in (None, 2.0, 1 / 3, 1234567.891, "two\\nlines")]
    ['', '2', '0.333333', '1234568', 'two\\\\nlines']
    """
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    text = printable(value)
    return text if cell_len(text) <= _WIDEST_CELL else set_cell_size(text, _WIDEST_CELL - 1) + "…"


def grid(rows: Iterable[Sequence[object]]) -> str:
    """Set rows in columns, the first flush left and the others flush right.

    Examples
    --------
    >>> print(grid([("class", "rows"), ("cat", 12)]))
    class  rows
    cat      12
    """
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        return "  ".join([row[0] + gaps[0], *rest]).rstrip()

    return "\n".join(map(line, cells))


def facts(pairs: Iterable[tuple[str, str]]) -> str:
    """Set each fact after its heading."""
    return "\n".join(f"{heading:<10}{printable(fact)}" for heading, fact in pairs)


def as_json(report: object) -> str:
    """Return strict JSON, in which an undefined number is null and a date is text."""
    return json.dumps(_defined(report), indent=2, default=str)


def _defined(value: object) -> object:
    if isinstance(value, dict):
        return {key: _defined(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_defined(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
