"""Takes points from an array, typed text, a table or a random generator, and checks them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from math import isfinite
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nearkin.checks import check_values, real_array
from nearkin.textbook.node import Point

if TYPE_CHECKING:
    import polars as pl

MAX_COORDINATES = 2_000_000  # points times dimensions; plain Python needs seconds for this many
MAX_TYPED_CHARACTERS = 1_000_000

# Square brackets, and the full-width punctuation and true minus sign of text copied from a book.
_PUNCTUATION = str.maketrans("[]\uff08\uff09\uff0c\u3001\uff1b\u2212", "()(),,;-")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_ADVICE = 'type points as "2,3 5,4" or "(2, 3) (5, 4)"'


def as_points(points: ArrayLike, name: str = "points") -> list[Point]:
    """Return the rows of a table of finite numbers as tuples."""
    table = real_array(points, name)
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{name} must have shape (n, dimensions), at least 1 by 1: {table.shape}")
    require_size(*table.shape)
    check_values(table, name, threads=1)
    return [tuple(row) for row in table.astype(float).tolist()]


def as_point(point: ArrayLike, axes: Sequence[str]) -> Point:
    """Return one point, with a coordinate for each of the named axes, as a tuple."""
    array = np.atleast_1d(real_array(point, "the query"))
    if array.ndim != 1:
        raise ValueError(f"the query must be one point, not an array of shape {array.shape}")
    if len(array) != len(axes):
        raise ValueError(
            f"the query needs a coordinate for each axis ({shorten(', '.join(axes), 80)}): "
            f"{len(axes)}, not {len(array)}"
        )
    return as_points(array[np.newaxis], "the query")[0]


def require_size(count: int, dimensions: int) -> None:
    """Refuse a tree that plain Python would take too long to build."""
    if count * dimensions > MAX_COORDINATES:
        raise ValueError(
            f"the textbook tree holds at most {MAX_COORDINATES:,} coordinates, not "
            f"{count:,} points of {dimensions:,}: use fewer, or search with nearkin.Index"
        )


def parse_points(text: str) -> list[Point]:
    """Read points as people type them. The text is never evaluated.

    Commas separate the coordinates and spaces separate the points. Where brackets, semicolons
    or line breaks mark the points, spaces may separate the coordinates instead.

    Examples
    --------
    >>> parse_points("2,3 5,4")
    [(2.0, 3.0), (5.0, 4.0)]
    >>> parse_points("[(2, 3), (5, 4)]") == parse_points("2 3; 5 4") == parse_points("2,3 5,4")
    True
    """
    if len(text) > MAX_TYPED_CHARACTERS:
        raise ValueError(f"typed points may take {MAX_TYPED_CHARACTERS:,} characters: use a file")
    points = [_parse_point(piece) for piece in _pieces(text.translate(_PUNCTUATION).strip())]
    if not points:
        raise ValueError(f"there are no points: {_ADVICE}")
    for number, point in enumerate(points, start=1):
        if len(point) != len(points[0]):
            raise ValueError(
                f"every point needs the same number of coordinates, but point 1 has "
                f"{len(points[0])} and point {number} has {len(point)}: {_ADVICE}"
            )
    return points


def parse_query(text: str) -> Point:
    """Read one typed point, whose coordinates spaces alone may separate."""
    points = parse_points(text)
    if len(points) > 1 and len(points[0]) > 1:
        raise ValueError(f"the query must be one point, not {len(points)}")
    return tuple(value for point in points for value in point)


def looks_typed(text: str) -> bool:
    """Tell an attempt at typing points from the name of a file."""
    text = text.translate(_PUNCTUATION).strip()
    starts_as_points = text.startswith(("(", "{")) or _NUMBER.match(text)
    is_path = re.search(r"[./\\][A-Za-z]{2}", text)  # a suffix, or a name inside a folder
    return not text or (bool(starts_as_points) and not is_path)


def random_points(count: int, dimensions: int, seed: int) -> ArrayLike:
    """Scatter points with whole coordinates, which read well, over a range that suits `count`."""
    require_size(count, dimensions)
    top = 10 ** max(2, len(str(count - 1)))
    return np.random.default_rng(seed).integers(top, size=(count, dimensions))


def table_points(
    table: pl.DataFrame, columns: Sequence[str] | None, locate: Callable[[int], str]
) -> tuple[ArrayLike, list[str]]:
    """Return a table's rows as points, and the columns used: by default, the numeric ones."""
    if not table.height:
        raise ValueError("the table has no rows")
    numeric = [name for name, dtype in table.schema.items() if dtype.is_numeric()]
    if not numeric:
        raise ValueError("none of the columns is numeric, so there are no coordinates")
    names = list(dict.fromkeys(columns or numeric))
    require_size(table.height, len(names))
    arrays = []
    for name in names:
        if name not in numeric:
            raise ValueError(f"column {name!r} is not numeric, so it cannot be a coordinate")
        column = table[name] if table[name].dtype.is_integer() else table[name].cast(float)
        gaps = (~column.is_finite()).fill_null(True).arg_true()
        if len(gaps):
            raise ValueError(
                f"{locate(gaps[0])}: column {name!r} has no finite number. "
                "Fill it in, or choose other --columns"
            )
        arrays.append(column.to_numpy())
        # Checked one by one, since stacking would round large whole numbers unseen.
        check_values(arrays[-1][:, np.newaxis], f"column {name!r}", threads=1)
    return np.column_stack(arrays), names


def _pieces(text: str) -> list[str]:
    """Cut the text into one piece for each point."""
    if "(" in text or ")" in text:
        if re.fullmatch(r"[({]\s*\(.*\)[\s,]*[)}]", text, flags=re.DOTALL):
            text = text[1:-1]
        parts = _BRACKETED.split(text)
        for between in parts[::2]:
            if stray := " ".join(between.split()).strip(" ,;"):
                raise ValueError(f"{_quoted(stray)} is not inside a pair of brackets: {_ADVICE}")
        return parts[1::2]
    if ";" in text or "\n" in text:
        return [piece for piece in re.split(r"[;\n]", text) if piece.strip()]
    # A space beside a comma is inside a point, as in "2, 3 5, 4".
    return re.split(r"(?<!,) (?!,)", " ".join(text.split())) if text else []


def _parse_point(text: str) -> Point:
    if re.search(r",\s", text) and re.search(r",\S", text):
        raise ValueError(f"{_quoted(text)} could be one point or several: {_ADVICE}")
    cells = text.split(",") if "," in text else text.split()
    if not cells or not all(cell.strip() for cell in cells):
        raise ValueError(f"a coordinate is missing from {_quoted(text)}: {_ADVICE}")
    return tuple(_parse_number(cell.strip()) for cell in cells)


def _parse_number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{_quoted(text)} is not a number: {_ADVICE}")
    value = float(text)
    if not isfinite(value):
        raise ValueError(f"{_quoted(text)} is too large for a 64-bit float")
    if text.lstrip("+-").isdecimal() and Decimal(text) != Decimal(value):
        raise ValueError(f"{_quoted(text)} has more digits than a float holds: subtract an origin")
    return value


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:37]}...")
