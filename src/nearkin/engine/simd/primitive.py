"""The vector type, and the way to define an operation by the LLVM code it emits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

Lanes: TypeAlias = Any
"""A vector inside a kernel."""
Code: TypeAlias = Any
"""An LLVM value."""

I32 = ir.IntType(32)

_target = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(flag[1:] for flag in _target.split(",") if flag.startswith("+"))
"""What Numba is compiling for, which NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can change."""


class Vector(types.Type):
    """The Numba type of `lanes` values of `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


register_model(Vector)(_VectorModel)


class Value(NamedTuple):
    """An argument of a primitive: its Numba type and its LLVM value."""

    kind: Any
    code: Code


def lane_type(kind: Any) -> Any:
    """Return the type of one element of a vector, an array, a scalar or a scalar class."""
    return types.unliteral(getattr(kind, "dtype", kind))


def widest(*kinds: Any) -> Any:
    """Return the type that scalars are brought to: the vector among `kinds`, else the first."""
    return next((kind for kind in kinds if isinstance(kind, Vector)), types.unliteral(kinds[0]))


class Emitter(NamedTuple):
    """Writes the code of one call, whose result has the Numba type `result`."""

    context: Any
    builder: Any
    result: Any

    def cast(self, value: Value, kind: Any) -> Code:
        """Convert a scalar to `kind`, repeating it in every lane if that is a vector."""
        if value.kind == kind:
            return value.code
        scalar = self.context.cast(self.builder, value.code, value.kind, lane_type(kind))
        if not isinstance(kind, Vector):
            return scalar
        empty = ir.Constant(self.context.get_value_type(kind), ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, scalar, I32(0)), [0] * kind.lanes)

    def shuffle(self, vector: Code, lanes: Sequence[int], second: Code = None) -> Code:
        """Pick `lanes` from `vector` followed by `second`."""
        order = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(vector, vector if second is None else second, order)

    def call(self, name: str, result: Any, *arguments: Code) -> Code:
        """Call the LLVM intrinsic `name`."""
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, shape, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def call_generic(self, name: str, *arguments: Code) -> Code:
        """Call an LLVM intrinsic that comes in one version for each type of operand."""
        kind = arguments[0].type
        vector = isinstance(kind, ir.VectorType)
        suffix = f"v{kind.count}{kind.element.intrinsic_name}" if vector else kind.intrinsic_name
        return self.call(f"{name}.{suffix}", kind, *arguments)

    def compare(self, sign: str, kind: Any, left: Code, right: Code) -> Code:
        """Compare two values of the type `kind`. A NaN compares false."""
        lane, builder = lane_type(kind), self.builder
        if isinstance(lane, types.Float):
            return builder.fcmp_ordered(sign, left, right)
        return (builder.icmp_signed if lane.signed else builder.icmp_unsigned)(sign, left, right)

    def address(self, array: Value, offset: Value, lanes: int = 1) -> Code:
        """Point at an element. Under NUMBA_BOUNDSCHECK, check that `lanes` of them are there."""
        context, builder = self.context, self.builder
        parts = context.make_array(array.kind)(context, builder, array.code)
        first = self.cast(offset, types.intp)
        if config.BOUNDSCHECK and lanes:
            for index in first, builder.add(first, first.type(lanes - 1)):
                cgutils.do_boundscheck(context, builder, index, parts.nitems)
        return builder.gep(parts.data, [first])


def define(function: Any, result_of: Callable[..., Any], emit: Callable[..., Code]) -> Any:
    """Teach kernels to call `function`. Unlike an overload, this costs nothing to compile."""

    class Template(templates.AbstractTemplate):
        key = function
        prefer_literal = True

        def generic(self, arguments: Any, keywords: Any) -> Any:
            result = result_of(*arguments)
            return None if result is None else templates.signature(result, *arguments)

    def lower(context: Any, builder: Any, signature: Any, codes: Any) -> Code:
        emitter = Emitter(context, builder, signature.return_type)
        code = emit(emitter, *map(Value, signature.args, codes))
        return context.get_dummy_value() if signature.return_type == types.void else code

    templates.infer_global(function, types.Function(Template))
    return lower


def primitive(result_of: Callable[..., Any]) -> Callable[[Callable[..., Code]], Callable[..., Any]]:
    """Define a function for kernels. `result_of` maps its argument types to its result type."""

    def decorate(emit: Callable[..., Code]) -> Callable[..., Any]:
        lower_builtin(emit, types.VarArg(types.Any))(define(emit, result_of, emit))
        return emit

    return decorate
