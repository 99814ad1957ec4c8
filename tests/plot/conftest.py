from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from nearkin import plot


@pytest.fixture
def ax():
    return plot.panels()[1][0]


@pytest.fixture
def assert_legible(monkeypatch):
    """Draw a figure, and check that no text meets another or, in a fixed layout, the edge."""

    def check(figure):
        boxes = {}
        draw = Text.draw

        def record(text, renderer):
            draw(text, renderer)
            # The boxes of slanted tick labels meet even where their letters do not.
            if text.get_visible() and text.get_text() and text.get_rotation() % 90 == 0:
                boxes[text] = (text.get_bbox_patch() or text).get_window_extent(renderer)

        with monkeypatch.context() as patch:
            patch.setattr(Text, "draw", record)
            FigureCanvasAgg(figure).draw()
        assert boxes
        for (one, a), (other, b) in combinations(boxes.items(), 2):
            assert not a.padded(-0.5).overlaps(b.padded(-0.5)), (one, other)
        if not figure.get_constrained_layout():
            for text, box in boxes.items():
                assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text

    return check
