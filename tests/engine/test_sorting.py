"""The sorting network, against NumPy's sort."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin.engine.compile import kernel
from nearkin.engine.simd.arithmetic import folded
from nearkin.engine.simd.memory import load, store
from nearkin.engine.simd.sorting import sorted_lanes


@kernel
def sort_and_fold(keys, whole, short):
    store(whole, 0, sorted_lanes(load(keys, 0, 32)))
    store(short, 0, sorted_lanes(folded(load(keys, 0, 64), 16)))


@given(st.lists(st.integers(0, 9) | st.integers(0, 2**31 - 1), min_size=64, max_size=64))
def test_lanes_are_sorted_and_folded(keys):
    keys, whole, short = np.array(keys, np.int32), np.empty(32, np.int32), np.empty(16, np.int32)
    sort_and_fold(keys, whole, short)
    assert_array_equal(whole, np.sort(keys[:32]))
    assert_array_equal(short, np.sort(keys.reshape(4, 16).min(axis=0)))
