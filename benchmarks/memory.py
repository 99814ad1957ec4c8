"""Peak memory of a call, or of a new Python process. Linux only: elsewhere it is ``None``."""

import ctypes
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_STATUS = Path("/proc/self/status")

# A child's ru_maxrss starts at its parent's, so the child reports its own peak as it exits.
_REPORT_PEAK = f"""
import atexit, sys
atexit.register(lambda: sys.stderr.write(open("{_STATUS}").read()))
"""


@dataclass(frozen=True)
class Finished:
    """What a process printed, and its peak memory in bytes."""

    output: str
    peak: int | None


def _bytes_in(status: str, field: str) -> int | None:
    found = re.search(rf"{field}:\s+(\d+) kB", status)
    return int(found[1]) * 1024 if found else None


def with_peak(call: Callable[[], T]) -> tuple[T, int | None]:
    """Return a call's answer, and how far it raised this process's resident memory."""
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or the call would reuse freed pages unseen
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    except OSError:
        return call(), None
    before = _bytes_in(_STATUS.read_text(), "VmRSS") or 0
    answer = call()
    return answer, max((_bytes_in(_STATUS.read_text(), "VmHWM") or 0) - before, 0)


def run_python(code: str, *arguments: object, env: Mapping[str, str] | None = None) -> Finished:
    """Run ``code`` in a new Python process, with ``arguments`` in ``sys.argv[1:]``."""
    prelude = _REPORT_PEAK if _STATUS.exists() else ""
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.partition("Name:\t")[0])
    return Finished(done.stdout, _bytes_in(done.stderr, "VmHWM"))


def run_nearkin(*arguments: object) -> Finished:
    """Run the ``nearkin`` command in a new process."""
    return run_python("import runpy; runpy.run_module('nearkin', run_name='__main__')", *arguments)
