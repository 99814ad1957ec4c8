"""The scan's kernel: a block of queries against the points, a tile at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.compile import inline, inline_methods, kernel
from nearkin.engine.inputs import Filter, Points, Queries, admits, filters
from nearkin.engine.metrics import Metric, round_query
from nearkin.engine.norms import Screen
from nearkin.engine.scan.codes import Codes, QueryCodes
from nearkin.engine.simd.arithmetic import convert, minimum, where
from nearkin.engine.simd.lanes import (
    bits,
    first_bit,
    lane_numbers,
    lanes_in,
    lanes_of,
    low_bits,
    splat,
)
from nearkin.engine.simd.memory import load, local, prefetch, store
from nearkin.engine.simd.octets import PANEL_BYTES, ROW_BYTES
from nearkin.engine.simd.primitive import Lanes

TILE = 64
_AHEAD = 2048  # bytes: left to itself, the processor fetches short rows too late


@inline
def _byte_value(
    screen: Screen, points: Array, at: int, queries: Array, seat: int, width: int
) -> int:
    """The exact screen value of a row of bytes. Queries are padded with zeros to a whole vector."""
    totals, query, last = screen.byte_start(), seat * queries.shape[1], (width - 1) & -ROW_BYTES
    for axis in range(0, last, ROW_BYTES):
        prefetch(points, at + axis + _AHEAD)
        stored = load(points, at + axis, ROW_BYTES)
        totals = screen.byte_step(totals, stored, load(queries, query + axis, ROW_BYTES))
    prefetch(points, at + last + _AHEAD)
    inside = convert(lane_numbers(ROW_BYTES), np.int8) < width - last
    tail = where(inside, load(points, at + last, ROW_BYTES), 0)
    totals = screen.byte_step(totals, tail, load(queries, query + last, ROW_BYTES))
    return int(screen.across(screen.byte_end(totals)))


@inline
def _scaled(gaps: Lanes, scales: Array | None, axis: int) -> Lanes:
    if scales is None:
        return gaps
    return gaps * convert(load(scales, axis, lanes_of(gaps)), gaps)


@inline_methods
class FloatQueries(NamedTuple):
    """Queries in the screen's precision, padded with zeros to a whole vector."""

    rows: Array

    def to_beat(self, seat: Any) -> float:
        return math.inf

    def value(self, metric: Metric, points: Points, position: int, seat: int) -> Lanes:
        lanes = lanes_in(self.rows, 64)
        totals, last = splat(0, self.rows, lanes), (points.width - 1) & -lanes
        at, query = position * points.point_step, seat * self.rows.shape[1]
        for axis in range(0, last, lanes):
            stored = convert(load(points.values, at + axis, lanes), self.rows)
            gaps = _scaled(stored - load(self.rows, query + axis, lanes), metric.scales, axis)
            totals = metric.screen.accumulate(totals, gaps)
        tail = convert(load(points.values, at + last, lanes), self.rows)
        tail = where(lane_numbers(lanes) < points.width - last, tail, 0)
        gaps = _scaled(tail - load(self.rows, query + last, lanes), metric.scales, last)
        return metric.screen.across(metric.screen.accumulate(totals, gaps))


@inline_methods
class ByteQueries(NamedTuple):
    """Queries that are bytes as the points are, and few enough axes for an int32 to hold a sum."""

    rows: Array
    decisive: bool  # the screen value fixes the distance, and points come in the order of rows

    def to_beat(self, seat: Any) -> float:
        # A later row loses a tie, so it has to be a whole unit nearer. Ties are common in bytes.
        if self.decisive and 1 <= seat.enough < 2**24:
            return float(int(seat.enough) - 1)
        return math.inf

    def value(self, metric: Metric, points: Points, position: int, seat: int) -> Lanes:
        at = position * points.point_step
        return np.float32(
            _byte_value(metric.screen, points.values, at, self.rows, seat, points.width)
        )


@inline
def _screen_panel(
    screen: Screen,
    points: Points,
    codes: Codes,
    coded: QueryCodes,
    panel: int,
    tile: int,
    count: int,
    hits: Array,
) -> int:
    """Screen four points at a time against a panel of queries, one query in each lane.

    Returns a bit for each point whose `hits` are worth reading. Codes and offsets are padded.
    """
    lanes, per_word = lanes_in(codes.words, PANEL_BYTES), 8 // lanes_in(codes.words, 8)
    words, step = (codes.width + per_word - 1) // per_word, codes.step // per_word
    start = panel * ((codes.width + 7 & -8) // per_word)
    thresholds, busy = load(coded.thresholds, panel, lanes), 0
    for i in range(0, count, 4):
        first = tile + i
        a, b = (
            splat(codes.offsets[first], codes.words, lanes),
            splat(codes.offsets[first + 1], codes.words, lanes),
        )
        c, d = splat(codes.offsets[first + 2], a, lanes), splat(codes.offsets[first + 3], a, lanes)
        for word in range(words):
            queries, at = load(coded.panels, start + word * lanes, lanes), first * step + word
            a = screen.code_step(a, splat(codes.words[at], a, lanes), queries)
            b = screen.code_step(b, splat(codes.words[at + step], a, lanes), queries)
            c = screen.code_step(c, splat(codes.words[at + 2 * step], a, lanes), queries)
            d = screen.code_step(d, splat(codes.words[at + 3 * step], a, lanes), queries)
        a, b, c, d = screen.code_end(a), screen.code_end(b), screen.code_end(c), screen.code_end(d)
        if bits(minimum(minimum(a, b), minimum(c, d)) < thresholds):
            hits[i], hits[i + 1] = bits(a < thresholds), bits(b < thresholds)
            hits[i + 2], hits[i + 3] = bits(c < thresholds), bits(d < thresholds)
            for j in range(i, i + 4):
                busy |= where(hits[j] != 0, 1 << j, 0)
            row = (tile + first_bit(busy >> i) + i) * points.point_step
            prefetch(points.values, row)
            prefetch(points.values, row + minimum(points.width - 1, lanes_in(points.values, 64)))
    return busy


@inline
def _screen_rows(
    screen: Screen,
    codes: Codes,
    coded: QueryCodes,
    panel: int,
    seats: int,
    tile: int,
    count: int,
    hits: Array,
) -> int:
    """Screen one pair at a time, for queries too few to fill a panel."""
    for i in range(count):
        at, survivors = (tile + i) * codes.step, 0
        for lane in range(seats):
            score = _byte_value(screen, codes.octets, at, coded.rows, panel + lane, codes.width)
            survivors |= where(score < coded.thresholds[panel + lane], 1 << lane, 0)
        hits[i] = survivors
    return int(~bits(load(hits, 0, TILE) == 0))


@inline
def _set_threshold(
    metric: Metric, rounded: FloatQueries | ByteQueries, coded: QueryCodes, seat: int, state: Any
) -> None:
    if len(coded.thresholds):
        span = minimum(state.span, metric.screen.root(rounded.to_beat(state)))
        reach = metric.screen.unroot(span * coded.gain + coded.errors[seat])
        coded.thresholds[seat] = minimum(
            (reach - coded.constants[seat]) / coded.divisor + 1, 2.0**31 - 1
        )


@kernel
def scan_tiles(
    points: Points,
    codes: Codes,
    metric: Metric,
    wanted: Filter,
    queries: Queries,
    first_query: int,
    rounded: FloatQueries | ByteQueries,
    coded: QueryCodes,
    answer: Any,
    scratch: Array,
    start: int,
    stop: int,
) -> int:
    """Scan the points `start` to `stop`, beginning at the first and finishing after the last.

    Without codes, every pair goes on to the second stage. Returns how many did.
    """
    screen, lanes, block = metric.screen, lanes_in(codes.words, PANEL_BYTES), len(rounded.rows)
    collector = answer.collector(scratch, block)
    hits, survivors = local(np.int64, TILE), 0
    store(hits, 0, splat(0, hits, TILE))
    for seat in range(block if start == 0 else 0):
        q = first_query + seat
        error = round_query(metric, points, queries.values, q, rounded.rows[seat])
        collector.begin(seat, metric, points, queries, q, error)
        _set_threshold(metric, rounded, coded, seat, collector.seats[seat])

    for tile in range(start, stop, TILE):
        count = minimum(stop - tile, TILE)
        for panel in range(0, block, lanes):
            seats = minimum(block - panel, lanes)
            if len(coded.panels):
                busy = _screen_panel(screen, points, codes, coded, panel, tile, count, hits)
            elif len(coded.thresholds):
                busy = _screen_rows(screen, codes, coded, panel, seats, tile, count, hits)
            else:
                store(hits, 0, splat(low_bits(seats), hits, TILE))
                busy = -1
            busy &= low_bits(count)
            while busy:
                position, waiting = tile + first_bit(busy), hits[first_bit(busy)]
                busy &= busy - 1
                while waiting:
                    seat = panel + first_bit(waiting)
                    waiting &= waiting - 1
                    if filters(wanted):
                        label = queries.labels[first_query + seat] if len(queries.labels) else 0
                        if not admits(wanted, points.rows[position], label):
                            continue
                    value, survivors = rounded.value(metric, points, position, seat), survivors + 1
                    state = collector.seats[seat]
                    if value <= convert(minimum(state.bound, rounded.to_beat(state)), value):
                        collector.offer(
                            seat, metric, points, queries, splat(value, value, 8), 1, position
                        )
                        _set_threshold(metric, rounded, coded, seat, collector.seats[seat])

    for seat in range(block if stop == len(points.rows) else 0):
        collector.finish(seat, metric, points, queries)
    return survivors
