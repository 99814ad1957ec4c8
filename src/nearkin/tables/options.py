"""What a user can say about a table file, and what was found in it."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_USUAL_ENCODINGS = (None, "utf-8", "utf-8-sig")


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for the reader's guesses. :func:`nearkin.read_table` describes each one."""

    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    sheet: str | int | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    quotes: bool = True

    def __post_init__(self) -> None:
        if self.separator is not None:
            mark = {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise ValueError(
                    f"separator must be one character or one of {', '.join(SEPARATORS)}, "
                    f"not {self.separator!r}"
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.dates not in (None, "day-first", "month-first"):
            raise ValueError(f"dates must be day-first or month-first, not {self.dates!r}")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"skip must be 0 or more, not {self.skip}")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)  # Unlike a look-up, this refuses codecs such as zlib.
            except LookupError:
                raise ValueError(f"there is no text encoding called {self.encoding!r}") from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
        for name in ("missing", "text"):
            if isinstance(word := getattr(self, name), str):
                object.__setattr__(self, name, (word,))


@dataclass(frozen=True)
class Layout:
    """How a table sits in its file, whether guessed or given."""

    format: Literal["text", "XLSX", "Parquet", "NPY", "frame"]
    header: bool = True
    separator: str | None = None
    decimal: str | None = None
    """The decimal mark, or None if the first rows do not show one."""
    encoding: str | None = None
    sheet: str | None = None
    skipped: int = 0
    """The number of lines above the table."""

    @property
    def is_unusual(self) -> bool:
        """Whether lines were skipped, a header was not found, or the text was not UTF-8."""
        return bool(self.skipped) or not self.header or self.encoding not in _USUAL_ENCODINGS

    def describe(self) -> str:
        """Return the layout as a phrase for a report.

        Examples
        --------
        >>> Layout("text", header=False, separator=";", decimal=",").describe()
        'semicolon-separated text, decimal commas, no header'
        """
        names = {mark: name for name, mark in SEPARATORS.items()}
        form: str = self.format
        if self.separator:
            form = f"{names.get(self.separator, repr(self.separator))}-separated text"
        facts = [
            form,
            self.sheet and f"sheet {self.sheet!r}",
            self.encoding not in _USUAL_ENCODINGS and f"{self.encoding} encoding",
            self.decimal == "," and "decimal commas",
            self.skipped and f"from line {self.skipped + 1}",
            not self.header and "no header",
        ]
        return ", ".join(fact for fact in facts if isinstance(fact, str) and fact)
