"""Keeps compiled kernels on disk.

Numba's own cache would not do. It notices edits only to the file that defines a kernel, so an
upgrade could run stale code, and its numbered files can be mixed up by two processes that compile
at once. Here a file is named by a digest of everything that shaped the code in it.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


@functools.cache
def _sources_digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


class KernelCache(caching.FunctionCache):
    """A cache that covers the engine's sources and those beside the kernel."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        engine, home = Path(__file__).parent, Path(inspect.getfile(function)).parent
        folders = [engine] if home.is_relative_to(engine) else [engine, home]
        self._stem = f"{function.__module__}.{function.__name__}"
        self._sources = _digest(*map(_sources_digest, folders))

    def _path(self, signature: Any, codegen: Any) -> Path:
        tools = self._impl.filename_base, numba.__version__, numba.config.BOUNDSCHECK
        variant = _digest(str(signature), codegen.magic_tuple(), tools)
        return Path(self.cache_path, f"{self._stem}-{self._sources}-{variant}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            reduced = pickle.loads(self._path(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return self._impl.rebuild(context, reduced)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        # A full or read-only disk costs the next process a compilation, and nothing more.
        with contextlib.suppress(OSError):
            for other in path.parent.glob(f"{self._stem}-*"):
                if self._sources not in other.name:
                    other.unlink(missing_ok=True)
            draft.write_bytes(serialize.dumps(self._impl.reduce(compiled)))
            draft.replace(path)
