"""The kernel cache, and the kernels as other processors get them."""

import os
import platform
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import pytest

import nearkin
from nearkin.engine.simd.primitive import FEATURES

ROOT = Path(__file__).parents[2]
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")
MERGE = """
import numpy as np
from nearkin.engine.compile import on_compile
from nearkin.engine.merge import merge_nearest
with on_compile(lambda: print("compiling", end=" ")):
    print(merge_nearest([(np.ones((1, 1)), np.array([[row]])) for row in (3, 7)], 1)[1][0, 0])
"""


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def installed(tmp_path):
    home = tmp_path / "nearkin"
    shutil.copytree(
        Path(nearkin.__file__).parent, home, ignore=shutil.ignore_patterns("__pycache__")
    )
    return home


def test_the_cache_is_used_until_any_engine_file_changes(installed):
    place = {
        "PYTHONPATH": str(installed.parent),
        "NUMBA_CACHE_DIR": str(installed.parent / "cache"),
    }
    assert python("-c", MERGE, **place) == "compiling 3"
    assert python("-c", MERGE, **place) == "3"
    callee = installed / "engine/ordering.py"
    callee.write_text(callee.read_text().replace("(row < other_row)", "(row > other_row)"))
    assert python("-c", MERGE, **place) == "compiling 7"
    assert len(list(installed.parent.glob("cache/*/*.nbc"))) == 1


def test_no_cache_folder_is_needed(installed):
    # A file where each folder would go stops even the superuser.
    for package in installed.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    nowhere = str(installed / "__pycache__")
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    assert python("-c", MERGE, PYTHONPATH=str(installed.parent), **folders) == "compiling 3"


@on_x86
@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_other_builds_pass_a_subset(cpu, features):
    if features and not {"avx2", "avx512bw"} < FEATURES:
        pytest.skip("the other tests ran this build, or this processor cannot")
    chosen = "offset_float32 or uint8_full_range or timestamp or bytes_in_any_type"
    files = "tests/engine/test_hard_inputs.py", "tests/engine/test_search.py"
    output = python(
        "-m", "pytest", "-q", *files, "-k", chosen, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features
    )
    assert "6 passed" in output


ASSEMBLE = """
import numba, numpy as np
from nearkin.engine.simd import octets
from nearkin.engine.simd.lanes import lanes_in
from nearkin.engine.simd.memory import load, store
from nearkin.engine.simd.octets import PANEL_BYTES

@numba.njit("void(int32[::1], int64[::1])")
def steps(words, wide):
    a, b = lanes_in(words, PANEL_BYTES), lanes_in(wide, PANEL_BYTES)
    store(words, 0, octets.dot4(load(words, 0, a), load(words, 64, a), load(words, 128, a)))
    store(wide, 0, octets.summed_gaps8(load(wide, 0, b), load(wide, 64, b), load(wide, 128, b)))

print(*steps.inspect_asm().values())
"""


@on_x86
@pytest.mark.parametrize(
    ("cpu", "features", "register", "count"),
    [
        ("icelake-server", "+avx2,+avx512f,+avx512bw,+avx512vl,+avx512vnni", "zmm", 4),
        ("alderlake", "+avx2,+avxvnni", "ymm", 2),
    ],
)
def test_dot_product_instructions_are_chosen_where_they_exist(cpu, features, register, count):
    lines = python("-c", ASSEMBLE, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features).splitlines()
    for instruction in "vpdpbusd", "vpsadbw":
        assert sum(instruction in line and register in line for line in lines) >= count


def test_other_peoples_named_tuples_keep_their_fields():
    nearkin.Index([[0.0]]).query([[1.0]])
    assert (
        numba.njit(lambda node: node.value + node.root)(namedtuple("Node", "value root")(1, 2)) == 3
    )


def test_a_thread_can_query_after_the_main_one_has_ended():
    code = """
import threading, numpy as np, nearkin
index = nearkin.Index(np.arange(50_000.0)[:, None], threads=2)
index.query([0.0])
def serve():
    threading.main_thread().join()
    print(index.query(None)[0].max())
threading.Thread(target=serve).start()
"""
    assert python("-c", code) == "1.0"
