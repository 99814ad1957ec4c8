"""Draws an image beside its nearest neighbours."""

from collections.abc import Sequence
from math import ceil, isqrt, prod
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray

import nearkin
from nearkin.checks import whole_number
from nearkin.plot.style import GREY, RED, axes_or_new, size_in_points
from nearkin.plot.text import brief, text_width, verbatim

MAX_NEIGHBOURS = 23
COLUMNS = 6
GAP, CAPTION = 0.15, 0.5  # beside and below each picture, as shares of its longer side


def image_neighbours(
    images: ArrayLike,
    query: int | ArrayLike,
    k: int = 5,
    *,
    labels: Sequence[object] | None = None,
    shape: tuple[int, ...] | None = None,
    metric: str = "euclidean",
    ax: Axes | None = None,
) -> Axes:
    """Draw an image and its `k` nearest neighbours, each with its distance.

    Parameters
    ----------
    images : array-like
        One image a row: flat, (height, width) or (height, width, 3).
    query : int or array-like
        A row of `images`, which is then not its own neighbour, or a new image.
    k : int
        At most 23.
    labels : sequence, optional
        One for each image, written under it.
    shape : tuple of int, optional
        The shape of one image. Flat rows are taken to be square unless it is given.
    metric : str
        As for :class:`nearkin.Index`.
    ax : Axes, optional

    Examples
    --------
    >>> from nearkin.plot import panels
    >>> images = [[0, 0, 0, 0], [9, 9, 9, 9], [0, 3, 4, 0]]
    >>> ax = image_neighbours(images, 0, k=1, labels="abc", ax=panels()[1][0])
    >>> [text.get_text().splitlines() for text in ax.texts]
    [['a', 'query'], ['c', 'at 5']]
    """
    stack = np.asarray(images)
    shape = _shape_of(stack, shape)
    rows = stack.reshape(len(stack), -1)
    if labels is not None and len(labels) != len(rows):
        raise ValueError(f"there are {len(rows)} images but {len(labels)} labels")
    if whole_number(k, "k") > MAX_NEIGHBOURS:
        raise ValueError(f"at most {MAX_NEIGHBOURS} neighbours fit in the picture, not {k}")
    names = None if labels is None else list(labels)

    own_row, others = None, None
    if isinstance(query, Integral):
        if not -len(rows) <= int(query) < len(rows):
            raise ValueError(f"there is no row {query} among {len(rows)} images")
        if k >= len(rows):
            raise ValueError(f"k is {k}, but there are only {len(rows) - 1} other images")
        own_row = int(query) % len(rows)
        others = np.arange(len(rows)) != own_row
    wanted = np.ravel(query) if own_row is None else rows[own_row]
    distances, indices = nearkin.Index(rows, metric).query(wanted, k, where=others)

    def caption(row: int | None, text: str) -> str:
        return text if names is None or row is None else f"{brief(names[row], 12)}\n{text}"

    captions = [caption(own_row, "query")]
    captions += [
        caption(row, f"at {d:.4g}") for row, d in zip(indices[0], distances[0], strict=True)
    ]
    pictures = np.vstack([wanted, rows[indices[0]]]).reshape(-1, *shape)
    # One scale for the whole set, so that a dull picture stays dull.
    low, high = float(min(rows.min(), wanted.min())), float(max(rows.max(), wanted.max()))
    return _draw_grid(axes_or_new(ax), (pictures.astype(float) - low) / (high - low or 1), captions)


def _shape_of(stack: NDArray[Any], shape: tuple[int, ...] | None) -> tuple[int, ...]:
    if stack.ndim < 2 or not stack.size:
        raise ValueError(f"images must hold one image a row, but its shape is {stack.shape}")
    values = stack[0].size
    shape = tuple(shape or (stack.shape[1:] if stack.ndim > 2 else (isqrt(values),) * 2))
    if prod(shape) != values or len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise ValueError(
            f"a row of {values} values is not an image of shape {shape}: "
            "give shape=(height, width) or (height, width, 3)"
        )
    return shape


def _draw_grid(ax: Axes, pictures: NDArray[np.float64], captions: list[str]) -> Axes:
    height, width = np.array(pictures.shape[1:3]) / max(pictures.shape[1:3])
    columns, rows = min(COLUMNS, len(pictures)), ceil(len(pictures) / COLUMNS)
    ax.set(xlim=(0, columns * (1 + GAP)), ylim=(rows * (height + CAPTION), -0.05), aspect="equal")
    ax.set_axis_off()
    unit = size_in_points(ax)[0] / (columns * (1 + GAP))
    widest = max(text_width(caption, 10) for caption in captions) / 10
    size = min(11, unit / widest, unit * CAPTION / 2.9)
    for number, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        row, column = divmod(number, COLUMNS)
        centre, top = (column + 0.5) * (1 + GAP), row * (height + CAPTION)
        left, bottom = centre - width / 2, top + height
        extent = (left, left + width, bottom, top)
        ax.imshow(picture, "gray_r", vmin=0, vmax=1, extent=extent, origin="upper")
        edge, thickness = (RED, 2.0) if number == 0 else (GREY, 0.6)
        ax.add_patch(Rectangle((left, top), width, height, fill=False, ec=edge, lw=thickness))
        style = verbatim(caption)
        ax.text(centre, bottom + 0.06, caption, ha="center", va="top", fontsize=size, **style)
    return ax
