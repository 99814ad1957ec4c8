"""Limiting NumPy's own threads leaves no trace."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nearkin.engine.threads import serial_blas


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_is_lifted_whichever_caller_ends_first():
    if not blas_threads():
        pytest.skip("this NumPy has no BLAS whose threads can be set")
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        assert 1 in blas_threads()
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert blas_threads() == before
