from html.parser import HTMLParser

import pytest
from PIL import Image

from nearkin import plot
from nearkin.textbook import KDTree

NAME = '"><i>$x & $y'
FOUND = KDTree([[1], [5]], names=[NAME]).query(4)


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_the_same_picture_gives_the_same_file(kind, start, tmp_path):
    paths = [tmp_path / f"{name}.{kind}" for name in "ab"]
    for path in paths:
        plot.save(plot.overview(FOUND), path)
    assert paths[0].read_bytes().startswith(start)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_gif_has_a_frame_for_each_step(tmp_path):
    plot.save(plot.animation(FOUND), tmp_path / "search.gif")
    with Image.open(tmp_path / "search.gif") as gif:
        assert gif.n_frames == len(FOUND.steps) + 2


def test_the_page_stands_alone_and_keeps_names_as_text(tmp_path):
    plot.save(plot.animation(FOUND), tmp_path / "search.html")
    assert [path.name for path in tmp_path.iterdir()] == ["search.html"]
    page = (tmp_path / "search.html").read_text("utf-8")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    frames = [attributes for tag, attributes in tags if tag == "img"]
    numbered = [f"{n}. {sentence}" for n, sentence in enumerate(FOUND.sentences(), start=1)]
    assert [frame["alt"] for frame in frames[1:-1]] == numbered
    assert NAME in numbered[0] and "<i>" not in page
    assert len({frame["src"] for frame in frames}) == len(frames)
    assert "://" not in page


def test_a_failed_drawing_leaves_the_old_file(ax, tmp_path):
    path = tmp_path / "kept.png"
    path.write_text("old")
    ax.set_title(r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        plot.save(ax, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_still_is_not_saved_as_an_animation(ax, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.png, \.svg or \.pdf"):
        plot.save(ax, tmp_path / "still.gif")
