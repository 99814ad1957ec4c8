"""What a row of the benchmark is, and what measuring it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Unavailable(Exception):
    """A row cannot run here, for want of a data file or a peer."""


@dataclass(frozen=True)
class Bench:
    """What every row is given.

    ``scratch`` is a temporary folder that lasts for the whole run. A peer that would need more
    than ``patience`` seconds for a search is timed on a slice of the queries.
    """

    data: Path | None
    scratch: Path
    patience: float = 2.0

    def path(self, name: str) -> Path:
        """Return the path of a file of real data, or skip the row."""
        if self.data is None or not (self.data / name).exists():
            raise Unavailable(f"needs {name} in the --data folder")
        return self.data / name

    def load(self, name: str, array: str = "X") -> Array:
        """Return one array of ``name``.npz, or skip the row."""
        with np.load(self.path(f"{name}.npz")) as arrays:
            return np.asarray(arrays[array])


@dataclass(frozen=True)
class Result:
    """nearkin's cost beside the cost it is held against, in seconds (``s``) or bytes (``B``).

    ``peak`` is the memory that the call added, in bytes. ``estimated`` says that ``theirs`` was
    scaled up from a slice of the work.
    """

    ours: float
    theirs: float
    against: str
    unit: str = "s"
    peak: int | None = None
    their_peak: int | None = None
    estimated: bool = False

    @property
    def ratio(self) -> float:
        """How many times smaller nearkin's cost is."""
        return self.theirs / max(self.ours, 1e-12)


@dataclass(frozen=True)
class Row:
    """One line of the table, named ``topic/what``. It is met when the ratio reaches ``target``.

    A row with no target only has to give the right answer. ``peer`` is false where nearkin is held
    against a limit or against itself.
    """

    name: str
    target: float | None
    measure: Callable[[Bench], Result]
    peer: bool = True
