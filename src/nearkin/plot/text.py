"""Draws a user's text as it is: never as mathematics, and in a font that has its characters."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path


def brief(value: object, letters: int = 22) -> str:
    """Return a value as one line with the room of so many average letters, cut in the middle."""
    whole = "".join(char if char.isprintable() else " " for char in str(value))
    if len(whole) <= letters // 2:
        return whole
    for kept in range(min(len(whole), letters), 1, -1):
        head, tail = whole[: kept // 2], whole[len(whole) - (kept - 1) // 2 :]
        text = whole if kept == len(whole) else f"{head}…{tail}"
        if text_width(text, 10) <= 7 * letters:
            return text
    return "…"


def verbatim(*texts: str) -> dict[str, Any]:
    """Return the Text properties under which these texts are drawn just as they are."""
    return {"parse_math": False, "usetex": False, "fontfamily": _families("".join(texts))}


def text_width(text: str, size: float) -> float:
    """Return the width of the longest line, in points."""
    font = font_manager.FontProperties(family=_families(text), size=size)
    lines = filter(None, text.split("\n"))
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return 1.12 * max(widths, default=0.0)  # fitting glyphs to pixels can widen them


def wrap(text: str, size: float, width: float) -> list[str]:
    """Break text between words into lines of at most `width` points."""
    if text_width(text, size) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def name_axes(ax: Axes, x: object, y: object) -> None:
    """Label both axes."""
    x, y = brief(x, 34), brief(y, 34)
    ax.set_xlabel(x, **verbatim(x))
    ax.set_ylabel(y, **verbatim(y))
    if len(y) < 3:
        ax.set_ylabel(y, labelpad=8, rotation=0, ha="right", va="center")


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> None:
    """Add a legend, whatever its labels hold."""
    legend = ax.legend(handles, [""] * len(labels), frameon=False, fontsize=9, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **verbatim(label))


def _families(text: str) -> list[str]:
    families = list(rcParams["font.family"])
    if text.isascii():
        return families
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {ord(char) for char in text if char.isprintable()} - usual.get_charmap().keys()
    while missing:
        fonts = _installed_fonts()
        best = max(fonts, key=lambda path: len(missing & fonts[path]), default=None)
        if best is None or not missing & fonts[best]:
            break
        families.append(_register(best))
        missing -= fonts[best]
    return families


@cache
def _installed_fonts() -> dict[str, frozenset[int]]:
    """Map each font file to its characters, with the plain sans-serif ones first.

    Matplotlib's own list would miss a font that was installed after its cache was written.
    """
    fonts = []
    for path in font_manager.findSystemFonts():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # Apple's LastResort has a placeholder for every character.
        if font.scalable and "lastresort" not in path.lower():
            rank = (font.style_name not in ("Regular", "Book"), "Serif" in font.family_name, path)
            fonts.append((rank, path, frozenset(font.get_charmap())))
    return {path: characters for _, path, characters in sorted(fonts)}


@cache
def _register(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
