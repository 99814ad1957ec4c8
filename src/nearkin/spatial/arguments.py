"""SciPy's ways of giving points, k, radii and workers, translated into ``Index``'s."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def real_array(values: ArrayLike) -> Array:
    """Return the values as an array of real numbers, in their own dtype if that is numeric."""
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise TypeError("a kd-tree cannot search complex data")
    return array if array.dtype.kind in "fiu" else array.astype(np.float64)


def query_rows(x: ArrayLike, width: int) -> tuple[Array, tuple[int, ...]]:
    """Return points of any leading shape as rows, and that shape."""
    array = real_array(x)
    if (array.shape[-1] if array.ndim else 1) != width:
        raise ValueError(f"x must hold points of {width} coordinates, but has shape {array.shape}")
    return array.reshape(-1, width), array.shape[:-1]


def ranks(k: ArrayLike) -> tuple[int, Array | None]:
    """Return how many neighbours to find and, if ``k`` is a list, which columns it picks."""
    if type(k) is int and k >= 1:
        return k, None
    wanted = np.asarray(k)
    numeric = wanted.dtype.kind in "bfiu" and wanted.size and np.isfinite(wanted).all()
    if not numeric or wanted.ndim > 1 or (wanted < 1).any() or (wanted % 1).any():
        raise ValueError(f"k must be an integer or a list of integers, each at least 1, not {k!r}")
    return int(wanted.max()), wanted.astype(np.intp) - 1 if wanted.ndim else None


def radii(r: ArrayLike, shape: tuple[int, ...] = ()) -> float | Array:
    """Return one radius, or one for each point of the given leading shape."""
    if isinstance(r, float | int) and r >= 0:
        return float(r)
    values = checked_radii(r)
    try:
        return np.broadcast_to(values, shape).ravel() if values.ndim else float(values)
    except ValueError:
        expected = f"one number or broadcast to shape {shape}" if shape else "one number"
        raise ValueError(f"the radius must be {expected}, but has shape {values.shape}") from None


def checked_radii(r: ArrayLike) -> Array:
    """Return the radii as floats, refusing negative ones and NaN."""
    values = np.asarray(r, np.float64)
    if not (values >= 0).all():
        raise ValueError(f"a radius must be 0 or more, not {values.min()}")
    return values


def threads(workers: int | None) -> int | None:
    """Return the thread count for ``Index``, where ``None`` means every core."""
    if workers is None or workers == -1:
        return None
    if not isinstance(workers, Integral) or workers < 1:
        raise ValueError(f"workers must be -1 or a positive integer, not {workers!r}")
    return int(workers)


def box(boxsize: ArrayLike, width: int) -> Array:
    """Return the period of each axis, where 0 means that the axis does not wrap."""
    sizes = np.asarray(boxsize, np.float64)
    if sizes.shape not in ((), (1,), (width,)) or not (sizes >= 0).all():
        raise ValueError(f"boxsize must be one number or {width}, each 0 or more, not {boxsize!r}")
    return np.broadcast_to(sizes, width).copy()


def periods(sizes: Array | None) -> Array | None:
    """Return a box as ``Index`` takes it, where an axis that does not wrap is infinite."""
    return None if sizes is None else np.where(sizes > 0, sizes, np.inf)
