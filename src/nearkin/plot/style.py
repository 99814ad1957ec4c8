"""The colours that all pictures share, and the Axes they are drawn on."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442", "#000000")
MARKERS = "os^Dv"  # five shapes against eight colours: forty series before a pair repeats
INK, GREY, PALE = "#222222", "#8A8A8A", "#E6E6E6"


def panels(count: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a figure with `count` Axes side by side. It opens no window and needs no closing.

    Examples
    --------
    >>> figure, (left, right) = panels(2)
    >>> figure.axes == [left, right]
    True
    """
    size = (5.8 * count, 4.8) if count <= 2 else (3.8 * count, 3.7)
    figure = Figure(figsize=size, layout="compressed")
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw={"wspace": 0.06})[0])


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the given Axes, or those of a new pyplot figure, which notebooks show unasked."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="compressed")[1]


def size_in_points(ax: Axes) -> tuple[float, float]:
    """Return the width and height of the Axes on paper."""
    ax.apply_aspect()
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def tint(colour: str, strength: float = 0.3) -> tuple[float, float, float]:
    """Mix a colour with white."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return red, green, blue


def series_style(number: int) -> tuple[str, str]:
    """Return the colour and marker of a series or class, so that colour is never the only sign."""
    return PALETTE[number % len(PALETTE)], MARKERS[number % len(MARKERS)]
