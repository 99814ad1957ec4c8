"""Naming columns, and finding the one that a user means."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

_MAX_LISTED = 12


def name_columns(labels: Iterable[object]) -> list[str]:
    """Return a distinct name for each label, made from its position if it is blank.

    Examples
    --------
    >>> name_columns(["x", " x ", ""])
    ['x', 'x_2', 'column_3']
    """
    names = [" ".join(str(label).split()) for label in labels]
    return distinct([name or f"column_{number}" for number, name in enumerate(names, 1)])


def distinct(names: Sequence[str]) -> list[str]:
    """Number each repeat of a name, and each name that Polars would take for a pattern."""
    taken = set(names)
    uses = {name: 1 for name in names if name == "*" or (name[:1], name[-1:]) == ("^", "$")}
    result = []
    for name in names:
        unique = name
        if name in uses:
            while unique in taken:
                uses[name] += 1
                unique = f"{name}_{uses[name]}"
            taken.add(unique)
        uses.setdefault(name, 1)
        result.append(unique)
    return result


def folded(text: str) -> str:
    """Return `text` without the differences of case, spacing and how an accent is stored."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def find_column(names: Sequence[str], wanted: str | int, table: str = "the table") -> str:
    """Return the column meant by a name, a position counted from 1, "first" or "last".

    Examples
    --------
    >>> [find_column(["Lat", "Lon"], wanted) for wanted in ("last", "1", "lon")]
    ['Lon', 'Lat', 'Lon']
    """
    if wanted in names:
        return str(wanted)
    word = folded(str(wanted))
    if len(alike := [name for name in names if folded(name) == word]) == 1:
        return alike[0]
    positions = {str(number): name for number, name in enumerate(names, 1)}
    if found := (positions | {"first": names[0], "last": names[-1]}).get(word):
        return found
    if close := difflib.get_close_matches(str(wanted), names, n=1):
        raise ValueError(f"{table} has no column {wanted!r}: did you mean {close[0]!r}?")
    listed = ", ".join(map(repr, names[:_MAX_LISTED]))
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    raise ValueError(f"{table} has no column {wanted!r}: its columns are {listed}{more}")
