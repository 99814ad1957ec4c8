"""Output keeps cells as they were typed, and text stays text."""

import csv
import gzip
import io
import zipfile

import fastexcel
import polars as pl
import pytest

from nearkin.tables.options import Layout
from nearkin.tables.write import write_table

TYPED = pl.DataFrame({"zip": ["02134", "90210"], "land": ["NA", None], "x": ["1.50", "2"]})
FORMULAS = ["=1+1", " =A1", "\t=A1", "+A1", "-2+3+cmd|' /C calc'!A0", "@SUM(A1)", "-A1", "+1+1"]
HARMLESS = ["-1.5", "+3", "-1e-5", "-1,5", "-$5", "-7%", "+1 (555) 010-9999", "+", "-", "+/-", "A+"]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_batches_share_one_header(capsys):
    assert write_table([TYPED[:1], TYPED[:0], TYPED[1:]], None) == 2
    assert capsys.readouterr().out == "zip,land,x\n02134,NA,1.50\n90210,,2\n"


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_only_formulas_change(capsys, dtype):
    frame = pl.DataFrame({"=name": pl.Series([*FORMULAS, *HARMLESS], dtype=dtype)})
    write_table(frame, None)
    written = [cell for (cell,) in rows_of(capsys.readouterr().out)]
    assert written == ["'=name", *(f"'{cell}" for cell in FORMULAS), *HARMLESS]
    assert frame.item(0, 0) == FORMULAS[0]


def test_a_terminal_gets_no_control_characters(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    write_table(pl.DataFrame({"\x07": ["\x1b[2J"]}), None)
    assert capsys.readouterr().out == "\\x07\n\\x1b[2J\n"


def test_text_follows_the_input_and_the_suffix(tmp_path):
    frame = pl.DataFrame({"é": ["1,5"], "distance": [0.25]})
    european = Layout("text", separator=";", decimal=",", encoding="cp1252")
    write_table(frame, tmp_path / "a.csv", like=european)
    assert (tmp_path / "a.csv").read_bytes() == "é;distance\n1,5;0,25\n".encode("utf-8-sig")
    write_table(frame, tmp_path / "a.tsv.gz")
    assert (
        gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()) == "é\tdistance\n1,5\t0.25\n".encode()
    )
    with pytest.raises(ValueError, match=r"use \.csv"):
        write_table(frame, tmp_path / "a.json")


def test_parquet_stores_numbers_as_numbers_but_not_codes(tmp_path):
    write_table([TYPED[1:], TYPED[:1]], tmp_path / "a.parquet", like=Layout("text"))
    written = pl.read_parquet(tmp_path / "a.parquet")
    assert written.rows() == [("90210", None, 2.0), ("02134", "NA", 1.5)]


def test_a_workbook_holds_no_formula_or_markup(tmp_path):
    cells = ["=1+1", "{=A1}", "<r><t>x</t></r>", "007", "http://example.com"]
    frame = pl.DataFrame({"text": cells, "x": ["1.5"] * 5})
    assert write_table([frame[:2], frame[2:]], tmp_path / "a.xlsx", like=Layout("text")) == 5
    written = fastexcel.read_excel(tmp_path / "a.xlsx").load_sheet(0).to_polars()
    assert written.rows() == [(cell, 1.5) for cell in cells]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_a_failure_half_way_leaves_the_old_file(tmp_path, name):
    def batches():
        yield TYPED
        raise ValueError("a bad row")

    (path := tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="a bad row"):
        write_table(batches(), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
