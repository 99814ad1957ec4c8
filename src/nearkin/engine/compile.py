"""Turns Python functions into kernels.

Kernels are a small dialect of Numba: they allocate nothing, and an index is never negative. That
leaves no reference counts and no wrap-around tests in the inner loops.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from llvmlite import ir as llvm
from numba import config, njit, typeof, types
from numba.core import codegen, compiler, compiler_machinery, event, ir, typed_passes
from numba.core.typing import templates
from numba.extending import overload

from nearkin.engine.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Retypes array indices as unsigned, which drops Numba's test for a negative one."""

    _name = "nearkin_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            indexes = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)(_UnsignedIndices)


class _KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


class _HelperLibrary(codegen.JITCodeLibrary):
    """Holds a helper as plain IR, to be optimised once, as part of the kernel that calls it.

    Numba would otherwise optimise and assemble it again at every level of nesting.
    """

    def add_ir_module(self, module: Any) -> None:
        # A helper's loops are short and already work on vectors. Unrolling or vectorising them
        # again adds branches that are hard to predict.
        hints = (
            ["llvm.loop.unroll.runtime.disable"],
            ["llvm.loop.isvectorized", llvm.IntType(32)(1)],
        )
        loop = module.add_metadata([module.add_metadata(hint) for hint in hints])
        loop.operands = loop, *loop.operands
        for block in (block for function in module.functions for block in function.blocks):
            if block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # There is no machine code to attach a Python environment to.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _HelperCompiler(_KernelCompiler):
    def define_pipelines(self) -> list[Any]:
        name = self.state.func_id.func_qualname
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), name)
        return super().define_pipelines()


_DIALECT = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER = {**_DIALECT, "no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, to be called from Python without the interpreter lock."""
    dispatcher = njit(nogil=True, pipeline_class=_KernelCompiler, **_DIALECT)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in every process
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


class Shortcut:
    """Calls a kernel without Numba's type dispatch, which costs more than a small search does.

    The caller's key must determine the types of all the arguments. Under NUMBA_BOUNDSCHECK, every
    call checks that it does.
    """

    def __init__(self, function: Any) -> None:
        self._kernel = function
        self._entries: dict[object, Callable[..., Any]] = {}

    def __call__(self, key: object, *arguments: Any) -> Any:
        entry = self._entries.get(key)
        if entry is None or config.BOUNDSCHECK:
            compiled = self._kernel.compile(tuple(map(typeof, arguments)))
            if self._entries.setdefault(key, compiled) is not compiled:
                raise TypeError(f"the key {key} stands for two sets of types")
            entry = compiled
        return entry(*arguments)


def inline(function: Function) -> Function:
    """Make `function` a helper that kernels absorb. Python cannot call it."""
    return cast(Function, njit(forceinline=True, **_HELPER)(function))


def subroutine(function: Function) -> Function:
    """Make `function` a helper that is too long to copy into each place that calls it."""
    return cast(Function, njit(forceinline=False, **_HELPER)(function))


_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def inline_methods(named_tuple: Class) -> Class:
    """Let kernels call a NamedTuple's methods. Each class gives its own build of the caller."""
    for name, method in vars(named_tuple).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            method_of(named_tuple, name)(method)
    return named_tuple


def method_of(named_tuple: type, name: str) -> Callable[[Function], Function]:
    """Give a NamedTuple a method that exists only inside kernels."""

    def register(method: Function) -> Function:
        if name not in _methods:
            _declare_method(name, method)
        _methods[name][named_tuple] = method
        return method

    return register


def _declare_method(name: str, example: Callable[..., Any]) -> None:
    owners = _methods[name] = {}

    @functools.wraps(example)  # for its signature
    def choose(self: Any, *arguments: Any) -> Callable[..., Any] | None:
        return owners.get(self.instance_class)

    options = {**_HELPER, "forceinline": True}
    settings = {"jit_options": options, "strict": False}
    method: Any = templates.make_overload_method_template(
        types.BaseNamedTuple, name, choose, inline="never", **settings
    )

    class OursOnly(method):  # or it would hide a field of that name in anyone's named tuples
        def _resolve(self, kind: Any, attribute: str) -> Any:
            return super()._resolve(kind, attribute) if kind.instance_class in owners else None

    templates.infer_getattr(OursOnly)
    overload(choose, **settings)(choose)


@contextlib.contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` whenever a kernel is not in the cache and compiling starts."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"]._compiler.pipeline_class is _KernelCompiler:
                callback()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
