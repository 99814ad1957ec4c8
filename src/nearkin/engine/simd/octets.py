"""Exact integer steps on vectors of bytes.

Each takes running totals and two vectors of the same size, read as bytes whatever their type, and
folds the bytes that lie over each lane into that lane's total.
"""

from collections.abc import Callable

from llvmlite import ir

from nearkin.engine.simd.primitive import FEATURES, I32, Code, Emitter, Value, primitive, widest

I8, I16 = ir.IntType(8), ir.IntType(16)

_AVX2, _AVX512 = "avx2" in FEATURES, "avx512bw" in FEATURES
_VNNI_BITS = 512 if _AVX512 and "avx512vnni" in FEATURES else 256 if "avxvnni" in FEATURES else 0

HAS_DOT_PRODUCT = bool(_VNNI_BITS)
SIGNED_LIMIT = 64 if _AVX2 and not HAS_DOT_PRODUCT else 128
"""How large `dot4`'s signed bytes may be. AVX2 adds two products in 16 bits: 2 * 255 * 64 fits."""
PANEL_BYTES = 256 if _AVX512 else 64
"""The totals that one point can have in flight, when four points share the registers."""
ROW_BYTES = 64 if _AVX512 else 32
"""How much of two rows is compared in one step."""


def _bits(code: Code) -> int:
    return int(code.type.count * code.type.element.width)


def _as(out: Emitter, element: ir.IntType, code: Code) -> Code:
    return out.builder.bitcast(code, ir.VectorType(element, _bits(code) // element.width))


def _by_register(out: Emitter, bits: int, step: Callable[..., Code], *values: Value) -> Code:
    """Apply `step` to the totals and bytes of one register at a time."""
    total, *operands = (value.code for value in values)
    pieces = max(1, _bits(total) // bits)
    vectors = [total, *(_as(out, I8, operand) for operand in operands)]

    def piece(vector: Code, number: int) -> Code:
        lanes = vector.type.count // pieces
        return out.shuffle(vector, range(number * lanes, (number + 1) * lanes))

    results = [step(*(piece(vector, number) for vector in vectors)) for number in range(pieces)]
    while len(results) > 1:
        joined = range(2 * results[0].type.count)
        pairs = zip(results[::2], results[1::2], strict=True)
        results = [out.shuffle(low, joined, high) for low, high in pairs]
    return results[0]


def _unpacked(out: Emitter, total: Code, octets: Code, *, signed: bool = False) -> list[Code]:
    """Return one vector for each byte of a lane, widened to the lanes of `total`."""
    group = total.type.element.width // 8
    widen = out.builder.sext if signed else out.builder.zext
    picks = (range(byte, octets.type.count, group) for byte in range(group))
    return [widen(out.shuffle(octets, pick), total.type) for pick in picks]


def _add_all(out: Emitter, total: Code, terms: list[Code]) -> Code:
    for term in terms:
        total = out.builder.add(total, term)
    return total


def _gaps(out: Emitter, a: Code, b: Code) -> Code:
    return out.builder.sub(out.call_generic("umax", a, b), out.call_generic("umin", a, b))


def _pair_products(out: Emitter, a: Code, b: Code) -> Code:
    name = "x86.avx512.pmaddw.d.512" if _bits(a) == 512 else "x86.avx2.pmadd.wd"
    return out.call(name, ir.VectorType(I32, a.type.count // 2), a, b)


@primitive(widest)
def dot4(out: Emitter, total: Value, unsigned: Value, signed: Value) -> Code:
    """Add four products of an unsigned and a signed byte to each int32 lane."""

    def step(sums: Code, a: Code, b: Code) -> Code:
        if HAS_DOT_PRODUCT:
            return out.call(f"x86.avx512.vpdpbusd.{_bits(sums)}", sums.type, sums, a, b)
        if _AVX2:
            pairs = out.call("x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 16), a, b)
            return out.builder.add(sums, _pair_products(out, pairs, pairs.type([1] * 16)))
        factors = _unpacked(out, sums, a), _unpacked(out, sums, b, signed=True)
        return _add_all(out, sums, list(map(out.builder.mul, *factors)))

    return _by_register(out, _VNNI_BITS or 256, step, total, unsigned, signed)


@primitive(widest)
def squared_gaps4(out: Emitter, total: Value, left: Value, right: Value) -> Code:
    """Add four squared differences of unsigned bytes to each int32 lane."""

    def step(sums: Code, a: Code, b: Code) -> Code:
        builder, gaps = out.builder, _gaps(out, a, b)
        if _AVX2:
            pairs = _as(out, I16, gaps)
            low = builder.and_(pairs, pairs.type([255] * pairs.type.count))
            high = builder.lshr(pairs, pairs.type([8] * pairs.type.count))
            return _add_all(out, sums, [_pair_products(out, half, half) for half in (low, high)])
        return _add_all(out, sums, [builder.mul(gap, gap) for gap in _unpacked(out, sums, gaps)])

    return _by_register(out, 8 * ROW_BYTES, step, total, left, right)


@primitive(widest)
def summed_gaps8(out: Emitter, total: Value, left: Value, right: Value) -> Code:
    """Add eight absolute differences of unsigned bytes to each int64 lane."""

    def step(sums: Code, a: Code, b: Code) -> Code:
        if _AVX2:
            name = "x86.avx512.psad.bw.512" if _bits(sums) == 512 else "x86.avx2.psad.bw"
            return out.builder.add(sums, out.call(name, sums.type, a, b))
        return _add_all(out, sums, _unpacked(out, sums, _gaps(out, a, b)))

    return _by_register(out, 8 * ROW_BYTES, step, total, left, right)


@primitive(widest)
def widest_gaps(out: Emitter, total: Value, left: Value, right: Value) -> Code:
    """Keep in each byte of `total` the widest difference of unsigned bytes seen there."""
    peaks, a, b = (_as(out, I8, value.code) for value in (total, left, right))
    return out.builder.bitcast(out.call_generic("umax", peaks, _gaps(out, a, b)), total.code.type)


@primitive(widest)
def highest_byte(out: Emitter, total: Value) -> Code:
    """The highest of the four bytes in each int32 lane."""
    builder, words = out.builder, total.code
    for shift in 16, 8:
        shifted = builder.lshr(words, words.type([shift] * words.type.count))
        peaks = out.call_generic("umax", _as(out, I8, words), _as(out, I8, shifted))
        words = builder.bitcast(peaks, words.type)
    return builder.and_(words, words.type([255] * words.type.count))
