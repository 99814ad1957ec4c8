"""Recognises a file's format by its first bytes, whatever it is called."""

import io
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from nearkin.limits import require_memory
from nearkin.tables.formats.source import Source
from nearkin.tables.formats.stream import read_chunks
from nearkin.tables.formats.text import open_text
from nearkin.tables.formats.typed import open_npy, open_parquet
from nearkin.tables.options import ReadOptions

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook: save it as plain XLSX",
    b"BZh91AY": "compressed with bzip2: unpack it first",
    b"\xfd7zXZ": "compressed with xz: unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it first",
    b"%PDF-": "a PDF document, not a table",
}


def is_file(source: object) -> bool:
    """Say whether `source` is a path or an open file, rather than a table in memory."""
    return isinstance(source, str | os.PathLike | io.IOBase) or callable(
        getattr(source, "read", None)
    )


def open_file(source: Any, options: ReadOptions, closing: ExitStack) -> tuple[str, Source]:
    """Return a name for `source`, and its table. Files that are opened here join `closing`."""
    if not isinstance(source, str | os.PathLike):
        name, file = str(getattr(source, "name", "the file")), source
    elif str(source) == "-":
        name, file = "standard input", sys.stdin.buffer
    else:
        name, file = str(source), closing.enter_context(Path(source).expanduser().open("rb"))
        if file.seekable():  # These two can then be read in place, a part at a time.
            head = file.read(8)
            file.seek(0)
            if opened := _open_typed(head, file, name):
                return name, opened
    return name, _open_stream(read_chunks(file, name), options, name)


def _open_stream(chunks: Iterator[bytes], options: ReadOptions, name: str) -> Source:
    head = next(chunks, b"")
    chunks = itertools.chain([head], chunks)
    for magic, problem in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise ValueError(f"{name} is {problem}")
    if head.startswith(b"PK\x03\x04"):
        from nearkin.tables.formats.workbook import open_workbook

        return open_workbook(_gather(chunks, name).getvalue(), options, name)
    if head.startswith(_TYPED) and (opened := _open_typed(head, _gather(chunks, name), name)):
        return opened
    return open_text(chunks, options, name)


# After PAR1 comes a Thrift field header, which tells Parquet from a column called PAR1.
_PARQUET, _NPY = (b"PAR1\x15", b"PAR1\x16", b"PAR1\x19"), b"\x93NUMPY"
_TYPED = (*_PARQUET, _NPY)


def _open_typed(head: bytes, file: IO[bytes], name: str) -> Source | None:
    if head.startswith(_PARQUET):
        return open_parquet(file, name)
    return open_npy(file, name) if head.startswith(_NPY) else None


def _gather(chunks: Iterator[bytes], name: str) -> io.BytesIO:
    whole = io.BytesIO()
    for chunk in chunks:
        require_memory(2 * whole.tell(), f"reading {name}")
        whole.write(chunk)
    return whole
