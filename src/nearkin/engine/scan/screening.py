"""Decides how much to invest in codes: nothing, a byte for each axis, or fewer chosen by trial."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearkin.engine.answers import Neighbours
from nearkin.engine.arrays import Array, round_up
from nearkin.engine.inputs import NO_FILTER, Queries
from nearkin.engine.metrics import Metric
from nearkin.engine.scan import coders
from nearkin.engine.scan.codes import Coder, Codes, encode_points
from nearkin.engine.scan.rows import Rows
from nearkin.engine.simd.octets import HAS_DOT_PRODUCT
from nearkin.engine.threads import serial_blas

if TYPE_CHECKING:
    from nearkin.engine.scan.scan import Scan

REDUCING_PAYS = 2e10
"""Queries times points times axes, from which a search for shorter codes is worth its time."""
_BYTES_A_CYCLE = 80 if HAS_DOT_PRODUCT else 28
_TRIAL_QUERIES, _TRIAL_POINTS = 64, 1536


class Screening(NamedTuple):
    """A coder, the points' codes from it, and their greatest error."""

    coder: Coder
    codes: Codes
    error: float


class Investment(NamedTuple):
    """What a scan has done for the metric that it last served."""

    key: tuple[Any, ...] = ()
    asked: int = 0
    effort: int = 0  # 1: a byte for each axis has been considered; 2: so have fewer
    screening: Screening | None = None


def pair_cost(width: int) -> float:
    """Return the cycles that the first stage takes for a pair of codes."""
    return 0.25 + round_up(width, 4) / _BYTES_A_CYCLE


def survivor_cost(row_bytes: int) -> float:
    """Return the cycles that the second stage takes for a pair."""
    return 60 + row_bytes / 5


def invest(
    scan: "Scan", before: Investment, metric: Metric, count: int, threads: int | None
) -> Investment:
    """Return the best screening that the queries so far, and `count` more, pay for."""
    key = type(metric.screen), None if metric.scales is None else metric.scales.tobytes()
    _, asked, effort, screening = before if before.key == key else Investment()
    asked, size, width = asked + count, scan.size, scan.dimensions
    large = min(asked, size // 8) >= 512 and asked * size * width >= REDUCING_PAYS
    if effort < 2 and large and 96 <= width <= 4096:
        effort, screening = 2, encode(_best_coder(scan, metric, threads), scan.rows, threads)
    elif effort < 1 and asked >= 8 and asked * size >= 30_000:
        effort, screening = 1, encode(_full_coder(scan.rows, metric), scan.rows, threads)
    return Investment(key, asked, effort, screening)


def encode(coder: Coder | None, rows: Rows, threads: int | None) -> Screening | None:
    """Code the points."""
    return None if coder is None else Screening(coder, *encode_points(coder, rows, threads))


def _sample(rows: Rows, count: int) -> Array:
    # Steps of the golden ratio fall in with no pattern in the rows.
    size = len(rows.table)
    picks = np.arange(min(count, size)) * 0.6180339887498949 % 1 * size
    return rows.table.take(picks.astype(np.intp), axis=0)


def _full_coder(rows: Rows, metric: Metric) -> Coder | None:
    width = rows.table.shape[1]
    if rows.in_bytes and metric.scales is None:
        return coders.byte_coder(metric.screen, width, rows.highest)
    return coders.grid_coder(metric, _sample(rows, max(64, 16384 // width)))


def _best_coder(scan: "Scan", metric: Metric, threads: int | None) -> Coder | None:
    """Try each coder on a sample, counting the pairs it fails to discard, and pick the cheapest."""
    full, sample = (
        _full_coder(scan.rows, metric),
        _sample(scan.rows, _TRIAL_QUERIES + _TRIAL_POINTS),
    )
    asking, sample = sample[:_TRIAL_QUERIES], sample[_TRIAL_QUERIES:]
    grid = coders.grid_coder(metric, sample[:256])
    trial = type(scan)(sample, np.promote_types(sample.dtype, np.float32), 1, scan.rows.in_bytes)
    if full is None or grid is None or trial.rows.in_bytes != scan.rows.in_bytes:
        return full
    nearest = Neighbours.empty(len(asking), 1)
    queries = Queries(asking.astype(np.float64), np.array([math.inf]))
    trial.run(encode(full, trial.rows, threads), metric, queries, NO_FILTER, nearest, threads)
    queries = queries._replace(limits=nearest.distances.copy())

    def cost(coder: Coder) -> float:
        left = trial.run(encode(coder, trial.rows, threads), metric, queries, NO_FILTER, nearest, 1)
        return pair_cost(coder.width) + left / len(asking) / len(sample) * survivor_cost(
            sample[0].nbytes
        )

    with serial_blas():
        shorter = list(coders.reducing_coders(grid, sample))
    return min([full, *shorter], key=cost)
