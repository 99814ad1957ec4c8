"""Finds the table in the first rows of a file: its separator, its header and its columns."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from nearkin.tables.cells.dates import looks_like_date
from nearkin.tables.cells.missing import MISSING_NUMBERS
from nearkin.tables.cells.numbers import looks_like_number
from nearkin.tables.columns import name_columns
from nearkin.tables.formats.records import OpenQuote, Row, read_rows
from nearkin.tables.formats.source import check_width
from nearkin.tables.options import ReadOptions

# Rarest in ordinary text first: if two split every line alike, the rarer is the separator.
_SEPARATORS = "\t;|, "
_MAX_TITLE_ROWS = 50
_ROWS_TO_COMPARE, _COLUMNS_TO_COMPARE = 40, 1000
_DASHES = re.compile("[-+=:\N{EN DASH}\N{EM DASH}]*[-=\N{EN DASH}\N{EM DASH}]:?")
_LONG_RUN = 8
_YEARS = range(1800, 2200)


@dataclass(frozen=True)
class Survey:
    """Where a table lies among rows of cells."""

    header: Row | None
    body: list[Row]
    """The table's first rows."""
    columns: dict[str, int]
    """Each column's position in a row. Empty margins are not columns."""
    underline: Row | None = None
    """A row of dashes below the header."""

    @property
    def first_line(self) -> int:
        """The line on which the table starts."""
        return (self.header or self.body[0]).line

    @property
    def heading(self) -> list[Row]:
        """The rows of the table that are not data."""
        return [row for row in (self.header, self.underline) if row]

    def notes(self, name: str) -> list[str]:
        """Return what the user should hear of a row that is left out."""
        if self.underline is None:
            return []
        return [f"Skipped line {self.underline.line} of {name}: it is only dashes."]


def sample_rows(lines: list[str], separator: str, first_line: int, quotes: bool) -> list[Row]:
    """Return the rows of `lines` that are not blank, up to any quote that does not close."""
    rows: list[Row] = []
    with suppress(OpenQuote):
        for row in read_rows(lines, separator, first_line, quotes):
            if any(map(str.strip, row.cells)):
                rows.append(row)
    return rows


def guess_separator(lines: list[str], quotes: bool) -> str:
    """Return the separator that splits `lines` most evenly, and into the most numbers."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text]
    if present in ([], [","]):
        return ","
    scores: dict[str, tuple[bool, bool, float, float]] = {}
    for separator in present:
        rows = sample_rows(lines, separator, 1, quotes)
        width = _usual_length(rows)
        even = [row for row in rows if len(row.cells) == width]
        if width < 2:
            continue
        # The first row may be a header, whose words say nothing against the separator.
        cells = [cell for row in (even[1:] or even)[-10:] for cell in row.cells[:100]]
        numbers = sum(map(_is_value, cells)) / len(cells)
        share = len(even) / len(rows)
        # Spaces also come between words, so they need better evidence than the others.
        if separator == " " and not (
            numbers > max(score[2] for score in scores.values())
            if scores
            else numbers or share == 1
        ):
            continue
        scores[separator] = (share == 1, share >= 0.5, numbers, share)
    return max(scores, key=scores.__getitem__, default=",")


def survey(rows: list[Row], options: ReadOptions, name: str) -> Survey:
    """Find the table in `rows`, which are the first that are not blank."""
    if not rows:
        raise ValueError(f"{name} is empty" + (" after the skipped lines" if options.skip else ""))
    check_width(max(len(row.cells) for row in rows), name)
    if options.skip is None:
        rows = _without_titles(rows, options)
    top, below = rows[0], rows[1:]
    underline = below.pop(0) if _is_underline(below) else None
    has_header = options.header
    if has_header is None:
        has_header = _is_header(top, below, options) is not False
    # With no header a ragged first row must be the one reported, so the others set the width.
    rows = [top, *below] if has_header else rows
    width = len(top.cells) if has_header else _usual_length(rows)
    used = [
        position
        for position in range(width)
        if any(position < len(row.cells) and row.cells[position].strip() for row in rows)
    ]
    if has_header:
        names = name_columns([top.cells[position] for position in used])
        return Survey(top, below, dict(zip(names, used, strict=True)), underline)
    # An empty cell in one or two rows is a gap. In more, at the end of each, it is a margin.
    if used and len(rows) > 2:
        width = used[-1] + 1
    return Survey(None, rows, dict(zip(name_columns([""] * width), range(width), strict=True)))


def _is_underline(rows: list[Row]) -> bool:
    """Say whether the first of `rows` is only dashes, in a table that has no other use for them."""
    if len(rows) < 2 or not all(map(_DASHES.fullmatch, rows[0].filled)):
        return False
    dashes = set(rows[0].filled)
    return any(_is_value(cell) for cell in rows[1].cells) or not any(
        dashes.intersection(row.filled) for row in rows[1:]
    )


def _without_titles(rows: list[Row], options: ReadOptions) -> list[Row]:
    """Drop the rows above the table, but none that could be its own header or data."""
    rows = _without_comments(rows, options)
    width = _usual_length(rows)
    lower_half = rows[len(rows) // 2 :][-_ROWS_TO_COMPARE:]
    span = max(len(row.filled) for row in lower_half)
    for count, top in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        could_start = len(top.filled) * 2 > span and len(top.cells) >= min(width, span)
        if count and could_start:
            is_header = _is_header(top, rows[count + 1 :], options)
            if _are_titles(rows[:count], top, is_header, width, span):
                return rows[count:]
        is_data = len(top.filled) > 1 and _is_value(top.filled[0])
        is_full = len(top.cells) == width and len(top.filled) >= span
        if is_data or (is_full and not _stands_apart(rows, count)):
            break
    return rows


def _are_titles(above: list[Row], top: Row, is_header: bool | None, width: int, span: int) -> bool:
    """Judge the rows above `top`, in a table of `width` cells a row of which `span` are filled.

    The less sure it is that `top` is a header, the more they must look like titles.
    """
    set_apart = top.line > above[-1].line + 1
    single = all(len(row.filled) == 1 for row in above)
    slight = single or all(len(row.filled) * 2 <= span for row in above)
    ragged = all(len(row.cells) != width for row in above)
    if is_header:
        return slight or ragged or set_apart
    if span == 1 or any(_is_value(row.filled[0]) for row in above):
        return False
    # One word above two cells could be the header of numbers with decimal commas.
    return (slight and (is_header is None or set_apart)) or (single and ragged and span > 2)


def _stands_apart(rows: list[Row], position: int) -> bool:
    """Say whether a blank line follows this row, in a file that is not double-spaced."""
    gaps = [b.line - a.line for a, b in itertools.pairwise(rows[position : position + 3])]
    return len(gaps) == 2 and gaps[0] > gaps[1]


def _without_comments(rows: list[Row], options: ReadOptions) -> list[Row]:
    """Drop the leading rows that start with #, unless the last of them names the columns."""
    comments = list(itertools.takewhile(lambda row: row.filled[0].startswith("#"), rows))
    rest = rows[len(comments) :]
    if not comments or not rest or any(row.filled[0].startswith("#") for row in rest):
        return rows
    if _is_header(rest[0], rest[1:], options):
        return rest
    width = _usual_length(rest)
    fitting = [row for row in comments if len(row.cells) == width and len(row.filled) > 1]
    line, (first, *others) = comments[-1]
    if first.strip() == "#" and len(others) == width:  # As numpy.savetxt writes a header.
        return [Row(line, others), *rest]
    if fitting and first.strip() == "#" and width > 1:
        return [*fitting, *rest]
    return [
        *(Row(line, [cells[0].removeprefix("# "), *cells[1:]]) for line, cells in fitting),
        *rest,
    ]


def _is_header(top: Row, below: Sequence[Row], options: ReadOptions) -> bool | None:
    """Say whether `top` names the columns of the rows below, or None if nothing shows it."""
    gaps = {*MISSING_NUMBERS, *options.missing}
    names = [cell.strip() for cell in top.cells[:_COLUMNS_TO_COMPARE]]
    if not below:
        return False if any(map(_is_value, names)) else None
    columns = itertools.zip_longest(*(row.cells for row in below[:_ROWS_TO_COMPARE]), fillvalue="")
    words = values = unnamed = repeated = 0
    for position, (name, column) in enumerate(zip(names, columns, strict=False)):
        cells = itertools.filterfalse(gaps.__contains__, map(str.strip, column))
        if not (first := list(itertools.islice(cells, 5))):
            continue
        if sum(map(_is_value, first)) * 2 <= len(first):
            repeated += name in first or name in cells
        elif name in gaps:
            unnamed += position > 0 or bool(name)  # pandas leaves its first column unnamed.
        elif _is_value(name):
            values += 1
        else:
            words += 1
    if words >= max(values, 1) or _numbers_are_names(names, below[0].cells):
        return True
    return False if values or unnamed or repeated * 2 >= len(names) else None


def _numbers_are_names(names: Sequence[str], next_row: Sequence[str]) -> bool:
    """Say whether the numbers among `names` run like years, or like 0, 1, 2 from pandas."""
    pairs = [(name, cell) for name, cell in zip(names, next_row, strict=False) if _is_value(name)]
    if len(pairs) < 2 or not all(re.fullmatch("[0-9]{1,6}", name) for name, _ in pairs):
        return False
    run = [int(name) for name, _ in pairs]
    steps = {b - a for a, b in itertools.pairwise(run)}
    under = [cell.strip() for _, cell in pairs]
    if run[0] in _YEARS and run[-1] in _YEARS:
        alike = all(len(cell) == 4 and cell.isdecimal() and int(cell) in _YEARS for cell in under)
        return steps in ({1}, {-1}, {5}, {10}) and not alike
    if run[0] != 0 or steps != {1}:
        return False
    # So short a run could be data, unless something else sets it apart.
    return (
        not names[0]
        or all("." in cell for cell in under)
        or (len(run) >= _LONG_RUN and under[:2] != [str(len(run)), str(len(run) + 1)])
    )


def _is_value(cell: str) -> bool:
    cell = cell.strip()
    return looks_like_number(cell) or looks_like_date(cell)


def _usual_length(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells; of two as common, the one further down."""
    lengths = Counter([len(row.cells) for row in reversed(rows)])
    return max(lengths, key=lengths.__getitem__, default=0)
