"""Refuses, at once and by name, what cannot fit in memory."""

import contextlib
import math
import os
import sys
from pathlib import Path

_TRIFLE = 1 << 26
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """Return the bytes that this process may use: the machine's, or its container's or own cap."""
    if sys.platform == "win32":  # an allocation that cannot be met fails there and then
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(cap)[0] for cap in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, purpose: str) -> None:
    """Raise MemoryError if `size` bytes, needed for `purpose`, are more than there are."""
    if size > _TRIFLE and size > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} would take {size / 1e9:,.1f} GB of memory, "
            f"and there is only {limit / 1e9:,.1f} GB"
        )
