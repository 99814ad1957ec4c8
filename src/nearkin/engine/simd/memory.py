"""Reading and writing vectors, and other ways for kernels to touch memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from nearkin.engine.simd.primitive import I32, Code, Emitter, Value, Vector, lane_type, primitive


@primitive(lambda array, offset, lanes: Vector(array.dtype, lanes.literal_value))
def load(out: Emitter, array: Value, offset: Value, lanes: Value) -> Code:
    """Read `lanes` elements in a row."""
    kind = out.context.get_value_type(out.result)
    address = out.builder.bitcast(out.address(array, offset, kind.count), kind.as_pointer())
    return out.builder.load(address, align=1, typ=kind)


@primitive(lambda array, offset, vector: types.void if vector.dtype == array.dtype else None)
def store(out: Emitter, array: Value, offset: Value, vector: Value) -> None:
    """Write a vector of the array's own element type."""
    address = out.address(array, offset, vector.kind.lanes)
    out.builder.store(vector.code, out.builder.bitcast(address, vector.code.type.as_pointer()), 1)


@primitive(lambda array, base, picks, first, step, lanes: Vector(array.dtype, lanes.literal_value))
def gather(
    out: Emitter, array: Value, base: Value, picks: Value, first: Value, step: Value, lanes: Value
) -> Code:
    """Read `array[base + picks[first + i] * step]` into each lane i."""
    builder = out.builder
    result = ir.Constant(out.context.get_value_type(out.result), ir.Undefined)
    chosen = out.address(picks, first, out.result.lanes)
    for lane in map(I32, range(out.result.lanes)):
        pick = Value(picks.kind.dtype, builder.load(builder.gep(chosen, [lane])))
        offset = builder.mul(out.cast(pick, types.intp), out.cast(step, types.intp))
        offset = builder.add(offset, out.cast(base, types.intp))
        element = builder.load(out.address(array, Value(types.intp, offset)))
        result = builder.insert_element(result, element, lane)
    return result


def _array(out: Emitter, kind: Any, data: Code, count: Code) -> Code:
    context, element = out.context, out.context.get_data_type(kind.dtype)
    size = context.get_constant(types.intp, context.get_abi_sizeof(element))
    array = context.make_array(kind)(context, out.builder)
    data = out.builder.bitcast(data, element.as_pointer())
    populate_array(array, data, shape=[count], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@primitive(lambda like, count: count.literal_value and types.Array(lane_type(like), 1, "C"))
def local(out: Emitter, like: Value, count: Value) -> Code:
    """An unset array of a constant length on the stack. It must not outlive the function."""
    element = out.context.get_data_type(out.result.dtype)
    data = cgutils.alloca_once(out.builder, element, size=count.kind.literal_value)
    data.align = 64
    return _array(out, out.result, data, count.code)


@primitive(lambda space, like, count: types.Tuple([types.Array(lane_type(like), 1, "C"), space]))
def carve(out: Emitter, space: Value, like: Value, count: Value) -> Code:
    """Take `count` elements from the front of the bytes `space`. Return them and the rest."""
    context, builder, kind = out.context, out.builder, out.result[0]
    whole, length = (
        context.make_array(space.kind)(context, builder, space.code),
        out.cast(count, types.intp),
    )
    size = builder.mul(
        length, length.type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    )
    out.address(space, Value(types.intp, builder.sub(size, size.type(1))))
    rest = _array(out, space.kind, builder.gep(whole.data, [size]), builder.sub(whole.nitems, size))
    return context.make_tuple(builder, out.result, [_array(out, kind, whole.data, length), rest])


@primitive(lambda array, offset: types.void)
def prefetch(out: Emitter, array: Value, offset: Value) -> None:
    """Start fetching an element that is needed soon. Any offset is safe."""
    address = out.builder.bitcast(out.address(array, offset, 0), cgutils.voidptr_t)
    out.call("prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


@primitive(lambda counters, index, amount: counters.dtype)
def claim(out: Emitter, counters: Value, index: Value, amount: Value) -> Code:
    """Add to a counter that other threads use too, and return its value before."""
    address = out.address(counters, index)
    return out.builder.atomic_rmw("add", address, out.cast(amount, out.result), "monotonic")
