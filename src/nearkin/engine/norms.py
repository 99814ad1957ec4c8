"""The Lp norms, as a term for each axis and a way to combine terms.

`term`, `combine` and `root` define the exact distance. L1, L2 and LInf can also screen: on floats
with `accumulate`, `across` and `unroot`; on rows of bytes with the `byte_` methods; and on the
scan's codes with the `code_` methods.
"""

from typing import NamedTuple

import numpy as np

from nearkin.engine.compile import inline_methods
from nearkin.engine.simd import octets
from nearkin.engine.simd.arithmetic import (
    lane_max,
    lane_sum,
    magnitude,
    maximum,
    multiply_add,
    power,
    square_root,
)
from nearkin.engine.simd.lanes import splat
from nearkin.engine.simd.primitive import Lanes

_FOURS, _EIGHTS = octets.ROW_BYTES // 4, octets.ROW_BYTES // 8


@inline_methods
class L2(NamedTuple):
    """The Euclidean norm."""

    p: float = 2.0

    def term(self, gap: Lanes) -> Lanes:
        return gap * gap

    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def root(self, total: Lanes) -> Lanes:
        return square_root(total)

    def unroot(self, length: Lanes) -> Lanes:
        return length * length

    def accumulate(self, total: Lanes, gap: Lanes) -> Lanes:
        return multiply_add(gap, gap, total)

    def across(self, totals: Lanes) -> Lanes:
        return lane_sum(totals)

    def byte_start(self) -> Lanes:
        return splat(0, np.int32, _FOURS)

    def byte_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return octets.squared_gaps4(totals, point, query)

    def byte_end(self, totals: Lanes) -> Lanes:
        return totals

    def code_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return octets.dot4(totals, point, query)

    def code_end(self, totals: Lanes) -> Lanes:
        return -1 - totals


@inline_methods
class L1(NamedTuple):
    """The Manhattan norm."""

    p: float = 1.0

    def term(self, gap: Lanes) -> Lanes:
        return magnitude(gap)

    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def root(self, total: Lanes) -> Lanes:
        return total

    def unroot(self, length: Lanes) -> Lanes:
        return length

    def accumulate(self, total: Lanes, gap: Lanes) -> Lanes:
        return total + magnitude(gap)

    def across(self, totals: Lanes) -> Lanes:
        return lane_sum(totals)

    def byte_start(self) -> Lanes:
        return splat(0, np.int64, _EIGHTS)

    def byte_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return octets.summed_gaps8(totals, point, query)

    def byte_end(self, totals: Lanes) -> Lanes:
        return totals

    def code_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return self.byte_step(totals, point, query)

    def code_end(self, totals: Lanes) -> Lanes:
        return totals


@inline_methods
class LInf(NamedTuple):
    """The Chebyshev norm."""

    p: float = np.inf

    def term(self, gap: Lanes) -> Lanes:
        return magnitude(gap)

    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return maximum(total, term)

    def root(self, total: Lanes) -> Lanes:
        return total

    def unroot(self, length: Lanes) -> Lanes:
        return length

    def accumulate(self, total: Lanes, gap: Lanes) -> Lanes:
        return maximum(total, magnitude(gap))

    def across(self, totals: Lanes) -> Lanes:
        return lane_max(totals)

    def byte_start(self) -> Lanes:
        return splat(0, np.int32, _FOURS)

    def byte_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return octets.widest_gaps(totals, point, query)

    def byte_end(self, totals: Lanes) -> Lanes:
        return octets.highest_byte(totals)

    def code_step(self, totals: Lanes, point: Lanes, query: Lanes) -> Lanes:
        return self.byte_step(totals, point, query)

    def code_end(self, totals: Lanes) -> Lanes:
        return self.byte_end(totals)


@inline_methods
class Lp(NamedTuple):
    """Any other Minkowski norm. Powers are slow, so one of the others screens for it."""

    p: float

    def term(self, gap: Lanes) -> Lanes:
        size = magnitude(gap)
        if self.p > 32 or self.p != int(self.p):
            return power(size, self.p)
        product = size
        for _ in range(int(self.p) - 1):
            product = product * size
        return product

    def combine(self, total: Lanes, term: Lanes) -> Lanes:
        return total + term

    def root(self, total: Lanes) -> Lanes:
        return power(total, 1 / self.p)


Screen = L1 | L2 | LInf
