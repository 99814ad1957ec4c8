"""Runs the scan: codes when they will repay their cost, and blocks of queries on threads."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.arrays import NO_BYTES, Array, round_up
from nearkin.engine.answers import Answer, Neighbours
from nearkin.engine.collectors import scratch_for
from nearkin.engine.compile import Shortcut
from nearkin.engine.inputs import NO_FILTER, Filter, Queries
from nearkin.engine.metrics import Metric
from nearkin.engine.norms import Lp
from nearkin.engine.scan import coders
from nearkin.engine.scan.codes import (
    Coder,
    Codes,
    QueryCodes,
    encode_points,
    encode_queries,
    word_type,
)
from nearkin.engine.scan.rows import copy_bytes, store_rows
from nearkin.engine.scan.tiles import TILE, ByteQueries, FloatQueries, scan_tiles
from nearkin.engine.simd.octets import HAS_DOT_PRODUCT, PANEL_BYTES
from nearkin.engine.threads import run_each, usable_threads

_Block = tuple[int, int, int, tuple[Any, ...]]
"""A range of queries, the next point for them to meet, and what the kernel keeps between calls."""

_scan_tiles = Shortcut(scan_tiles)
_MOST_BYTE_AXES = 32768
_BYTES_A_CYCLE = 80 if HAS_DOT_PRODUCT else 28


class _Screening(NamedTuple):
    """A coder, and the points' codes from it."""

    coder: Coder
    codes: Codes
    error: float


class _Progress(NamedTuple):
    """How much the scan has invested in the metric that it last served."""

    key: tuple[Any, ...] = ()
    asked: int = 0
    effort: int = 0  # 1: a byte for each axis was considered; 2: fewer were too
    screening: _Screening | None = None


def pair_cost(width: int) -> float:
    """Return the cycles that the first stage takes for a pair of codes."""
    return 0.25 + round_up(width, 8) / _BYTES_A_CYCLE


def survivor_cost(row_bytes: int) -> float:
    """Return the cycles that the second stage takes for a pair."""
    return 50 + row_bytes / 8


class Scan:
    """Points stored row by row, to be compared with every query."""

    def __init__(self, source: Array, dtype: np.dtype[Any], threads: int | None) -> None:
        self.size, self.dimensions = source.shape
        self.points, self._table, self._highest = store_rows(source, dtype, threads)
        self.in_bytes = self._table.dtype == np.uint8
        self._progress = _Progress()

    @property
    def nbytes(self) -> int:
        """The memory held."""
        held = self.points.values.nbytes + self.points.rows.nbytes
        if screening := self._progress.screening:
            codes = screening.codes
            held += codes.offsets.nbytes + codes.octets.nbytes * (
                codes.octets is not self.points.values
            )
        return held

    def coordinates(self, positions: Array | slice) -> Array:
        """Return the points at `positions`, one a row."""
        stored = self._table[positions]
        return stored + self.points.origin if self.points.origin else stored

    def search(
        self,
        metric: Metric,
        queries: Queries,
        wanted: Filter,
        answer: Answer,
        threads: int | None,
        rows: Array | None = None,
    ) -> int:
        """Fill in `answer`, calling the points `rows` if given. Returns the pairs that survived."""
        screening = self._prepare(metric, len(queries.values), threads)
        return self._run(screening, metric, queries, wanted, answer, threads, rows)

    def _prepare(self, metric: Metric, count: int, threads: int | None) -> _Screening | None:
        """Return the best screening that the queries so far, and `count` more, pay for."""
        key = type(metric.screen), None if metric.scales is None else metric.scales.tobytes()
        progress = self._progress if self._progress.key == key else _Progress(key)
        asked, effort, screening = progress.asked + count, progress.effort, progress.screening
        values = asked * self.size * self.dimensions
        if 96 <= self.dimensions <= 4096 and effort < 2 and min(asked, self.size // 8) >= 512 and values >= 2e10:
            coder = self._best_coder(metric, threads)
            effort, screening = 2, self._encode(coder, threads)
        elif effort < 1 and asked >= 8 and asked * self.size >= 30_000:
            effort, screening = 1, self._encode(self._full_coder(metric), threads)
        self._progress = _Progress(key, asked, effort, screening)
        return screening

    def _sample(self, count: int) -> Array:
        # Steps of the golden ratio fall in with no pattern in the rows.
        picks = np.arange(min(count, self.size)) * 0.6180339887498949 % 1 * self.size
        return self._table[picks.astype(np.intp)]

    def _full_coder(self, metric: Metric) -> Coder | None:
        if self.in_bytes and metric.scales is None:
            return coders.byte_coder(metric.screen, self.dimensions, self._highest)
        return coders.grid_coder(metric, self._sample(max(64, 16384 // self.dimensions)))

    def _best_coder(self, metric: Metric, threads: int | None) -> Coder | None:
        """Try each coder on a sample, counting the pairs it fails to discard, and pick the cheapest."""
        best, sample = self._full_coder(metric), self._sample(1600)
        grid = coders.grid_coder(metric, sample[:256])
        if best is None or grid is None:
            return best
        trial = Scan(sample[64:], np.dtype(np.float32 if self.in_bytes else sample.dtype), threads)
        if trial.points.origin or trial.in_bytes != self.in_bytes:
            return best
        queries = Queries(sample[:64].astype(np.float64), np.array([math.inf]))
        nearest = Neighbours.empty(64, 1)
        trial._run(None, metric, queries, NO_FILTER, nearest, threads)
        queries = queries._replace(limits=nearest.distances.copy())

        def cost(coder: Coder) -> float:
            screening = trial._encode(coder, threads)
            left = trial._run(screening, metric, queries, NO_FILTER, nearest, 1) / 64 / trial.size
            return pair_cost(coder.width) + left * survivor_cost(self._table[0].nbytes)

        return min([best, *coders.reducing_coders(grid, sample[64:])], key=cost)

    def _encode(self, coder: Coder | None, threads: int | None) -> _Screening | None:
        if coder is None:
            return None
        same = (
            coder.matrix is None
            and (coder.centre == coder.zero).all()
            and (coder.factors == 1).all()
        )
        own_codes = bool(self.in_bytes and same and self._highest <= coder.highest)
        values, step = self.points.values, self.points.point_step
        codes, error = encode_points(coder, values, step, self.size, threads, own_codes=own_codes)
        return _Screening(coder, codes, error)

    def _run(
        self,
        screening: _Screening | None,
        metric: Metric,
        queries: Queries,
        wanted: Filter,
        answer: Answer,
        threads: int | None,
        rows: Array | None = None,
    ) -> int:
        points = self.points if rows is None else self.points._replace(rows=rows)
        word, count, survivors = word_type(metric.screen), len(queries.values), []
        lanes = PANEL_BYTES // word().itemsize
        no_words, no_floats = np.empty(0, word), np.empty(0)
        no_codes = QueryCodes(
            NO_BYTES.reshape(0, 0), no_words, 1.0, no_floats, no_floats, 1.0, no_words
        )
        codes = screening.codes if screening else Codes(NO_BYTES, no_words, 0, 0, no_words)
        # One call takes a fraction of a second even if nothing is discarded.
        budget = (1 << 24 if isinstance(metric.norm, Lp) else 1 << 29) // (self.dimensions + 64)

        variant = points.values.itemsize, metric.variant, type(answer)

        def step(block: _Block) -> _Block | None:
            first, last, start, state = block
            if not state:
                values, coded = queries.values[first:last], no_codes
                in_panels = len(values) * (8 + codes.width / 12) > lanes * pair_cost(codes.width)
                if screening and (in_panels or codes.step * 2 <= self._table[0].nbytes):
                    shifted = values - points.origin if points.origin else values
                    coded = encode_queries(screening.coder, screening.error, shifted, in_panels=in_panels)
                state = self._room_for(values, metric, rows is None), coded, answer, scratch_for(answer, len(values))
            stop = min(start + round_up(budget // (last - first) + 1, TILE), self.size)
            arguments = points, codes, metric, wanted, queries, first, *state, start, stop
            survivors.append(_scan_tiles((variant, type(state[0])), *arguments))
            return (first, last, stop, state) if stop < self.size else None

        most = min(512, (1 << 18) // answer.k, (1 << 20) // self.dimensions) + 1
        shares = usable_threads(threads) if count * self.size * (self.dimensions + 8) > 1e7 else 1
        size = -(-count // round_up(-(-count // most), shares))
        size = round_up(size, lanes) if size > lanes else size
        run_each(step, [(at, min(at + size, count), 0, ()) for at in range(0, count, size)], threads)
        return sum(survivors)

    def _room_for(self, block: Array, metric: Metric, in_order: bool) -> FloatQueries | ByteQueries:
        """Allocate rows for a block of queries, in bytes if the queries and the points are."""
        shape = len(block), round_up(self.dimensions, 32)
        if self.in_bytes and metric.scales is None and self.dimensions <= _MOST_BYTE_AXES:
            rows = np.zeros(shape, np.uint8)
            if copy_bytes(block, self.points.origin, rows[:, : self.dimensions]):
                return ByteQueries(rows, in_order and metric.norm is metric.screen)
        return FloatQueries(np.zeros(shape, np.float32 if self.in_bytes else self._table.dtype))
