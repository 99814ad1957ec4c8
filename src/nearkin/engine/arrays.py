"""Array types, and allocation for kernels that read a little past the end."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

CACHE_LINE = 64
SPARE = 64
"""Elements after the last value of an array that a vector load may touch."""

NO_BYTES: Array = np.empty(0, np.uint8)
NO_INT32: Array = np.empty(0, np.int32)
NO_INT64: Array = np.empty(0, np.int64)


def round_up(count: int, multiple: int) -> int:
    """Return the first multiple of `multiple` that is at least `count`."""
    return -(-count // multiple) * multiple


def aligned_zeros(count: int, dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line, so that no aligned load straddles two."""
    if count <= 512:  # too few to repay finding the address
        return np.zeros(count, dtype)
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    skip = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[skip : skip + size].view(dtype)


def kernel_ready(array: Array, dtype: DTypeLike) -> Array:
    """Return `array` as the kind that kernels are built for: C-ordered, aligned and writable."""
    return (
        array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")
    )


def rows_per_block(width: int) -> int:
    """Return how many rows of `width` values make a block that stays in the cache."""
    return max(1, (1 << 17) // width)
