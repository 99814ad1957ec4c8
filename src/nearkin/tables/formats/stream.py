"""Turns a stream of bytes, perhaps gzipped and in any encoding, into runs of whole UTF-8 lines."""

import codecs
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from nearkin.tables.formats.source import MAX_ROW_BYTES, check_expansion

CHUNK_BYTES = 8 << 20

# Most widely used first. A few accented letters fit several of these, and then the first wins.
_ENCODINGS = ("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5", "cp1253")
# Western text has its accents and signs one or two at a time. Without a sign of anything else, the
# detector is not asked: it takes a column of "12 €" for Cyrillic.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{3}"
    rb"|(?<![A-Za-z\x80-\xff])[\xa1-\xff]{2}(?![A-Za-z\x80-\xff])"  # A word of such bytes alone.
    rb"|[\x81\x83\x8d\x8f\x90\x9d]|[a-z][\xb3\xb9\xbf][a-z]"  # Not letters in cp1252.
)
_WIDE_ENCODINGS = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")


def read_chunks(file: IO[bytes], name: str) -> Iterator[bytes]:
    """Yield the contents of `file`, unzipped if need be, without ever seeking."""
    chunks = iter(lambda: _fill(file), b"")
    head = next(chunks, b"")
    if not head.startswith(b"\x1f\x8b"):
        yield head
        yield from chunks
        return
    packed = _Rejoined(itertools.chain([head], chunks))
    try:
        with gzip.GzipFile(fileobj=packed) as unpacked:
            while chunk := unpacked.read(CHUNK_BYTES):
                check_expansion(packed.position, unpacked.tell(), name)
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{name} is a damaged gzip file: {error}") from None


def _fill(file: IO[bytes]) -> bytes:
    """Read a whole chunk, even from a pipe that hands over less at a time."""
    pieces, wanted = [], CHUNK_BYTES
    while wanted > 0 and (piece := file.read(wanted)):
        if isinstance(piece, str):
            raise ValueError("the file is open as text: open it in binary mode ('rb')")
        pieces.append(piece)
        wanted -= len(piece)
        if wanted and file.isatty():  # A terminal reports the end of its input only once.
            break
    return b"".join(pieces)


class _Rejoined(io.RawIOBase):
    """Chunks as a file again."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._current = io.BytesIO()
        self.position = 0

    def readinto(self, buffer: Any) -> int:
        if not (count := self._current.readinto(buffer)):
            self._current = io.BytesIO(next(self._chunks, b""))
            count = self._current.readinto(buffer)
        self.position += count
        return count


class Decoder:
    """Recodes a file as UTF-8.

    ASCII reads the same in every encoding that is guessed, so the guess waits for the first chunk
    that holds anything else.
    """

    def __init__(self, name: str, encoding: str | None) -> None:
        self.name = name
        self.encoding = encoding

    def recode(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield each chunk as UTF-8, with no byte-order mark."""
        decoder = None
        for number, chunk in enumerate(itertools.chain(filter(None, chunks), [b""])):
            if self.encoding is None and chunk.isascii() and b"\0" not in chunk:
                yield chunk
                continue
            self.encoding = self.encoding or self._guess(chunk, is_first=number == 0)
            decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                raise ValueError(self._complaint(error)) from None
            if "\0" in text:
                raise self._not_text("it holds NUL bytes")
            yield (text.removeprefix("\ufeff") if number == 0 else text).encode()

    def _guess(self, chunk: bytes, is_first: bool) -> str:
        if is_first and chunk.startswith(codecs.BOM_UTF8):
            return "utf-8-sig"
        if is_first and chunk.startswith(codecs.BOM_UTF16_LE) and chunk[2:4] != b"\0\0":
            return "utf-16"
        if b"\0" in chunk:
            # In UTF-16 every separator and line end brings one.
            if not is_first or not 1 / 32 <= chunk[:4096].count(0) / len(chunk[:4096]) < 1:
                raise self._not_text("it holds NUL bytes")
            return self._detect(chunk[:4096], _WIDE_ENCODINGS)
        try:
            codecs.getincrementaldecoder("utf-8")().decode(chunk)
        except UnicodeDecodeError:
            lines = chunk[: chunk.rfind(b"\n") + 1] if len(chunk) == CHUNK_BYTES else chunk
            telling = itertools.filterfalse(bytes.isascii, lines.splitlines(keepends=True))
            sample = b"".join(itertools.islice(telling, 1000)) or chunk
            return self._detect(sample, _ENCODINGS) if _NOT_WESTERN.search(sample) else "cp1252"
        return "utf-8"

    def _detect(self, sample: bytes, candidates: tuple[str, ...]) -> str:
        from charset_normalizer import from_bytes

        matches = from_bytes(sample, cp_isolation=list(candidates), threshold=1.0)
        chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset}
        fitting = [name for name in candidates if name in chaos]
        if not fitting:
            raise self._not_text("it is in no common text encoding")
        return codecs.lookup(min(fitting, key=chaos.__getitem__)).name

    def _not_text(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.name} is not a readable table: {cause}, and it is not XLSX, Parquet or NPY. "
            "If it is text, give its --encoding"
        )

    def _complaint(self, error: UnicodeError) -> str:
        place = ""
        if isinstance(error, UnicodeDecodeError):
            place = f" near {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
        return f"{self.name} is not valid {self.encoding}{place}: give its --encoding"


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Cut `chunks` afresh so that each ends with a line."""
    rest = b""
    for chunk in chunks:
        # A final CR may be the first half of a CRLF, so it does not end a line yet.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
        if len(rest) > MAX_ROW_BYTES:
            raise ValueError(f"{name} has a line of over {MAX_ROW_BYTES >> 20} MB, the limit")
    if rest:
        yield rest + b"\n"
