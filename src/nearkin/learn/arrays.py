"""Array types, and helpers for rows of unequal length stored end to end."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


def offsets_of(lengths: Integers) -> Integers:
    """Return where each run starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners_of(offsets: Integers) -> Integers:
    """Return, for each entry, the number of the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def select_runs(offsets: Integers, runs: Integers) -> tuple[Integers, Integers]:
    """Return the positions of the entries of the chosen runs, and those runs' lengths."""
    starts = offsets[runs]
    lengths = offsets[runs + 1] - starts
    packed = offsets_of(lengths)
    return np.repeat(starts - packed[:-1], lengths) + np.arange(packed[-1]), lengths
