"""The hardware and software that a run was measured on."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba

CORES: int = numba.config.NUMBA_NUM_THREADS

_PACKAGES = (
    *("numpy", "numba", "scipy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu"),
    *("flannrust", "pykdtree", "pynanoflann", "pandas", "polars", "dask"),
)


def has_int8_dot_product() -> bool:
    """Say whether this CPU has VNNI, which the targets for bytes and embeddings assume."""
    features = llvmlite.binding.get_host_cpu_features()
    return any(features.get(name) for name in ("avx512vnni", "avxvnni"))


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe() -> dict[str, Any]:
    """Return the processor, its cores and the version of each installed peer."""
    versions = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "processor": _processor(),
        "cores": CORES,
        "int8_dot_product": has_int8_dot_product(),
        "versions": versions,
    }
