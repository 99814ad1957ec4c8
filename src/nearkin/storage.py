"""Saved indexes and models, and outputs that appear whole or not at all.

A saved file is an uncompressed ZIP archive holding ``nearkin.json`` and one NPY member per array,
so ``numpy.load`` opens it too. Nothing in it is pickled. ``docs/file-format.md`` has the details.
"""

import hashlib
import json
import math
import os
import shutil
import sys
import tokenize
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

VERSION = 1

_MANIFEST = "nearkin.json"
_NUMERIC_KINDS = "biuf"
# What zipfile, json and NumPy's header parser raise between them on bytes they cannot read.
_UNREADABLE = (
    zipfile.BadZipFile,
    tokenize.TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)

StrPath = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]


def save(
    path: StrPath,
    kind: str,
    settings: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    inputs: Iterable[object] = (),
) -> None:
    """Write JSON `settings` and numeric `arrays` to `path`, as a file of the given `kind`."""
    stored = {name: _portable(name, array) for name, array in arrays.items()}
    manifest = {"version": VERSION, "kind": kind, "settings": settings, "arrays": list(stored)}
    text = json.dumps(manifest, indent=1, allow_nan=False).encode()
    with atomic_output(path, inputs=inputs) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo carries a fixed date, so equal contents give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
        for name, array in stored.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
        archive.comment = _digest(text, stored)


def load(path: StrPath, kind: str) -> tuple[dict[str, Any], Arrays]:
    """Return the settings and arrays that :func:`save` wrote to `path` as `kind`."""
    with Path(path).open("rb") as file:
        # The first member's name follows ZIP's 30-byte header, and survives truncation.
        if file.read(30 + len(_MANIFEST))[30:] != _MANIFEST.encode():
            raise ValueError(f"{path} is not a file saved by nearkin")
        with validating(path):
            archive = _open_archive(file)
            text = archive.read(_MANIFEST)
            manifest = json.loads(text)
            version, found = int(manifest["version"]), manifest["kind"]
        if version > VERSION:
            raise ValueError(
                f"{path} is in format version {version}, and this nearkin reads up to version "
                f"{VERSION}: upgrade nearkin"
            )
        if found != kind:
            raise ValueError(f"{path} holds a saved {found!r}, not the {kind!r} needed here")
        with validating(path):
            arrays = {name: _read_member(archive, f"{name}.npy") for name in manifest["arrays"]}
            if archive.comment != _digest(text, arrays):
                raise ValueError("its checksum shows that it was altered after it was saved")
            return dict(manifest["settings"]), arrays


@contextmanager
def validating(path: StrPath) -> Iterator[None]:
    """Report any failure to make sense of a file's contents as damage to that file."""
    try:
        yield
    except _UNREADABLE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged: {cause}") from error


def read_array_header(
    file: IO[bytes], size: int
) -> tuple[tuple[int, ...], np.dtype[Any], Literal["C", "F"]]:
    """Return the shape, type and order of an NPY stream, if its `size` bytes can hold that."""
    npy = np.lib.format
    short_header = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if short_header else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded")
    if not 0 <= math.prod(shape) * max(dtype.itemsize, 1) <= size - file.tell():
        raise ValueError(f"it is too short for an array of shape {shape}")
    return shape, dtype, "F" if is_fortran else "C"


def check_output(path: StrPath, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path that cannot be written, or that is one of `inputs` by any name."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {target.parent}")
    if not target.is_file():
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike):
            with suppress(OSError):  # An input that is not on disk cannot be replaced.
                status = os.fstat(sys.stdin.fileno()) if str(source) == "-" else Path(source).stat()
                if os.path.samestat(status, target.stat()):
                    raise ValueError(f"{path} is also an input: choose another name for the output")
    if not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")


@contextmanager
def atomic_output(path: StrPath, *, inputs: Iterable[object] = ()) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the place of `path` only if the block finishes."""
    check_output(path, inputs)
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as stream:  # A pipe or a device must stay what it is.
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".nearkin-{os.urandom(8).hex()}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _portable(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in _NUMERIC_KINDS:
        raise ValueError(f"array {name!r} holds {array.dtype}, not numbers")
    return np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")


def _digest(manifest: bytes, arrays: Arrays) -> bytes:
    digest = hashlib.sha256(manifest)
    for array in arrays.values():
        digest.update(f"{array.dtype.str}{list(array.shape)}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return b"sha256:" + digest.hexdigest().encode()


def _open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    """Open an archive whose members can take no more memory than the file takes on disk."""
    size = file.seek(0, os.SEEK_END)
    if not zipfile.is_zipfile(file):
        raise ValueError("its end is missing, as after an interrupted copy")
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it was repacked with compression")
    if sum(max(member.file_size, member.compress_size) for member in members) > size or any(
        not 0 <= member.header_offset < size for member in members
    ):
        raise ValueError("its list of contents does not fit its size")
    return archive


def _read_member(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        read_array_header(member, archive.getinfo(name).file_size)
        member.seek(0)
        return _portable(name, np.lib.format.read_array(member, allow_pickle=False))
