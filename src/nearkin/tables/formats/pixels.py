"""Parses wide rows of whole numbers from 0 to 255, such as images, far faster than Polars does.

A table of steps takes the reader from the cell so far and the next character to the cell after
that, so the loop has no branch to mispredict on cells of uneven length.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from nearkin.engine.compile import kernel

# The cell so far is one of these, or else its value.
_NOT_A_BYTE, _STARTING = 256, 257


def parse_bytes(
    rows: memoryview, count: int, fields: int, separator: str
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Return the columns of `count` regular rows with no quotes, and which are all bytes."""
    columns = np.empty((fields, count), np.uint8)
    row, seen = np.empty(fields, np.uint16), np.zeros(fields, np.uint16)
    _scan(np.frombuffer(rows, np.uint8), _steps(separator), row, columns, seen)
    return columns, seen < _NOT_A_BYTE


@functools.cache
def _steps(separator: str) -> NDArray[np.uint16]:
    steps = np.full((_STARTING + 1, 256), _NOT_A_BYTE, np.uint16)
    digits, zero = np.arange(10), ord("0")
    steps[_STARTING, zero : zero + 10] = digits
    # Nothing follows a leading zero: 007 is a code.
    longer = 10 * np.arange(1, 256)[:, np.newaxis] + digits
    steps[1:256, zero : zero + 10] = np.minimum(longer, _NOT_A_BYTE)
    steps[:256, ord("\r")] = np.arange(256)
    steps[:, [ord(separator), ord("\n")]] = _STARTING
    return steps


@kernel
def _scan(
    text: NDArray[np.uint8],
    steps: NDArray[np.uint16],
    row: NDArray[np.uint16],
    columns: NDArray[np.uint8],
    seen: NDArray[np.uint16],
) -> None:
    at = 0
    for number in range(columns.shape[1]):
        field, cell = 0, _STARTING
        while field < len(row) and at < len(text):
            row[field] = cell
            cell = steps[cell, text[at]]
            field += cell == _STARTING
            at += 1
        for field in range(len(row)):
            seen[field] |= row[field]
        for field in range(len(row)):
            columns[field, number] = row[field]
