"""Runs the scan: blocks of queries on threads."""

from itertools import chain
from typing import Any

import numpy as np

from nearkin.engine.answers import Answer
from nearkin.engine.arrays import NO_BYTES, Array, round_up
from nearkin.engine.collectors import scratch_for
from nearkin.engine.compile import Shortcut
from nearkin.engine.inputs import Filter, Queries
from nearkin.engine.metrics import Metric
from nearkin.engine.norms import Lp
from nearkin.engine.scan.codes import Codes, QueryCodes, encode_queries, word_type
from nearkin.engine.scan.rows import copy_bytes, store_rows
from nearkin.engine.scan.screening import Investment, Screening, invest, pair_cost
from nearkin.engine.scan.tiles import TILE, ByteQueries, FloatQueries, scan_tiles
from nearkin.engine.simd.octets import PANEL_BYTES, ROW_BYTES
from nearkin.engine.threads import run_each, usable_threads

_Block = tuple[int, int, int, tuple[Any, ...]]
"""A range of queries, the next point for them to meet, and what the kernel keeps between calls."""

_scan_tiles = Shortcut(scan_tiles)
_MOST_BYTE_AXES = 32768
_MOST_SLOTS = 1 << 18
"""About the most neighbours that a block of queries has room for."""


def _fitting(answer: Answer, first: int, last: int) -> list[tuple[int, int]]:
    """Halve a block until it fits, as each of its queries gets the room that the neediest does."""
    if last - first == 1 or (last - first) * answer.sized_for(first, last).k <= 4 * _MOST_SLOTS:
        return [(first, last)]
    middle = (first + last) // 2
    return _fitting(answer, first, middle) + _fitting(answer, middle, last)


class Scan:
    """Points stored row by row, to be compared with every query."""

    def __init__(
        self, source: Array, dtype: np.dtype[Any], threads: int | None, allow_bytes: bool = True
    ) -> None:
        self.size, self.dimensions = source.shape
        self.rows = store_rows(source, dtype, threads, allow_bytes)
        self.points, self._investment = self.rows.points, Investment()

    @property
    def nbytes(self) -> int:
        """The memory held."""
        arrays = [self.points.values, self.points.rows]
        if screening := self._investment.screening:
            codes = screening.codes
            arrays += [codes.offsets] if screening.coder.identity else [codes.offsets, codes.octets]
        return sum(array.nbytes for array in arrays)

    def coordinates(self, positions: Array | slice) -> Array:
        """Return the points at `positions`, one a row."""
        stored: Array = self.rows.table[positions]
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
        made = self._investment = invest(
            self, self._investment, metric, len(queries.values), threads
        )
        return self.run(made.screening, metric, queries, wanted, answer, threads, rows)

    def run(
        self,
        screening: Screening | None,
        metric: Metric,
        queries: Queries,
        wanted: Filter,
        answer: Answer,
        threads: int | None,
        rows: Array | None = None,
    ) -> int:
        """Search with the given first stage, or with none."""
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
                if screening and (in_panels or codes.step * 2 <= self.rows.table[0].nbytes):
                    shifted = values - points.origin if points.origin else values
                    coded = encode_queries(
                        screening.coder, screening.error, shifted, in_panels=in_panels
                    )
                room = self._room_for(values, metric, rows is None)
                out = answer.sized_for(first, last)
                state = room, coded, out, scratch_for(out, len(values))
            stop = min(start + round_up(budget // (last - first) + 1, TILE), self.size)
            arguments = points, codes, metric, wanted, queries, first, *state, start, stop
            survivors.append(_scan_tiles((variant, type(state[0])), *arguments))
            return (first, last, stop, state) if stop < self.size else None

        most = min(512, _MOST_SLOTS // answer.usual_k, (1 << 20) // self.dimensions) + 1
        shares = usable_threads(threads) if count * self.size * (self.dimensions + 8) > 1e7 else 1
        size = -(-count // round_up(-(-count // most), shares))
        size = round_up(size, lanes) if size > lanes else size
        spans = (_fitting(answer, at, min(at + size, count)) for at in range(0, count, size))
        run_each(step, [(first, last, 0, ()) for first, last in chain(*spans)], threads)
        return sum(survivors)

    def _room_for(self, block: Array, metric: Metric, in_order: bool) -> FloatQueries | ByteQueries:
        """Allocate rows for a block of queries, in bytes if the queries and the points are."""
        shape = len(block), round_up(self.dimensions, ROW_BYTES)
        if self.rows.in_bytes and metric.scales is None and self.dimensions <= _MOST_BYTE_AXES:
            rows = np.zeros(shape, np.uint8)
            if copy_bytes(block, self.points.origin, rows[:, : self.dimensions]):
                return ByteQueries(rows, in_order and metric.norm is metric.screen)
        return FloatQueries(
            np.zeros(shape, np.float32 if self.rows.in_bytes else self.rows.table.dtype)
        )
