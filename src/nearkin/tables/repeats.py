"""Finds the rows that are one record, so that none of them is ever scored against another."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.features import has_identifier_name, reason_to_leave_out
from nearkin.tables.target import Target

_FEW_DISTINCT_ROWS, _FEW_FEATURES, _FEW_ALONE, _MANY_DRAWS = 20, 2, 0.2, 5
_ENOUGH_COLUMNS = 50
_LIKELY_BY_CHANCE = 0.1
_PLACEHOLDER_SHARE, _PLACEHOLDER_ROWS = 0.05, 10

Rows = NDArray[np.intp]
Hashes = NDArray[np.uint64]


def find_records(
    frame: pl.DataFrame, target: Target, ignored: pl.DataFrame, *, keep_all: bool
) -> Rows:
    """Return for each row the first row of its record: its copies, and those with its identifier.

    `ignored` holds the columns that are named as identifiers, but are not allowed as features.

    Examples
    --------
    >>> frame = pl.DataFrame({"id": [7, 8, 7, 9], "size": [1.5, 2.0, 1.6, 2.0]})
    >>> price = Target("price", np.array([3.0, 4.0, 2.0, 1.0]), None)
    >>> find_records(frame, price, pl.DataFrame(), keep_all=False)
    array([0, 1, 0, 3])
    """
    reasons = [None if keep_all else reason_to_leave_out(column, target) for column in frame]
    pairs = list(zip(frame, reasons, strict=True))
    identifiers = [column for column, reason in pairs if reason == "identifier"]
    identifiers += [column for column in ignored if column.dtype != pl.Object]
    features = [column for column, reason in pairs if reason is None]
    return _merged(_copies(features, pl.Series(target.values)), _same(identifiers, len(frame)))


def _same(identifiers: list[pl.Series], count: int) -> Rows:
    """Group rows by one identifier, as several together could chain the whole table into one."""
    rows = np.arange(count)
    best, best_rank = rows, (False, 0)
    for column in identifiers:
        firsts = _firsts(column.hash().to_numpy())
        # A value that many rows have stands for "unknown", or for a category.
        common = np.bincount(firsts)[firsts] > max(_PLACEHOLDER_ROWS, _PLACEHOLDER_SHARE * count)
        firsts = np.where(common | column.is_null().to_numpy(), rows, firsts)
        repeats = int(np.count_nonzero(firsts != rows))
        if repeats and (rank := (has_identifier_name(column.name), repeats)) > best_rank:
            best, best_rank = firsts, rank
    return best


def _copies(features: list[pl.Series], answers: pl.Series) -> Rows:
    """Group the rows that are equal, where chance does not explain it.

    Where features are few and discrete, a row that recurs also has near misses: rows that differ
    from it in one cell. Each could have had that cell's value as often as other rows do.
    """
    rows = np.arange(len(answers))
    # A few columns of a wide table usually show that no row recurs.
    some = features[:: len(features) // _ENOUGH_COLUMNS + 1]
    candidates = pl.Series(_hashed([*some, answers])).is_duplicated().arg_true()
    if not features or not len(candidates):
        return rows
    if len(np.unique(_hashed(column[candidates] for column in features))) == len(candidates):
        return rows
    places = _hashed(features)
    firsts = _firsts(places + answers.hash(len(features)).to_numpy())
    distinct, repeated = np.flatnonzero(firsts == rows), np.unique(firsts[firsts != rows])
    if _are_draws_from_few(np.bincount(firsts)[distinct], len(features)):
        return rows
    chance = np.zeros(len(rows))
    for number, column in enumerate([*features, answers]):
        cells = column.hash(number).to_numpy()
        rest = places if column is answers else places - cells
        if (near_misses := _occurrences(rest[repeated], rest[distinct]) - 1).any():
            # A category is meant to recur. A number shows that it does by the other rows.
            is_number = column.dtype != pl.String and not has_identifier_name(column.name)
            alike = _occurrences(cells[repeated], cells[distinct]) - is_number
            chance[repeated] += near_misses * alike / len(distinct)
    return np.where(chance[firsts] < _LIKELY_BY_CHANCE, firsts, rows)


def _are_draws_from_few(counts: Rows, width: int) -> bool:
    """Say whether rows that occur this often were drawn from a short list, as towns are.

    Draws leave few rows alone and recur unevenly, where copying a table repeats all alike.
    """
    if len(counts) <= _FEW_DISTINCT_ROWS:
        return True
    times = np.bincount(counts, minlength=3)
    return bool(
        times[1] < _FEW_ALONE * counts.sum()
        and 2 * times[2:].max() < times[2:].sum()
        and (width <= _FEW_FEATURES or counts.mean() >= _MANY_DRAWS)
    )


def _hashed(columns: Iterable[pl.Series]) -> Hashes:
    """Hash each row as a sum, from which any one cell can be taken away."""
    return np.asarray(sum(column.hash(at).to_numpy() for at, column in enumerate(columns)))


def _firsts(hashes: Hashes) -> Rows:
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return first[group]


def _occurrences(wanted: Hashes, among: Hashes) -> Rows:
    ordered = np.sort(among)
    return ordered.searchsorted(wanted, "right") - ordered.searchsorted(wanted)


def _merged(*groupings: Rows) -> Rows:
    """Join the groups that share a row."""
    records = np.arange(len(groupings[0]))
    while any((records[firsts] != records).any() for firsts in groupings):
        for firsts in groupings:
            ends = records, records[firsts]
            np.minimum.at(records, np.maximum(*ends), np.minimum(*ends))
            while (records[records] != records).any():
                records = records[records]
    return records
