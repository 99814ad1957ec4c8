"""Keeps count of the cells, in new rows, whose category the training rows never had."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.features import Feature


class Unseen:
    """A tally over any number of batches.

    Examples
    --------
    >>> unseen = Unseen([Feature("colour", "category", ["red"])])
    >>> unseen.count(pl.DataFrame({"colour": ["red", "teal"]}), np.array([[0], [1]])).notes()
    ["Column 'colour' has a value that training never saw in 1 row, such as 'teal'."]
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._rows: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def count(self, frame: pl.DataFrame, values: NDArray[Any]) -> Self:
        """Add a batch, given as cells and as feature values."""
        for feature, numbers in zip(self._features, values.T, strict=True):
            if feature.kind != "category":
                continue
            if len(rows := np.flatnonzero(numbers == len(feature.levels))):
                cell = frame[feature.name][int(rows[0])]
                self._rows[feature.name] += len(rows)
                example = "a gap" if cell is None else repr(str(cell)[:60])
                self._examples.setdefault(feature.name, example)
        return self

    def notes(self) -> list[str]:
        """Return a sentence for each column that has any."""
        return [
            f"Column {name!r} has a value that training never saw in {rows:,} "
            f"row{'s' * (rows != 1)}, such as {self._examples[name]}."
            for name, rows in self._rows.items()
        ]
