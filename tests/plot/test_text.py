from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import font_manager

from nearkin import plot
from nearkin.plot import text


def test_labels_stay_text(ax, tmp_path):
    labels = ["$5 to $10", r"$\nonsense{$", "<script>&", "a\x00b --> c"]
    plot.confusion_matrix([[1] * 4] * 4, labels, ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot.save(ax, tmp_path / "labels.svg")
    drawn = {node.text for node in ElementTree.parse(tmp_path / "labels.svg").findall(".//{*}text")}
    assert {*labels[:3], "a b --> c"} <= drawn


def test_long_labels_keep_both_ends():
    assert text.brief("measurement of the left wing") == "measurement… left wing"


@pytest.mark.filterwarnings("error:Glyph")
def test_a_missing_character_comes_from_an_installed_font(ax, tmp_path, monkeypatch):
    # This font has a Japanese letter that the default one lacks, and is on every machine.
    font = Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")
    (tmp_path / "broken.ttf").write_text("not a font")
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [str(tmp_path / "broken.ttf"), str(font)]
    )
    monkeypatch.setattr(text, "_installed_fonts", text._installed_fonts.__wrapped__)
    plot.predicted_against_true([1], [2], name="の", ax=ax)
    assert ax.xaxis.label.get_fontfamily()[-1] == "STIXGeneral"
    plot.save(ax, tmp_path / "japanese.png")
