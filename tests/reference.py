"""Plain NumPy searches that share no code with the engine."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

MISSING = np.iinfo(np.int64).max


def all_distances(points, queries, p=2.0, weights=None, box=None):
    """Every query's distance to every point, summed from the first axis to the last."""
    points, queries = np.asarray(points, float), np.asarray(queries, float)
    gaps = np.abs(queries[:, None, :] - points)
    if box is not None:
        gaps = np.minimum(gaps, np.asarray(box) - gaps)
    weights = np.ones(points.shape[1]) if weights is None else np.asarray(weights, float)
    if p == np.inf:
        return (gaps * weights).max(axis=2, initial=0)
    widest = gaps.max(axis=2, initial=0)
    unit = np.ldexp(1.0, np.frexp(widest)[1] - 1) if p <= 2 else np.ones_like(widest)
    if p > 2:
        unit = np.where((widest > 0) & (p * np.abs(np.frexp(widest)[1]) > 400), widest, 1)
    total = np.cumsum((gaps / unit[..., None]) ** p * weights, axis=2)[..., -1]
    return (np.sqrt(total) if p == 2 else total ** (1 / p)) * unit


def nearest(table, k, allowed=True):
    """The k nearest in each row of a table of distances, among the allowed entries."""
    allowed = np.broadcast_to(allowed, table.shape)
    order = np.lexsort((table, ~allowed), axis=1)[:, :k]
    found = np.take_along_axis(allowed, order, 1)
    distances = np.where(found, np.take_along_axis(table, order, 1), np.inf)
    return distances, np.where(found, order, MISSING)


def within(table, allowed):
    """The allowed entries of each row of a table of distances, as compressed rows."""
    distances, rows = nearest(table, table.shape[1], allowed)
    found = rows != MISSING
    return distances[found], rows[found], np.append(0, found.sum(axis=1).cumsum())


def assert_same(ours, expected, rtol=0):
    """Distances agree, to the bit unless `rtol` is given, and everything else exactly."""
    assert ours[0].shape == expected[0].shape
    assert_allclose(ours[0], expected[0], rtol=rtol, atol=0)
    for mine, theirs in zip(ours[1:], expected[1:], strict=True):
        assert_array_equal(mine, theirs)
