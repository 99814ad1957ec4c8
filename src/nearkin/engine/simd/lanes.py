"""Making vectors, moving their lanes, and turning masks into bits."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.engine.simd.primitive import (
    FEATURES,
    I32,
    Code,
    Emitter,
    Value,
    Vector,
    lane_type,
    primitive,
)

I64 = ir.IntType(64)


@primitive(lambda value, like, lanes: Vector(lane_type(like), lanes.literal_value))
def splat(out: Emitter, value: Value, like: Value, lanes: Value) -> Code:
    """Repeat `value` as the element type of `like`: a value, an array or a class."""
    return out.cast(value, out.result)


@primitive(lambda lanes: Vector(types.int32, lanes.literal_value))
def lane_numbers(out: Emitter, lanes: Value) -> Code:
    """The vector 0, 1, 2, ..."""
    return ir.Constant(ir.VectorType(I32, out.result.lanes), list(range(out.result.lanes)))


@primitive(lambda like, size: types.literal(8 * size.literal_value // lane_type(like).bitwidth))
def lanes_in(out: Emitter, like: Value, size: Value) -> Code:
    """How many elements of `like` fit in `size` bytes, as a constant."""
    return I64(out.result.literal_value)


@primitive(lambda vector: types.literal(vector.lanes))
def lanes_of(out: Emitter, vector: Value) -> Code:
    """How many lanes `vector` has, as a constant."""
    return I64(vector.kind.lanes)


@primitive(lambda count: types.int64)
def counted(out: Emitter, count: Value) -> Code:
    """A number, or the length of a tuple: a constant that lets LLVM unroll a loop."""
    if isinstance(count.kind, types.BaseTuple):
        return I64(len(count.kind))
    return out.cast(count, types.int64)


@primitive(lambda mask: types.int64)
def bits(out: Emitter, mask: Value) -> Code:
    """Lane i of a mask as bit i of an integer."""
    return out.builder.zext(out.builder.bitcast(mask.code, ir.IntType(mask.kind.lanes)), I64)


@primitive(lambda mask, like: Vector(types.boolean, like.lanes))
def marked(out: Emitter, mask: Value, like: Value) -> Code:
    """The reverse of `bits`, for a vector as long as `like`."""
    low = out.builder.trunc(out.cast(mask, types.int64), ir.IntType(like.kind.lanes))
    return out.builder.bitcast(low, ir.VectorType(ir.IntType(1), like.kind.lanes))


@primitive(lambda mask: types.int64)
def count_bits(out: Emitter, mask: Value) -> Code:
    """How many bits are set."""
    return out.builder.ctpop(mask.code)


@primitive(lambda mask: types.int64)
def first_bit(out: Emitter, mask: Value) -> Code:
    """The number of the lowest set bit. There must be one."""
    return out.builder.cttz(mask.code, cgutils.true_bit)


@primitive(lambda count: types.int64)
def low_bits(out: Emitter, count: Value) -> Code:
    """An integer with its lowest `count` bits set, for a count from 0 to 64."""
    builder, shift = out.builder, out.cast(count, types.int64)
    short = builder.sub(builder.shl(I64(1), shift), I64(1))
    return builder.select(builder.icmp_signed("<", shift, I64(64)), short, I64(-1))


_SET_BITS = bytearray(
    lane for mask in range(256) for lane in sorted(range(8), key=lambda bit: ~mask >> bit & 1)
)


@primitive(lambda mask: Vector(types.int32, 8))
def set_bits(out: Emitter, mask: Value) -> Code:
    """The numbers 0 to 7, starting with those whose bit is set in the low byte of `mask`."""
    builder, row = out.builder, ir.VectorType(ir.IntType(8), 8)
    table = out.context.insert_unique_const(
        builder.module, "nearkin.set_bits", cgutils.make_bytearray(_SET_BITS)
    )
    address = builder.gep(
        builder.bitcast(table, row.as_pointer()), [builder.and_(mask.code, I64(255))]
    )
    return builder.zext(builder.load(address, align=1, typ=row), ir.VectorType(I32, 8))


@primitive(lambda vector, order: vector)
def permute(out: Emitter, vector: Value, order: Value) -> Code:
    """Reorder eight int32 lanes."""
    if "avx2" in FEATURES:
        return out.call("x86.avx2.permd", vector.code.type, vector.code, order.code)
    builder, result = out.builder, vector.code
    for lane in map(I32, range(8)):
        chosen = builder.extract_element(vector.code, builder.extract_element(order.code, lane))
        result = builder.insert_element(result, chosen, lane)
    return result
