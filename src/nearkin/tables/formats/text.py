"""Tables in delimited text."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from nearkin.tables.cells.numbers import AMBIGUOUS_MARK, guess_decimal
from nearkin.tables.formats.records import Block, Splitter
from nearkin.tables.formats.source import CELL_BYTES, Lines, Part, Source
from nearkin.tables.formats.stream import Decoder, whole_lines
from nearkin.tables.formats.survey import Survey, guess_separator, sample_rows, survey
from nearkin.tables.options import Layout, ReadOptions

# The layout is judged on the first lines: on fewer when they are long. Pairs of lines and bytes.
_ENOUGH = ((250, 0), (12, 64 << 10), (2, 8 << 20))
_MAX_BLANK_LINES = 100_000
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_MARKUP = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"[^"]*"\s*:|(?i:<!doctype|<html|<\?xml))')
_WIDE = 32
_WORTH_A_KERNEL = 6 << 20
_BYTES = re.compile(r"(?:(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\n)+")
_INTEGERS = re.compile(r"(?: *-?[0-9]+\n)+")
_DECIMALS = re.compile(r"(?: *-?[0-9.]+(?:[eE][-+]?[0-9]+)?\n)+")

Types = Mapping[str, type[pl.DataType]]


def open_text(chunks: Iterable[bytes], options: ReadOptions, name: str) -> Source:
    """Find the table in a stream of text."""
    decoder = Decoder(name, options.encoding)
    runs = whole_lines(decoder.recode(chunks), name)
    skip = options.skip or 0
    runs = _after_lines(runs, skip)
    lines, taken = _peek(runs, name)
    is_large = sum(map(len, taken)) > _WORTH_A_KERNEL
    runs = itertools.chain(taken, runs)
    if options.separator is None and _MARKUP.match("".join(lines[:3])):
        raise ValueError(f"{name} looks like JSON, HTML or XML, not a table: save it as CSV")
    separator = options.separator or guess_separator(lines, options.quotes)
    rows = sample_rows(lines, separator, skip + 1, options.quotes)
    if not rows:  # Raises if the reason is an open quote.
        splitter = Splitter(name, separator, 1, 1, options.quotes)
        list(splitter.blocks(["".join(lines).encode()], skip + 1))
    found = survey(rows, options, name)
    if separator == "," and options.decimal is None:
        _refuse_split_decimals(found, name)

    width = max(found.columns.values()) + 1
    margin = found.body[-1].cells[width:] if found.body else []
    fields = width if any(margin) else width + len(margin)
    splitter = Splitter(name, separator, fields, width, options.quotes)
    start = _first_data_line(found)
    blocks = splitter.blocks(_after_lines(runs, start - 1 - skip), start)
    cells = itertools.chain.from_iterable(row.cells for row in found.body)
    decimal = options.decimal or guess_decimal(cells)
    if separator == ";" and decimal is None:
        _refuse_doubtful_points(found, name)
    types = {} if decimal == "," else _plain_types(found)
    layout = Layout(
        "text",
        header=found.header is not None,
        separator=separator,
        decimal=decimal,
        encoding=decoder.encoding or "utf-8",
        skipped=found.first_line - 1,
    )
    mostly_bytes = list(types.values()).count(pl.UInt8) * 2 > len(found.columns)
    parser = _Parser(splitter, found.columns, types, is_large and mostly_bytes)
    return Source(layout, list(found.columns), parser.parts(blocks), found.notes(name))


@dataclass(frozen=True)
class _Parser:
    splitter: Splitter
    columns: dict[str, int]
    plain_types: Types
    """The columns whose first cells are plain numbers, and the type that holds those."""
    is_pixels: bool
    """Whether the file has enough bytes among its numbers to repay loading a kernel."""

    def parts(self, blocks: Iterator[Block]) -> Iterator[Part]:
        first = next(blocks, Block(b"", np.empty(0, np.int64), quoted=False))
        for block in itertools.chain([first], blocks):
            # Polars takes leading bytes such as "x^" for compression, so a spare line goes first.
            part = _TextPart(self, b"\n" + block.data, block.lines, block.quoted)
            self._check_margins(part)
            yield part

    @cached_property
    def fields(self) -> list[str]:
        """A name for each field of a row. The margins' start with a space, as no column's does."""
        names = {position: name for name, position in self.columns.items()}
        return [names.get(at, f" {at + 1}") for at in range(self.splitter.fields)]

    def _check_margins(self, part: "_TextPart") -> None:
        margins = [name for name in self.fields if name not in self.columns]
        for margin in part.cells(margins) if margins else ():
            if len(filled := (margin.str.strip_chars() != "").arg_true()):
                raise ValueError(
                    f"{self.splitter.name}, line {part.lines[filled[0]]}, column{margin.name}: "
                    f"{margin[filled[0]][:60]!r} is in a column that has no name and is empty in "
                    "the first rows. Name that column in a header"
                )


@dataclass(frozen=True)
class _TextPart:
    parser: _Parser
    data: bytes
    lines: Lines
    quoted: bool

    @property
    def size(self) -> int:
        numbers = len(self.parser.plain_types)
        texts = len(self.parser.columns) - numbers
        row = texts * CELL_BYTES + numbers * (1 if self.parser.is_pixels else 8)
        return len(self.data) + len(self.lines) * row

    def cells(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._parse(dict.fromkeys(columns, pl.String))

    def first_pass(self, columns: Sequence[str], numeric: Set[str]) -> dict[str, pl.Series]:
        known = self.parser.plain_types
        types = {name: known[name] for name in numeric if name in known}
        texts = {name: pl.String for name in columns if name not in types}
        found = {}
        if self.parser.is_pixels and types and not self.quoted:
            found = self._bytes(types)
            types = {name: dtype for name, dtype in types.items() if dtype is not pl.UInt8}
        if any(dtype is pl.Int64 for dtype in types.values()) and self._has_leading_zeros():
            types = {name: dtype for name, dtype in types.items() if dtype is not pl.Int64}
        for column in self._parse(types | texts):
            # Of the words that Polars takes for floats, NaN alone needs another look.
            doubtful = column.has_nulls() or (column.dtype.is_float() and math.isnan(column.sum()))
            if column.name in texts or not doubtful:
                found[column.name] = column
        return found

    def _bytes(self, types: Types) -> dict[str, pl.Series]:
        from nearkin.tables.formats.pixels import parse_bytes

        fields, separator = self.parser.fields, self.parser.splitter.separator
        values, valid = parse_bytes(
            memoryview(self.data)[1:], len(self.lines), len(fields), separator
        )
        return {
            name: pl.Series(name, values[at])
            for at, name in enumerate(fields)
            if valid[at] and types.get(name) is pl.UInt8
        }

    def _parse(self, types: Types) -> pl.DataFrame:
        """Parse some columns. A cell that does not fit its column's type becomes null."""
        if not types or not len(self.lines):
            return pl.DataFrame(schema=types)
        fields = self.parser.fields
        some = [at for at, name in enumerate(fields) if name in types]
        read = partial(
            pl.read_csv,
            self.data,
            has_header=False,
            skip_lines=1,
            separator=self.parser.splitter.separator,
            quote_char='"' if self.quoted else None,
            schema={name: types.get(name, pl.String) for name in fields},
            columns=some if len(some) < len(fields) else None,
        )
        try:
            return read()
        except pl.exceptions.ComputeError:  # Allowing for such cells takes up to twice as long.
            return read(ignore_errors=True)

    def _has_leading_zeros(self) -> bool:
        """Say whether any cell might be a code such as 02134, which a number would spoil."""
        text = np.frombuffer(self.data, np.uint8)
        digit = text - np.uint8(ord("0")) < 10
        inside = digit | (text == ord("."))
        return bool(((text[1:-1] == ord("0")) & digit[2:] & ~inside[:-2]).any())


def _after_lines(runs: Iterator[bytes], count: int) -> Iterator[bytes]:
    for run in runs:
        end = 0
        for line in itertools.islice(_LINE.finditer(run), min(count, len(run))):
            count, end = count - 1, line.end()
        if end < len(run):
            yield run[end:]


def _peek(runs: Iterator[bytes], name: str) -> tuple[list[str], list[bytes]]:
    """Return the first lines, and the runs that were taken to get them."""
    taken, lines, size, filled = [], [], 0, 0
    for run in runs:
        taken.append(run)
        for line in _LINE.finditer(run):
            lines.append(line[0].decode())
            size += len(line[0])
            filled += not line[0].isspace()
            if any(filled >= count and size >= least for count, least in _ENOUGH):
                return lines, taken
            if len(lines) - filled > _MAX_BLANK_LINES:
                raise ValueError(f"{name} has over {_MAX_BLANK_LINES:,} blank lines at its start")
    return lines, taken


def _first_data_line(found: Survey) -> int:
    if not found.heading:
        return found.first_line
    line, cells = found.heading[-1]
    return line + len(re.findall(r"\r\n?|\n", " ".join(cells))) + 1


def _plain_types(found: Survey) -> Types:
    patterns = [(_BYTES, pl.UInt8), (_INTEGERS, pl.Int64), (_DECIMALS, pl.Float64)]
    if len(found.columns) < _WIDE:  # Only in a wide table, such as images, do bytes save much.
        del patterns[0]
    types: dict[str, type[pl.DataType]] = {}
    sample = list(itertools.zip_longest(*(row.cells for row in found.body), fillvalue=""))
    for name, position in found.columns.items():
        cells = "\n".join(sample[position]) + "\n" if position < len(sample) else ""
        if dtype := next((dtype for shape, dtype in patterns if shape.fullmatch(cells)), None):
            types[name] = dtype
    return types


def _refuse_split_decimals(found: Survey, name: str) -> None:
    """Refuse a table whose last numbers were cut in two at their decimal commas."""
    if found.header is None or len(found.columns) < 2:
        return
    *_, (named, before), (_, last) = found.columns.items()
    if found.header.cells[last].strip() or not found.header.cells[before].strip():
        return
    split = [row for row in found.body if last < len(row.cells) and row.cells[last].strip()]
    if all(re.fullmatch(r"-?\d+,\d+", ",".join(row.cells[before : last + 1])) for row in split):
        line, cells = split[0]
        raise ValueError(
            f"{name} looks damaged: column {last + 1} has no name, and seems to hold the decimals "
            f"of {named!r}, split off at a decimal comma (line {line}: "
            f"{cells[before]},{cells[last]}). Save it again with semicolons between the columns; "
            "or, if these really are two columns, give --decimal ."
        )


def _refuse_doubtful_points(found: Survey, name: str) -> None:
    """Refuse 1.234 between semicolons, which come from places where it is over a thousand."""
    for line, cells in found.body:
        for column, cell in zip(found.columns, cells, strict=False):
            if re.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}", cell.strip()):
                raise ValueError(
                    f"{name}, line {line}, column {column!r}: {cell!r} {AMBIGUOUS_MARK}"
                )
