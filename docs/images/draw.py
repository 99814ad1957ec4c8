"""Redraws the pictures in this folder by running the code on the pages that show them.

Run it as ``python docs/images/draw.py``.
"""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

IMAGES = Path(__file__).resolve().parent
PAGES = ("tutorial.md", "pictures.md")


def redraw(page: Path) -> None:
    """Run a page's Python blocks in an empty folder, and collect the pictures it links to."""
    text = page.read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL)), {})
        for name in set(re.findall(r"\(images/([\w.-]+)\)", text)):
            if name.endswith(".png"):
                shrink(Path(name), IMAGES / name)
            else:
                shutil.copyfile(name, IMAGES / name)


def shrink(source: Path, target: Path) -> None:
    """Store a picture in 256 colours, at about a third of the size."""
    with Image.open(source) as image:
        colours = image.convert("RGB").quantize(
            method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
        )
    colours.save(target, optimize=True)


if __name__ == "__main__":
    for page_name in PAGES:
        redraw(IMAGES.parent / page_name)
