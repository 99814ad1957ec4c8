"""Writes a picture as PNG, SVG or PDF, and an animation as a GIF or a web page."""

import base64
from html import escape
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path
from string import Template
from typing import IO, Any

from matplotlib import rc_context
from matplotlib.animation import AbstractMovieWriter, Animation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from nearkin.plot.story import SECONDS_A_STEP
from nearkin.storage import atomic_output

STILL_FORMATS = ("png", "svg", "pdf")
MOVING_FORMATS = ("gif", "html")
DPI = {"png": 130, "svg": 200, "pdf": 200, "gif": 90, "html": 140}


def picture_format(path: str | PathLike[str], formats: tuple[str, ...] = STILL_FORMATS) -> str:
    """Return the format that a file's name asks for, which must be one of `formats`.

    Examples
    --------
    >>> picture_format("curve.PNG")
    'png'
    """
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in formats:
        endings = ", ".join(f".{name}" for name in formats[:-1]) + f" or .{formats[-1]}"
        raise ValueError(f"cannot draw to {path}: the name must end in {endings}")
    return suffix


def save(picture: Figure | Axes | Animation, path: str | PathLike[str]) -> None:
    """Write a picture in the format that its name gives. The file appears whole or not at all.

    Parameters
    ----------
    picture : Figure, Axes or Animation
    path : path
        Ends in .png, .svg or .pdf; for an animation, in .gif or .html. The page holds all that
        it needs, and works with no network.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(Figure(), f"{folder}/blank.pdf")
    ...     Path(folder, "blank.pdf").read_bytes()[:4]
    b'%PDF'
    """
    kind = picture_format(path, MOVING_FORMATS if isinstance(picture, Animation) else STILL_FORMATS)
    with atomic_output(path) as file:
        if isinstance(picture, Animation):
            recorder = _Recorder()
            picture.save(Path(path), writer=recorder, dpi=DPI[kind])
            (_write_gif if kind == "gif" else _write_page)(recorder, file)
        else:
            figure = picture.get_figure(root=True)
            assert figure is not None
            # With fixed identifiers and no date, the same picture gives the same bytes.
            undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
            # An automatic layout can push text off the page when Axes must keep their shape.
            bounds = "tight" if figure.get_constrained_layout() else None
            with rc_context({"svg.hashsalt": "nearkin"}):
                figure.savefig(
                    file, format=kind, dpi=DPI[kind], metadata=undated, bbox_inches=bounds
                )


class _Recorder(AbstractMovieWriter):
    """Keeps each frame, in 256 colours, with its caption."""

    def setup(self, fig: Figure, outfile: str | Path, dpi: float | None = None) -> None:
        super().setup(fig, outfile, dpi)
        self.frames: list[Image.Image] = []
        self.captions: list[str] = []

    def grab_frame(self, **options: Any) -> None:
        pixels = BytesIO()
        self.fig.savefig(pixels, **options, format="rgba", dpi=self.dpi)
        image = Image.frombytes("RGBA", self.frame_size, pixels.getvalue()).convert("RGB")
        self.frames.append(
            image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        )
        self.captions.append(self.fig.get_supxlabel())

    def finish(self) -> None:
        pass


def _write_gif(recorder: _Recorder, file: IO[bytes]) -> None:
    first, *rest = recorder.frames
    pause = int(1000 * SECONDS_A_STEP)
    durations = [pause] * len(rest) + [4 * pause]  # time to read the answer
    first.save(file, "gif", save_all=True, append_images=rest, duration=durations, loop=0)


def _write_page(recorder: _Recorder, file: IO[bytes]) -> None:
    """Fill in our own player: Matplotlib's fetches its buttons from the network."""
    images: list[str] = []
    for frame, caption in zip(recorder.frames, recorder.captions, strict=True):
        png = BytesIO()
        frame.save(png, "png")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        images.append(f'<img alt="{escape(caption)}" src="{source}"{" hidden" if images else ""}>')
    page = Template(files(__package__).joinpath("player.html").read_text("utf-8")).substitute(
        title=escape(recorder.fig.get_suptitle()),
        frames="\n".join(images),
        pause=int(1000 * SECONDS_A_STEP),
    )
    file.write(page.encode())
