"""The neighbours behind one prediction."""

from typing import Any

from nearkin.cli.layout import facts, grid, shown
from nearkin.tables.explain import Explanation

_MOST_NEIGHBOURS = 30
_MOST_COLUMNS = 6


def explanation_text(why: Explanation, row: int) -> str:
    """Return a table of the row and its neighbours, over the columns that part them most."""
    target, columns = why.neighbours.columns[0], list(why.shares)[:_MOST_COLUMNS]
    lines: list[tuple[object, ...]] = [
        ("", "distance", "vote", target, *columns),
        (f"row {row}", None, None, None, *(why.query[name] for name in columns)),
    ]
    for at, cells in enumerate(why.neighbours.head(_MOST_NEIGHBOURS).iter_rows(named=True)):
        standing = f"training row {why.rows[at] + 1}", f"{why.distances[at]:.4g}"
        lines.append((*standing, f"{why.votes[at]:.1%}", *(cells[c] for c in [target, *columns])))
    shares = (f"{why.shares[name]:.1%}" for name in columns)
    lines.append(("share of distance", None, None, None, *shares))

    name, certainty = _certainty(why)
    sections = [facts([("Predicted", f"{shown(why.prediction)}, with {name} {certainty:.4g}")])]
    sections.append(grid(lines))
    hidden = {
        "neighbours": len(why.rows) - _MOST_NEIGHBOURS,
        "columns": len(why.shares) - _MOST_COLUMNS,
    }
    if more := [f"{count:,} of the {what}" for what, count in hidden.items() if count > 0]:
        sections.append(f"Not shown: {' and '.join(more)}. Use --json for everything.")
    return "\n\n".join(sections)


def explanation_data(why: Explanation, row: int) -> dict[str, Any]:
    """Return the whole explanation for a script, with rows counted from 1."""
    standings = zip(why.rows.tolist(), why.distances.tolist(), why.votes.tolist(), strict=True)
    neighbours = [
        {"row": position + 1, "distance": distance, "vote": vote, "cells": cells}
        for (position, distance, vote), cells in zip(
            standings, why.neighbours.iter_rows(named=True), strict=True
        )
    ]
    name, certainty = _certainty(why)
    return {
        "row": row,
        "prediction": why.prediction,
        name: certainty,
        "cells": why.query,
        "neighbours": neighbours,
        "shares": why.shares,
    }


def _certainty(why: Explanation) -> tuple[str, float | None]:
    return ("confidence", why.confidence) if why.spread is None else ("spread", why.spread)
