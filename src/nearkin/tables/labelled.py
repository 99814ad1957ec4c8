"""Reading rows to learn from, and later rows in the same terms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.cells.labels import respelled
from nearkin.tables.columns import find_column
from nearkin.tables.features import has_identifier_name
from nearkin.tables.frames import declared_categories, pick
from nearkin.tables.options import ReadOptions
from nearkin.tables.read import Table, TableFile, open_table
from nearkin.tables.repeats import find_records
from nearkin.tables.settings import Settings
from nearkin.tables.target import Target, learn_target


@dataclass(frozen=True)
class Schema:
    """What the training table looked like, so that other tables are read in the same way."""

    columns: Sequence[str]
    header: bool
    target: str
    kinds: Mapping[str, Any]
    missing: Sequence[str]

    @contextmanager
    def open(self, source: Any, reading: ReadOptions | None) -> Iterator[TableFile]:
        """Open a table in which the words that marked a gap in training still do."""
        reading = reading or ReadOptions()
        missing = (*self.missing, *reading.missing)
        with open_table(source, replace(reading, missing=missing)) as file:
            yield file

    def read(
        self, file: TableFile, columns: Sequence[str], *, whole: bool
    ) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Yield the file, whole or in batches, each with `columns` under their training names."""
        theirs = self._names_in(file, columns)
        kinds = {name: self.kinds[ours] for name, ours in zip(theirs, columns, strict=True)}
        for table in (
            [file.read(kinds, theirs, skip_total=True)] if whole else file.batches(kinds, theirs)
        ):
            values = pick(_finite(table), theirs)
            yield (
                table,
                values
                if theirs == columns
                else pl.DataFrame(dict(zip(columns, values, strict=True))),
            )

    def _names_in(self, file: TableFile, columns: Sequence[str]) -> list[str]:
        if not self.header and not file.layout.header:
            # Position is all there is, so a missing target shifts the columns after it.
            without_target = [name for name in self.columns if name != self.target]
            for order in (self.columns, without_target):
                if len(order) == len(file.columns) and set(columns) <= set(order):
                    names = dict(zip(order, file.columns, strict=True))
                    return [names[name] for name in columns]
            raise ValueError(
                f"{file.name} has {len(file.columns):,} columns and the training table had "
                f"{len(self.columns):,}; with no header, they are matched by position"
            )
        present = set(file.columns)
        if present.issuperset(columns):
            return list(columns)
        # Another column of the training table is never this one under a different spelling.
        spare = present - set(self.columns)
        theirs = respelled(pl.Series(columns), spare | present.intersection(columns)).to_list()
        pairs = zip(columns, theirs, strict=True)
        if absent := [ours for ours, name in pairs if ours not in present and name not in spare]:
            cause = ""
            if self.header and not file.layout.header:
                cause = "; it has no header"
            elif file.layout.header and not self.header:
                cause = "; the training table has no header: give --no-header if this has none"
            raise ValueError(f"{file.name} lacks {listed('column', absent)}{cause}")
        if len(set(theirs)) < len(theirs):
            raise ValueError(f"{file.name} has one column where training had two spelled alike")
        return theirs


@dataclass(frozen=True)
class Labelled:
    """Rows that have a target.

    `rows` holds their positions in the table that they came from. Rows that are one record have
    the same number in `records`.
    """

    frame: pl.DataFrame
    target: Target
    rows: NDArray[np.intp]
    records: NDArray[np.intp]
    schema: Schema
    description: str
    notes: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Return only these rows."""
        frame, target = self.frame[rows], self.target.take(rows)
        return replace(
            self, frame=frame, target=target, rows=self.rows[rows], records=self.records[rows]
        )


def read_training(
    source: Any, target: str | int, settings: Settings, reading: ReadOptions | None
) -> Labelled:
    """Read the target, and the columns that the settings allow as features."""
    if not isinstance(target, str | Integral):
        raise ValueError(
            f"the target must be the name or number of a column in the table, not a "
            f"{type(target).__name__}: put the answers in the table"
        )
    categories = declared_categories(source)
    with open_table(source, reading) as file:
        name = find_column(file.columns, str(target), file.name)
        allowed = _allowed_columns(file.columns, name, settings)
        features = [column for column in file.columns if column in allowed]
        unused = (column for column in file.columns if column not in allowed and column != name)
        ignored = list(filter(has_identifier_name, unused))
        kinds = dict.fromkeys(categories - {name}, "text") | dict.fromkeys(ignored, "other")
        table = file.read(kinds, [*features, name, *ignored], skip_total=True)
        kinds = {column: table.kinds[column] for column in [*features, name]}
        frame, rows, notes = _with_target(file, _finite(table), name)
        missing = tuple(reading.missing) if reading else ()
        schema = Schema(file.columns, file.layout.header, name, kinds, missing)
        description, notes = _describe(file, table), [*table.notes, *notes]
    if len(rows) < 2:
        raise ValueError(f"{file.name} has one row with a target, and learning takes at least two")
    if nested := [column for column, kind in schema.kinds.items() if kind == "other"]:
        if name in nested:
            raise ValueError(f"the target {name!r} holds {frame[name].dtype}, not single values")
        features = [column for column in features if column not in nested]
        notes.append(f"Left out {listed('column', nested)}: the cells are not single values.")
    task = settings.task or ("classification" if name in categories else None)
    answers = learn_target(frame[name], task)
    if settings.balanced and answers.classes is None:
        raise ValueError(f"balanced weights classes, but predicting {name!r} is regression")
    cells, keep_all = pick(frame, features), settings.features is not None
    records = find_records(cells, answers, pick(frame, ignored), keep_all=keep_all)
    return Labelled(cells, answers, rows, records, schema, description, notes)


def read_test(
    source: Any, training: Labelled, columns: Sequence[str], reading: ReadOptions | None
) -> Labelled:
    """Read the target and `columns` from a second table, as they were read for `training`."""
    schema, name = training.schema, training.target.name
    with schema.open(source, reading) as file:
        [(table, values)] = schema.read(file, [*columns, name], whole=True)
        frame, rows, notes = _with_target(file, values, name)
        answers, notes = training.target.alike(frame[name]), [*table.notes, *notes]
        description = _describe(file, table)
    return Labelled(pick(frame, columns), answers, rows, rows, schema, description, notes)


def listed(noun: str, names: Iterable[object], most: int = 6) -> str:
    """Name a few things, and count the rest.

    Examples
    --------
    >>> listed("column", "abc", most=2)
    "columns 'a', 'b' and 1 more"
    """
    shown = [repr(name) for name in names]
    plural = "" if len(shown) == 1 else "es" if noun.endswith("s") else "s"
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return f"{noun}{plural} {', '.join(shown[:most])}{rest}"


def _allowed_columns(columns: Sequence[str], target: str, settings: Settings) -> set[str]:
    allowed = set(columns) - {target}
    if settings.features is not None:
        allowed = _find_all(columns, settings.features)
        if target in allowed:
            raise ValueError(f"{target!r} is the target, so it cannot also be a feature")
    ignored = _find_all(columns, settings.ignore)
    if target in ignored:
        raise ValueError(f"{target!r} is the target, so it cannot be ignored: see --target")
    if not allowed - ignored:
        raise ValueError(f"there is no column to learn from besides the target, {target!r}")
    return allowed - ignored


def _find_all(columns: Sequence[str], given: Iterable[str | int]) -> set[str]:
    """Find columns by name or number, several to an item if commas are no part of a name."""
    items = ([item] if item in columns else item.split(",") for item in map(str, given))
    return {
        name if name in columns else find_column(columns, name.strip())
        for names in items
        for name in names
    }


def _finite(table: Table) -> pl.DataFrame:
    for name, dtype in table.values.schema.items():
        is_measured = dtype.is_float() and table.kinds[name] == "number"
        if is_measured and (infinite := table.values[name].is_infinite()).any():
            place = table.locate(infinite.arg_true()[0])
            raise ValueError(f"{place}, column {name!r}: infinity has no distance to anything")
    return table.values


def _with_target(
    file: TableFile, values: pl.DataFrame, target: str
) -> tuple[pl.DataFrame, NDArray[np.intp], list[str]]:
    known = values[target].is_not_null()
    rows = np.flatnonzero(known.to_numpy())
    if not len(rows):
        raise ValueError(f"{file.name} has no row with a value in the target column, {target!r}")
    if not (skipped := len(values) - len(rows)):
        return values, rows, []
    count = "1 row" if skipped == 1 else f"{skipped:,} rows"
    return values.filter(known), rows, [f"Skipped {count} of {file.name} with no {target!r}."]


def _describe(file: TableFile, table: Table) -> str:
    shape = f"{len(table):,} rows x {len(file.columns):,} columns"
    return f"{file.name}: {shape} ({file.layout.describe()})"
