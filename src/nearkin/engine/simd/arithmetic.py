"""Arithmetic on vectors. The named functions take scalars too."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin

from nearkin.engine.simd.primitive import (
    I32,
    Code,
    Emitter,
    Value,
    Vector,
    define,
    lane_type,
    primitive,
    widest,
)


def _is_float(kind: Any) -> bool:
    return isinstance(lane_type(kind), types.Float)


def _operator(function: Any, operation: Callable[..., Code], *, compares: bool = False) -> None:
    def result_of(*operands: Any) -> Vector | None:
        if not any(isinstance(operand, Vector) for operand in operands):
            return None
        kind: Vector = widest(*operands)
        return Vector(types.boolean, kind.lanes) if compares else kind

    def emit(out: Emitter, left: Value, right: Value) -> Code:
        kind = widest(left.kind, right.kind)
        return operation(out, kind, out.cast(left, kind), out.cast(right, kind))

    lower = define(function, result_of, emit)
    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *operands)(lower)


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Code]:
    return lambda out, kind, *operands: getattr(
        out.builder, on_floats if _is_float(kind) else on_integers
    )(*operands)


def _comparison(sign: str) -> Callable[..., Code]:
    return lambda out, kind, *operands: out.compare(sign, kind, *operands)


def _extreme(sign: str) -> Callable[..., Code]:
    return lambda out, kind, a, b: out.builder.select(out.compare(sign, kind, a, b), a, b)


_add, _lower, _higher = _instruction("fadd", "add"), _extreme("<"), _extreme(">")

_operator(operator.add, _add)
_operator(operator.iadd, _add)
_operator(operator.sub, _instruction("fsub", "sub"))
_operator(operator.mul, _instruction("fmul", "mul"))
_operator(operator.truediv, _instruction("fdiv", ""))
_operator(operator.and_, _instruction("", "and_"))
_operator(operator.or_, _instruction("", "or_"))
for _sign, _name in {"<": "lt", "<=": "le", "==": "eq", ">=": "ge", ">": "gt"}.items():
    _operator(getattr(operator, _name), _comparison(_sign), compares=True)


def _together(out: Emitter, *values: Value) -> list[Code]:
    return [out.cast(value, out.result) for value in values]


@primitive(widest)
def minimum(out: Emitter, a: Value, b: Value) -> Code:
    """The lower of two values; `b` if either is NaN."""
    return _lower(out, out.result, *_together(out, a, b))


@primitive(widest)
def maximum(out: Emitter, a: Value, b: Value) -> Code:
    """The higher of two values; `b` if either is NaN."""
    return _higher(out, out.result, *_together(out, a, b))


@primitive(lambda mask, yes, no: widest(yes, no))
def where(out: Emitter, mask: Value, yes: Value, no: Value) -> Code:
    """Choose without a branch."""
    return out.builder.select(mask.code, *_together(out, yes, no))


@primitive(widest)
def likely(out: Emitter, condition: Value) -> Code:
    """Keep an `if` as a branch, so that the processor goes on without waiting for `condition`."""
    return out.call_generic("expect", condition.code, condition.code.type(1))


@primitive(widest)
def magnitude(out: Emitter, value: Value) -> Code:
    """The absolute value of a float."""
    return out.call_generic("fabs", value.code)


@primitive(widest)
def square_root(out: Emitter, value: Value) -> Code:
    """The correctly rounded root."""
    return out.call_generic("sqrt", value.code)


@primitive(widest)
def power(out: Emitter, base: Value, exponent: Value) -> Code:
    """The C library's `pow`, lane by lane."""
    return out.call_generic("pow", *_together(out, base, exponent))


@primitive(widest)
def nearest_whole(out: Emitter, value: Value) -> Code:
    """Round a float to a whole number."""
    return out.call_generic("rint", value.code)


@primitive(widest)
def multiply_add(out: Emitter, a: Value, b: Value, c: Value) -> Code:
    """`a * b + c`, fused where the processor can. For screens only: the last bit may vary."""
    return out.call_generic("fmuladd", *_together(out, a, b, c))


def _fold(out: Emitter, operation: Callable[..., Code], vector: Value, fewest: int) -> Code:
    """Combine the two halves of a vector until `fewest` lanes are left."""
    code, lanes = vector.code, vector.kind.lanes
    while (lanes := lanes // 2) >= fewest:
        halves = out.shuffle(code, range(lanes)), out.shuffle(code, range(lanes, 2 * lanes))
        code = operation(out, vector.kind, *halves)
    return code


@primitive(lambda vector, lanes: Vector(vector.dtype, min(vector.lanes, lanes.literal_value)))
def folded(out: Emitter, vector: Value, lanes: Value) -> Code:
    """Shorten a vector to at most `lanes`, keeping the lower of lanes that meet."""
    return _fold(out, _lower, vector, out.result.lanes)


def _across(operation: Callable[..., Code]) -> Callable[..., Any]:
    @primitive(lane_type)
    def fold(out: Emitter, vector: Value) -> Code:
        return out.builder.extract_element(_fold(out, operation, vector, 1), I32(0))

    return fold


lane_sum, lane_min, lane_max = _across(_add), _across(_lower), _across(_higher)


@primitive(lambda value, like: _retyped(value, lane_type(like)))
def convert(out: Emitter, value: Value, like: Value) -> Code:
    """Convert a scalar or vector to the element type of `like`: a value, an array or a class."""
    if not isinstance(value.kind, Vector) or value.kind == out.result:
        return out.cast(value, out.result)
    source, target = value.kind.dtype, out.result.dtype
    wider = target.bitwidth > source.bitwidth
    if _is_float(source):
        name = ("fpext" if wider else "fptrunc") if _is_float(target) else "fptosi"
    elif _is_float(target):
        name = "sitofp" if source.signed else "uitofp"
    else:
        name = ("sext" if source.signed else "zext") if wider else "trunc"
    return getattr(out.builder, name)(value.code, out.context.get_value_type(out.result))


def _retyped(kind: Any, lane: Any) -> Any:
    return Vector(lane, kind.lanes) if isinstance(kind, Vector) else lane


def _as_integers(out: Emitter, value: Value) -> Code:
    lane = types.Integer.from_bitwidth(lane_type(value.kind).bitwidth)
    return out.builder.bitcast(value.code, out.context.get_value_type(_retyped(value.kind, lane)))


@primitive(lambda value: _retyped(value, types.int32))
def ordinal(out: Emitter, value: Value) -> Code:
    """The top 32 bits of a float. They sort as the floats do, if none is negative."""
    whole = _as_integers(out, value)
    if lane_type(value.kind).bitwidth == 32:
        return whole
    shift = out.cast(Value(types.int64, ir.IntType(64)(32)), _retyped(value.kind, types.int64))
    return out.builder.trunc(out.builder.lshr(whole, shift), out.context.get_value_type(out.result))


@primitive(lambda key, like: types.float64)
def above_ordinal(out: Emitter, key: Value, like: Value) -> Code:
    """The highest float with the ordinal `key`, among those of `like`'s type; never NaN."""
    builder, kind = out.builder, lane_type(like.kind)
    whole = out.cast(key, types.Integer.from_bitwidth(kind.bitwidth))
    if kind.bitwidth == 64:
        whole = builder.or_(builder.shl(whole, whole.type(32)), whole.type(0xFFFFFFFF))
    value = Value(kind, builder.bitcast(whole, out.context.get_value_type(kind)))
    return _lower(out, out.result, out.cast(value, out.result), ir.DoubleType()(float("inf")))


@primitive(widest)
def binade(out: Emitter, value: Value) -> Code:
    """The highest power of two that is at most a normal, positive float64."""
    exponent = Value(types.int64, ir.IntType(64)(0x7FF << 52))
    mask = out.cast(exponent, _retyped(value.kind, types.int64))
    return out.builder.bitcast(out.builder.and_(_as_integers(out, value), mask), value.code.type)
