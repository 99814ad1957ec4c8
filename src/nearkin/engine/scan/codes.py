"""Byte codes for points and queries, and what their distance proves.

A vector x becomes

    y = clip(M . clip((x - centre) * factors)),    code = y rounded to a grid of whole numbers,

where the factors are the metric's scales times one constant g, and the matrix M is optional.
Clipping widens no gap, so it can only bring two vectors closer, in
any Lp norm; M lengthens a vector at most |M| times. Two vectors a span N apart therefore have
|y - y'| <= g |M| N, and by the triangle inequality

    |code - code'| <= gain * N + error + error',

where gain = g |M| and an error is |code - y|. It is measured for each vector, with an allowance for
the float32 arithmetic that led to y. An outlier is clipped, at no cost to the other points' bounds.
"""

from typing import NamedTuple

import numpy as np

from nearkin.engine.arrays import SPARE, Array, aligned_zeros, round_up, rows_per_block
from nearkin.engine.compile import kernel
from nearkin.engine.norms import L1, L2, Screen
from nearkin.engine.scan.rows import Rows
from nearkin.engine.simd.arithmetic import (
    convert,
    lane_sum,
    maximum,
    minimum,
    multiply_add,
    nearest_whole,
    where,
)
from nearkin.engine.simd.lanes import lane_numbers, splat
from nearkin.engine.simd.memory import load, store
from nearkin.engine.simd.octets import PANEL_BYTES, ROW_BYTES, SIGNED_LIMIT
from nearkin.engine.threads import run_spans

MOST_AXES = 16384
"""Codes cover no more axes than this, so that their sums fit in an int32."""
_STRIP = PANEL_BYTES // 4


class Matrix(NamedTuple):
    """M, in strips of as many outputs as fit in the registers, without the axes a strip ignores."""

    axes: Array
    weights: Array

    @staticmethod
    def pack(columns: Array) -> "Matrix":
        """Pack a matrix that has a column for each output."""
        padded = np.pad(columns, ((0, 0), (0, -columns.shape[1] % _STRIP)))
        strips = padded.reshape(len(padded), -1, _STRIP).transpose(1, 0, 2)
        used = strips.any(axis=2)
        axes = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
        weights = aligned_zeros(axes.size * _STRIP, np.float32)
        weights[:] = np.take_along_axis(strips, axes[:, :, None], 1).ravel()
        return Matrix(np.array(axes, np.uint32, order="C"), weights)


class Coder(NamedTuple):
    """The recipe for codes."""

    screen: Screen
    centre: Array
    factors: Array
    first_clip: float
    matrix: Matrix | None
    width: int  # of a code
    zero: int  # the byte that stands for y = 0
    highest: int  # byte
    gain: float
    allowance: float
    identity: bool = False  # the points are bytes, and serve as their own codes


class Codes(NamedTuple):
    """The points' codes as a kernel reads them: in bytes, and in words of four or eight."""

    octets: Array
    words: Array
    step: int  # bytes from one point to the next
    width: int  # bytes in use
    offsets: Array  # the totals that each point's scores start from


class QueryCodes(NamedTuple):
    """A block of queries' codes. A pair survives if its score is below the query's threshold:

    (unroot(gain * span + error) - constant) / divisor + 1.
    """

    rows: Array  # bytes, a row for each query
    panels: Array  # or words, by panel, then word, then query
    gain: float
    errors: Array
    constants: Array
    divisor: float
    thresholds: Array


def word_type(screen: Screen) -> type[np.int32] | type[np.int64]:
    """Return the lane that a screen's instruction sums bytes into."""
    return np.int64 if isinstance(screen, L1) else np.int32


@kernel
def _centre(
    values: Array, step: int, centre: Array, factors: Array, clip: float, out: Array
) -> None:
    for i in range(len(out)):
        for axis in range(len(centre)):
            moved = (values[i * step + axis] - centre[axis]) * factors[axis]
            out[i, axis] = minimum(maximum(moved, -clip), clip)


@kernel
def _project(vectors: Array, matrix: Matrix, out: Array) -> None:
    strips, depth = matrix.axes.shape
    width = out.shape[1]
    for strip in range(strips):
        column = strip * _STRIP
        for i in range(0, len(out), 4):
            a = b = c = d = splat(0, out, _STRIP)
            for j in range(depth):
                weights, axis = (
                    load(matrix.weights, (strip * depth + j) * _STRIP, _STRIP),
                    matrix.axes[strip, j],
                )
                a = multiply_add(weights, vectors[i, axis], a)
                b = multiply_add(weights, vectors[i + 1, axis], b)
                c = multiply_add(weights, vectors[i + 2, axis], c)
                d = multiply_add(weights, vectors[i + 3, axis], d)
            store(out, i * width + column, a)
            store(out, (i + 1) * width + column, b)
            store(out, (i + 2) * width + column, c)
            store(out, (i + 3) * width + column, d)


@kernel
def _quantise(
    screen: Screen,
    vectors: Array,
    width: int,
    limits: tuple[int, int],
    pitch: int,
    zero: int,
    codes: Array,
    facts: Array,
) -> None:
    """Round to multiples of `pitch`. A vector's facts are its error, sum of squares and sum."""
    for i in range(len(facts)):
        errors = splat(0, vectors, 8)
        squares = total = splat(0, np.int32, 8)
        for axis in range(0, width, 8):
            exact = load(vectors, i * vectors.shape[1] + axis, 8)
            exact = minimum(maximum(exact, limits[0]), limits[1])
            rounded = nearest_whole(exact * (1 / pitch))
            errors = screen.accumulate(errors, exact - rounded * pitch)
            whole = convert(rounded, np.int32)
            squares, total = squares + whole * whole, total + whole
            whole = where(lane_numbers(8) < width - axis, whole + zero, 0)
            store(codes, i * codes.shape[1] + axis, convert(whole, codes))
        facts[i, 0] = screen.root(screen.across(errors)) * 1.001
        facts[i, 1], facts[i, 2] = lane_sum(squares) * pitch * pitch, lane_sum(total) * pitch


def _encode(coder: Coder, values: Array, step: int, pitch: int, zero: int, codes: Array) -> Array:
    """Fill in `codes` and return their facts, a few rows at a time so as to stay in the cache."""
    axes, limits = len(coder.centre), (-coder.zero, coder.highest - coder.zero)
    few, facts = round_up(min(len(codes), rows_per_block(axes)), 4), np.empty((len(codes), 3))
    centred = vectors = np.zeros((few, round_up(axes, 8)), np.float32)
    if coder.matrix is not None:
        vectors = np.empty((few, round_up(coder.width, _STRIP)), np.float32)
    for start in range(0, len(codes), few):
        out, known = codes[start : start + few], facts[start : start + few]
        rows, room = values[start * step :], centred[: len(out)]
        _centre(rows, step, coder.centre, coder.factors, coder.first_clip, room)
        if coder.matrix is not None:
            _project(centred, coder.matrix, vectors)
        _quantise(coder.screen, vectors, coder.width, limits, pitch, zero, out, known)
    return facts


def _pitch(coder: Coder) -> int:
    """Return the spacing of the grid on which queries fit the dot product's signed bytes."""
    return -(-coder.zero // SIGNED_LIMIT)


def encode_points(coder: Coder, rows: Rows, threads: int | None) -> tuple[Codes, float]:
    """Return the codes of stored rows, and their greatest error."""
    values, step, size = rows.points.values, rows.points.point_step, len(rows.table)
    code_step = step if coder.identity else round_up(coder.width, 8)
    octets = values if coder.identity else aligned_zeros((size + 3) * code_step + SPARE, np.uint8)
    word, errors = word_type(coder.screen), [0.0]
    offsets = np.zeros(size + 3, word)

    def encode(start: int, stop: int) -> None:
        out = octets[start * code_step : stop * code_step].reshape(-1, code_step)
        out = np.empty_like(out) if coder.identity else out
        facts = _encode(coder, values[start * step :], step, 1, coder.zero, out)
        errors.append(facts[:, 0].max())
        if isinstance(coder.screen, L2):
            offsets[start:stop] = -1 - facts[:, 1].astype(word) // (2 * _pitch(coder))

    if isinstance(coder.screen, L2) or not coder.identity:
        run_spans(encode, size, rows_per_block(len(coder.centre)), threads)
    codes = Codes(octets, octets.view(word), code_step, coder.width, offsets)
    return codes, max(errors) + coder.allowance


def encode_queries(coder: Coder, error: float, queries: Array, *, in_panels: bool) -> QueryCodes:
    """Return the codes of float64 queries. `error` is the points'.

    Euclidean panels use dot products. With X the point's centred code, stored as X + zero, and the
    query's code Q = pitch * s:

        |X - Q|^2 = X.X - 2 pitch (X + zero).s + (Q.Q + 2 zero sum(Q))

    The score is the first two terms over 2 pitch, rounded down, and the last is the constant. A
    total holds -1 - score, which dot products can be added to.
    """
    word = word_type(coder.screen)
    lanes, count = PANEL_BYTES // word().itemsize, len(queries)
    dots = in_panels and isinstance(coder.screen, L2)
    pitch, zero = (_pitch(coder), 0) if dots else (1, coder.zero)
    seats = round_up(count, lanes) if in_panels else count
    rows = np.zeros((seats, round_up(coder.width, 8 if in_panels else ROW_BYTES)), np.uint8)
    facts = _encode(coder, queries.ravel(), queries.shape[1], pitch, zero, rows[:count])
    panels = np.empty(0, word)
    if in_panels:
        by_word = rows.view(word).reshape(seats // lanes, lanes, -1).transpose(0, 2, 1)
        panels = aligned_zeros(by_word.size, word)
        panels.reshape(by_word.shape)[...] = by_word
    return QueryCodes(
        rows,
        panels,
        coder.gain,
        facts[:, 0] + (error + coder.allowance),
        facts[:, 1] + 2 * coder.zero * facts[:, 2] if dots else np.zeros(count),
        2.0 * pitch if dots else 1.0,
        np.full(seats, np.iinfo(np.int32).min, word),
    )
