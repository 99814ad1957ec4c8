"""What every kind of search offers."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self, TypeAlias

import numpy as np

from nearkin.learn.arrays import Floats, Integers
from nearkin.neighbors.search.runs import Runs

Table: TypeAlias = tuple[Floats, Integers]


class Search(ABC):
    """Stored points and a metric. Results are ordered by distance, then by row."""

    recipe: tuple[Any, dict[str, Any], str]  # what `make_search` needs besides the points

    def __init__(self, points: Any) -> None:
        self.points = points
        self.threads: int | None = None

    def __len__(self) -> int:
        return int(self.points.shape[0])

    def using(self, threads: int | None) -> Self:
        """Return the same search, on this many threads."""
        if threads == self.threads:
            return self
        search = copy.copy(self)
        search.threads = threads
        return search

    @abstractmethod
    def query(self, queries: Any, k: int) -> Table:
        """Return each query's k nearest rows."""

    @abstractmethod
    def within(self, queries: Any, radii: Floats, by_row: bool = False) -> Runs:
        """Return the rows within each query's own radius, in row order if ``by_row``."""

    def count_within(self, queries: Any, radii: Floats) -> Integers:
        """Count the rows within each query's own radius."""
        return np.diff(self.within(queries, radii, by_row=True).offsets)

    def query_others(self, k: int) -> Table:
        """Return each stored row's k nearest other rows."""
        distances, indices = self.query(self.points, k + 1)
        keep = indices != np.arange(len(self))[:, None]
        keep[keep.all(axis=1), -1] = False
        return distances[keep].reshape(-1, k), indices[keep].reshape(-1, k)
