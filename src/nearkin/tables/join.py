"""Joins each row of one table to its nearest rows in another."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin.storage import StrPath, check_output
from nearkin.tables.columns import distinct
from nearkin.tables.formats.opening import is_file
from nearkin.tables.frames import is_pandas, like_input, to_polars
from nearkin.tables.matching import Matcher, Matches, Request, Tally
from nearkin.tables.options import ReadOptions
from nearkin.tables.read import TableFile, open_table, warn_of
from nearkin.tables.write import write_table


def join(
    left: Any,
    right: Any,
    *,
    on: str | Sequence[str] = (),
    lat: str | None = None,
    lon: str | None = None,
    k: int = 1,
    within: float | None = None,
    same: str | Sequence[str] = (),
    different: str | None = None,
    metric: str | None = None,
    threads: int | None = None,
) -> Any:
    """Put beside each left row the columns of its nearest right rows, and their distance.

    Wherever the tables name a column differently, write ``"left_name=right_name"``.

    Parameters
    ----------
    left, right : pandas or Polars frame, or a file for :func:`read_table`
    on : str or sequence of str
        Numeric columns to measure distance over, in their own units.
    lat, lon : str, optional
        In place of `on`, the columns of latitude and longitude in degrees. Distances are then in
        kilometres along the Earth's surface.
    k : int
        The most matches for a left row. Each gets its own row, nearest first. Of equally near
        right rows, the earlier comes first.
    within : float, optional
        The greatest distance that counts as a match.
    same : str or sequence of str
        Columns in which a match must agree with the left row.
    different : str, optional
        A column in which a match must differ from the left row.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine"}, optional
        The distance over `on`. The default is Euclidean.
    threads : int, optional
        The most threads to search with. The default is every usable core.

    Returns
    -------
    pandas.DataFrame if `left` is one (with its index), and otherwise polars.DataFrame
        The left columns, the right columns (with ``_right`` after a name that is taken) and
        ``distance``. A left row with no match, or with a missing coordinate or label, appears
        once, with the rest empty.

    Examples
    --------
    >>> import polars as pl
    >>> homes = pl.DataFrame({"x": [0, 9], "y": [0, 9]})
    >>> shops = pl.DataFrame({"shop": ["a", "b"], "east": [3, 6], "north": [4, 0]})
    >>> join(homes, shops, on=["x=east", "y=north"], within=5).rows()
    [(0, 0, 'a', 3, 4, 5.0), (9, 9, None, None, None, None)]
    """
    request = Request(_listed(on), lat, lon, k, within, _listed(same), different, metric, threads)
    left, right = (t if is_file(t) or is_pandas(t) else to_polars(t) for t in (left, right))
    notes: list[str] = []
    with (
        open_table(left, name="the left table") as left_file,
        open_table(right, name="the right table") as right_file,
    ):
        left, right = _in_memory(left, left_file, notes), _in_memory(right, right_file, notes)
        matcher = Matcher(left_file, right_file, request)
        names = _output_names(left_file.columns, right_file.columns)
        pieces = [
            (rows + matcher.tally.left - len(batch), *found)
            for batch, (rows, *found) in matcher.matches(in_memory=True)
        ]
    warn_of(dict.fromkeys([*notes, *matcher.tally.guesses]))
    lefts, rights, distances = zip(*pieces, strict=True)
    matches = Matches(np.concatenate(lefts), pl.concat(rights), pl.concat(distances))
    if is_pandas(left):
        return _pandas_rows(left, right, matches, names)
    return _polars_rows(left, to_polars(right), matches, names)


def join_files(
    left: StrPath,
    right: StrPath,
    output: StrPath | None,
    request: Request,
    options: ReadOptions,
) -> Tally:
    """Stream the left file through a join, writing every cell as it was typed."""
    if os.fspath(left) == os.fspath(right) == "-":
        raise ValueError("only one of the two tables can come from standard input")
    if output is not None:
        check_output(output, [left, right])
    options = dataclasses.replace(options, text=())
    with open_table(left, options) as left_file, open_table(right, options) as right_file:
        matcher = Matcher(left_file, right_file, request)
        names = _output_names(left_file.columns, right_file.columns)
        cells = matcher.right.cells.rechunk()

        def batches() -> Iterator[pl.DataFrame]:
            for batch, matches in matcher.matches(in_memory=False):
                yield _polars_rows(batch.cells, cells, matches, names)

        write_table(batches(), output, like=left_file.layout)
    matcher.tally.guesses += [*left_file.guesses, *right_file.guesses]
    return matcher.tally


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [str(names)] if isinstance(names, str | int) else list(names)


def _in_memory(source: Any, file: TableFile, notes: list[str]) -> Any:
    """Return the frame whose rows go into the result. Labels are still compared as typed."""
    if not is_file(source):
        return source
    table = file.read()
    notes += table.notes
    return table.widened()


def _output_names(left: Sequence[str], right: Sequence[str]) -> list[str]:
    taken = {*left, "distance"}
    return distinct([*left, *(n + "_right" if n in taken else n for n in right), "distance"])


def _polars_rows(
    left: pl.DataFrame, right: pl.DataFrame, matches: Matches, names: Sequence[str]
) -> pl.DataFrame:
    rows = matches.left
    one_each = len(rows) and rows[-1] - rows[0] + 1 == len(rows) and (np.diff(rows) == 1).all()
    left = left.slice(rows[0], len(rows)) if one_each else left[rows]
    columns = [*left, *right.gather(matches.right), matches.distance]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _pandas_rows(left: Any, right: Any, matches: Matches, names: Sequence[str]) -> Any:
    """Gather the rows in pandas itself, so that every column keeps its type."""
    import pandas

    right = right if is_pandas(right) else like_input(right, left)
    right = right.reset_index(drop=True)
    if matches.right.has_nulls():  # Beside a gap, NumPy's integers would turn into floats.
        for position, dtype in enumerate(right.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "biu":
                right.isetitem(position, pandas.array(right.iloc[:, position].to_numpy()))
    near = left.take(matches.left)
    parts = [
        near.reset_index(drop=True),
        right.reindex(matches.right.fill_null(-1).to_numpy()).reset_index(drop=True),
        pandas.Series(matches.distance.to_numpy()),
    ]
    labels = [*left.columns, *names[left.shape[1] :]]
    return pandas.concat(parts, axis=1).set_axis(labels, axis=1).set_axis(near.index)
