"""Checks that every row of a text table has the same number of cells, and numbers its lines.

Polars pads a short row in silence, and promises nothing for quoting outside RFC 4180. So it is
given only rows that have been checked here. Regular text is checked with a few passes of NumPy and
goes on unchanged. Anything else is read by the tolerant ``csv`` module and written out regular.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.tables.formats.source import MAX_ROW_BYTES, Lines

_LF, _CR, _SPACE, _QUOTE = b'\n\r "'
_END = "\0"  # Decoded text never holds it, so it can mark the end of a run of lines.

Mask = NDArray[np.bool_]


class Row(NamedTuple):
    """The cells of one row, and the line it starts on."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that hold something, stripped."""
        return list(filter(None, map(str.strip, self.cells)))


class Block(NamedTuple):
    """Regular rows, none of them blank."""

    data: bytes
    lines: Lines
    quoted: bool
    """Whether quotes enclose cells. If not, any in `data` are ordinary characters."""


class OpenQuote(ValueError):
    """A quoted cell that starts on `line` has not ended, or has ended in the wrong place."""

    def __init__(self, line: int, at_end: bool) -> None:
        super().__init__(
            f'line {line}: a quotation mark (") is opened and never properly closed. '
            "If it is an ordinary character in this file, give --no-quotes"
        )
        self.line = line
        self.at_end = at_end


def split_lines(data: bytes) -> list[str]:
    """Decode lines that end with LF, CRLF or CR, keeping their ends."""
    return io.StringIO(data.decode(), newline="").readlines()


def read_rows(lines: list[str], separator: str, first_line: int, quotes: bool) -> Iterator[Row]:
    """Yield the rows in `lines`. A space as `separator` stands for any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    if separator == " ":
        lines = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines]
    # In `a, "b, c"` the spaces are padding. Elsewhere they are kept, as part of what was typed.
    padded = separator == " " or any(f'{separator} "' in line for line in lines)
    reader = csv.reader(
        [*lines, _END],
        delimiter=separator,
        quotechar='"' if quotes else None,
        skipinitialspace=padded,
        strict=True,
    )
    start = 0
    while start < len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            # Leniency must not let one stray quote swallow the rows that follow it.
            if reader.line_num > start + 1:
                raise OpenQuote(first_line + start, at_end=reader.line_num > len(lines)) from None
            cells = _split_loosely(lines[start], separator, padded)
        yield Row(first_line + start, cells)
        start = reader.line_num


def _split_loosely(line: str, separator: str, padded: bool) -> list[str]:
    """Split a line in which text follows a closing quote. Such a cell keeps its quotes."""
    mark, padding = re.escape(separator), " *" * padded
    cell = f'{padding}(?:"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}'
    found = re.findall(cell, line.rstrip("\r\n") + separator)
    return [bare or quoted.replace('""', '"') for quoted, bare in found]


@dataclass(frozen=True)
class Splitter:
    """Cuts text into blocks of rows that have `fields` cells, of which the first `width` count."""

    name: str
    separator: str
    fields: int
    width: int
    quotes: bool

    def blocks(self, runs: Iterable[bytes], line: int) -> Iterator[Block]:
        """Yield a block for each run of whole lines. The first run starts on `line`."""
        rest = b""
        for run in runs:
            data = rest + run
            block, rest, used = self._regular(data, line) or self._irregular(data, line)
            line += used
            if len(rest) > MAX_ROW_BYTES:
                break
            if len(block.lines):
                yield block
        if rest:
            raise ValueError(f"{self.name}, {OpenQuote(line, at_end=True)}")

    def _regular(self, data: bytes, line: int) -> tuple[Block, bytes, int] | None:
        """Return the whole rows, the bytes left over and the lines used; or None if irregular."""
        if not data.endswith(b"\n"):
            return None
        quoted = self.quotes and self._has_quoted_cell(data)
        if self.separator == " ":
            typed, data = data, _single_spaced(data)
            if quoted and data != typed:  # The spaces may have been inside quotes.
                return None
        text = np.frombuffer(data, np.uint8)
        if b"\r" in data and (text[np.flatnonzero(text == _CR) + 1] != _LF).any():
            return None
        separators = text == ord(self.separator)
        newlines = np.flatnonzero(text == _LF)
        last_lines = np.arange(len(newlines))
        if quoted:
            if (outside := self._outside_quotes(text)) is None:
                return None
            separators &= outside
            last_lines = last_lines[outside[newlines]]
            if not len(last_lines):
                return None
        edges = np.concatenate([[0], newlines[last_lines] + 1])
        starts, size = edges[:-1], edges[-1]
        text, separators = text[:size], separators[:size]

        kept = ~self._blank(text, separators, starts, quoted)
        counts = np.diff(_count_before(separators, edges))
        if (counts[kept] != self.fields - 1).any():
            return None
        rows = data[:size] if kept.all() else text[np.repeat(kept, np.diff(edges))].tobytes()
        lines = line + np.concatenate([[0], last_lines[:-1] + 1])
        return Block(rows, lines[kept], quoted), data[size:], int(last_lines[-1]) + 1

    def _has_quoted_cell(self, data: bytes) -> bool:
        """Say whether any quote starts a cell, unlike the one in ``5" disk``."""
        if b'"' not in data:
            return False
        if re.search(b'(?:^|[%s\n])"' % re.escape(self.separator.encode()), data[:4096]):
            return True  # The usual case, settled without a pass over the whole run.
        text = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(text == _QUOTE)
        before = text[quotes - 1]
        starts = (before == ord(self.separator)) | (before < _SPACE)
        padded = (before == _SPACE) & (text[quotes - 2] == ord(self.separator))
        return bool((starts | padded).any())

    def _outside_quotes(self, text: NDArray[np.uint8]) -> Mask | None:
        """Mark the bytes outside quotes, if each quote opens a cell, ends one or is doubled."""
        quotes = np.flatnonzero(text == _QUOTE)
        borders = np.zeros(256, bool)
        borders[[ord(self.separator), _LF, _CR, _QUOTE]] = True
        # Before the first byte comes, by wrapping round, the final LF.
        if not (borders[text[quotes[::2] - 1]].all() and borders[text[quotes[1::2] + 1]].all()):
            return None
        stretches = np.diff(quotes, prepend=0, append=len(text))
        return np.repeat(np.arange(len(stretches)) % 2 == 0, stretches)

    def _blank(
        self, text: NDArray[np.uint8], separators: Mask, starts: Lines, quoted: bool
    ) -> Mask:
        """Mark the rows with nothing in any cell."""
        first = text[starts + (text[starts] == _QUOTE)]
        suspect: Mask = (first <= _SPACE) | (first == _QUOTE) | separators[starts]
        if not suspect.any():
            return suspect
        content = (text > _SPACE) & ~separators
        if quoted:
            quotes = np.flatnonzero(text == _QUOTE)
            content[quotes[::2]] = False
            content[quotes[1::2]] = text[quotes[1::2] + 1] == _QUOTE
        return ~np.logical_or.reduceat(content, starts)

    def _irregular(self, data: bytes, line: int) -> tuple[Block, bytes, int]:
        lines = split_lines(data)
        used = len(lines)
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self.separator)
        numbers = []
        try:
            for row in read_rows(lines, self.separator, line, self.quotes):
                if any(map(str.strip, row.cells)):
                    writer.writerow(row.cells if len(row.cells) == self.fields else self._fit(row))
                    numbers.append(row.line)
        except OpenQuote as error:
            if not error.at_end:
                raise ValueError(f"{self.name}, {error}") from None
            used = error.line - line
        block = Block(regular.getvalue().encode(), np.array(numbers, np.int64), quoted=True)
        return block, "".join(lines[used:]).encode(), used

    def _fit(self, row: Row) -> list[str]:
        """Return `row` with the usual number of cells, if only empty margins make it differ."""
        count = len(row.cells)
        if count >= self.width and not any(map(str.strip, row.cells[self.width :])):
            return row.cells[: self.width] + [""] * (self.fields - self.width)
        typed = self.separator.join(row.cells)
        if count < self.width:
            cause = f"column {count + 1} is absent"
        else:
            cause = f"column {self.width + 1} is extra"
            if self.separator == "," and re.search(r"\d,\d", typed):
                cause += ", as when a comma inside a number is not quoted"
        raise ValueError(
            f"{self.name}, line {row.line} has {count} cell{'s' * (count != 1)} where the table "
            f"has {self.width} ({cause}): {typed[:60] + '...' * (len(typed) > 60)!r}. "
            "Correct the line, or see --separator and --skip"
        )


def _count_before(marks: Mask, positions: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the marks before each position: a cumulative sum, taken 64 marks at a time."""
    bits = np.packbits(marks, bitorder="little")
    words = np.concatenate([bits, np.zeros(8 - len(bits) % 8, np.uint8)]).view("<u8")
    word, bit = positions >> 6, (positions & 63).astype(np.uint64)
    through_word = np.bitwise_count(words).cumsum(dtype=np.int64)[word]
    return np.asarray(through_word - np.bitwise_count(words[word] >> bit))


def _single_spaced(data: bytes) -> bytes:
    """Return lines with one space between their cells and none at either end."""
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    for step in (1, -1):
        space = text == _SPACE
        spare = space & np.roll(space | (text == _LF) | (text == _CR), step)
        text = text[~spare] if spare.any() else text
    return text.tobytes()
