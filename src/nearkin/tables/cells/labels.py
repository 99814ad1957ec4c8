"""One label in the spellings that different programs give it."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from nearkin.tables.columns import folded


def respelled(cells: pl.Series, known: Iterable[object]) -> pl.Series:
    """Spell each unknown cell as the one `known` label that differs only in case or leading zeros.

    A spreadsheet saves ``True`` as ``TRUE``, pandas reads ``007`` as ``7``, and macOS may store an
    accent apart from its letter.

    Examples
    --------
    >>> respelled(pl.Series(["TRUE", "7", "Aa", "new"]), ["True", "007", "aa", "AA"]).to_list()
    ['True', '007', 'Aa', 'new']
    """
    if cells.dtype != pl.String:
        return cells
    labels = {label for label in known if isinstance(label, str)}
    if not (unknown := set(cells.unique().drop_nulls()) - labels):
        return cells
    uses = Counter(map(_bare, labels))
    spellings = {bare: label for label in labels if uses[bare := _bare(label)] == 1}
    changes = {cell: spellings[bare] for cell in unknown if (bare := _bare(cell)) in spellings}
    return cells.replace(changes) if changes else cells


def _bare(label: str) -> str:
    label = folded(label)
    return label.lstrip("0") if label.isdecimal() else label
