"""XLSX, Parquet, NPY and data frames."""

import io
import subprocess
import sys
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from nearkin import read_table
from nearkin.tables.formats import source
from nearkin.tables.frames import like_input, to_polars
from nearkin.tables.read import open_table


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_with_a_cover_and_a_title(tmp_path):
    rows = [
        ["Survey"],
        [],
        ["code", "zip", "x", "day"],
        ["NA", "02134", 0.1234567890123456, date(2024, 2, 1)],
        [],
        ["ZA", "90210", 1e-12, None],
    ]
    path = workbook(tmp_path / "any.name", cover=[["Read me"], ["first"]], data=rows)
    assert read_table(path).to_dict(as_series=False) == {
        "code": ["NA", "ZA"],
        "zip": ["02134", "90210"],
        "x": [0.1234567890123456, 1e-12],
        "day": [date(2024, 2, 1), None],
    }
    assert (
        read_table(path, sheet=1).rows() == read_table(path, sheet="cover").rows() == [("first",)]
    )
    with pytest.raises(ValueError, match=r"no sheet 'other'.*'cover', 'data'"):
        read_table(path, sheet="other")


def test_a_stray_word_in_a_workbook_gives_its_row(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[[], ["a", "b"], [1, 2], [3, "oops"], [5, 6]])
    with pytest.raises(ValueError, match="row 4, column 'b': 'oops'"):
        read_table(path)


def test_numbers_typed_as_text_beside_true_numbers(tmp_path):
    rows = [["a", "b", "c"], ["1,5", "14.729", 1.234], ["2,25", "2.000", 2.345]]
    path = workbook(tmp_path / "a.xlsx", data=rows)
    assert read_table(path).rows() == [(1.5, 14729, 1.234), (2.25, 2000, 2.345)]


def test_an_empty_workbook(tmp_path):
    with pytest.raises(ValueError, match="is empty"):
        read_table(workbook(tmp_path / "a.xlsx", data=[]))


def test_a_zipped_table_is_not_taken_for_a_workbook(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    with pytest.raises(ValueError, match=r"is a zip archive.*unpack it first"):
        read_table(path)


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(
        {"id": ["1", "2"], "x": [1.5, float("nan")], "ok": [True, None], "tags": [[1], [2, 3]]}
    )
    frame.write_parquet(path := tmp_path / "a[1].parquet")
    expected = [("1", 1.5, True, [1]), ("2", None, None, [2, 3])]
    assert read_table(path).rows() == expected
    assert read_table(io.BytesIO(path.read_bytes())).rows() == expected
    assert read_table(path, missing=["1.5"])["x"].to_list() == [None, None]
    frame.clear().write_parquet(path)
    assert read_table(path).shape == (0, 4)


def test_parquet_whose_batches_stop_early_is_refused(tmp_path, monkeypatch):
    pl.DataFrame({"x": range(9)}).write_parquet(path := tmp_path / "a.parquet")
    monkeypatch.setattr(pl.LazyFrame, "collect_batches", lambda scan, **_: [scan.head(4).collect()])
    with pytest.raises(ValueError, match="only 4 of its 9 rows"):
        read_table(path)


@pytest.mark.parametrize("dtype", ["u1", ">i4", "f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, dtype, order, monkeypatch):
    monkeypatch.setattr(source, "_CELLS_PER_PART", 6)
    array = np.arange(15).reshape(5, 3).astype(dtype, order=order)
    np.save(path := tmp_path / "a.npy", array)
    for file in (path, io.BytesIO(path.read_bytes())):
        assert np.array_equal(read_table(file).to_numpy(), array)


def test_npy_of_other_shapes(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.array([(1, "a")], dtype=[("n", "i4"), ("s", "U1")]))
    assert read_table(path).to_dicts() == [{"n": 1, "s": "a"}]
    np.save(path, np.arange(2))
    assert read_table(path).rows() == [(0,), (1,)]
    np.save(path, np.zeros((2, 2, 2)))
    with pytest.raises(ValueError, match=r"shape \(2, 2, 2\)"):
        read_table(path)
    np.save(path, np.array([{}]))
    with pytest.raises(ValueError, match="pickled"):
        read_table(path)


def test_pandas_types():
    frame = pd.DataFrame(
        {
            0: [1.5, np.nan],
            "int": pd.array([2**60 + 1, None], "Int64"),
            "text": ["a", None],
            "category": pd.Categorical(["x", None]),
            "mixed": [1, "a"],
            "flag": pd.array([True, None], "boolean"),
            "time": pd.to_datetime(["2024-01-01T01:00+01:00", None]),
        }
    )
    assert to_polars(frame).rows() == [
        (1.5, 2**60 + 1, "a", "x", "1", True, datetime(2024, 1, 1)),
        (None, None, None, None, "a", None, None),
    ]
    assert like_input(to_polars(frame), frame.set_axis([7, 9])).index.tolist() == [7, 9]


def test_frames_take_the_kinds_they_are_given():
    frame = pl.DataFrame({"label": [3.0, None], "n": ["1", "?"], "ok": ["TRUE", "false"]})
    with open_table(frame) as file:
        table = file.read({"label": "text", "ok": "boolean"})
    assert table.values.rows() == [("3", 1, True), (None, None, False)]


def test_pandas_needs_no_pyarrow_and_reading_needs_no_numba():
    program = """
import io, sys
sys.modules["pyarrow"] = sys.modules["numba"] = None
import pandas, nearkin
from nearkin.tables.frames import like_input, to_polars
frame = pandas.DataFrame({"a": ["x", None], "b": pandas.Categorical(["y", "z"])})
assert like_input(to_polars(frame), frame)["b"].tolist() == ["y", "z"]
assert nearkin.read_table(io.BytesIO(b"a,b\\n1,2")).rows() == [(1, 2)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
