"""Any input gets an answer or a clear error, and an impossible one is refused early."""

import csv
import gzip
import io
import warnings
import zipfile
from contextlib import suppress
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import read_table
from nearkin.tables.formats import source, stream
from nearkin.tables.read import ReadOptions, open_table

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

PIECES = [*',;\t| "\n\n\r#.-01a', "\r\n", "NA", "é", "1,5", "2024-01-02", "3/4/24", "$", "%", "e9"]
FRAME = pl.DataFrame({"a": [1, 2, 3], "b": [0.5, None, 2.0], "c": ["x", "y", "z"]})


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


FILES = {
    "csv": saved(FRAME.write_csv),
    "gzip": gzip.compress(saved(FRAME.write_csv), mtime=0),
    "parquet": saved(FRAME.write_parquet),
    "npy": saved(lambda file: np.save(file, np.eye(3))),
    "xlsx": saved(FRAME.write_excel),
}


def answers_or_refuses(data):
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        assert read_table(io.BytesIO(data)).width


@seeded
@given(
    st.integers(2, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.text(',;" \n\rab1é', max_size=4), min_size=width, max_size=width),
            min_size=1,
            max_size=8,
        )
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([7, 30, 1 << 20]),
)
def test_cells_and_lines_are_what_the_csv_module_wrote(rows, separator, quoting, chunk):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow("wxyz"[: len(rows[0])])
    expected = []
    for row in rows:
        if "".join(row).strip():
            expected.append((tuple(row), len(text.getvalue().splitlines()) + 1))
        writer.writerow(row)
    options = ReadOptions(separator=separator, header=True, skip=0, decimal=".")
    with (
        mock.patch.object(stream, "CHUNK_BYTES", chunk),
        open_table(io.BytesIO(text.getvalue().encode()), options) as file,
    ):
        table = file.read(columns=[])
    lines = [int(table.locate(row).split()[-1]) for row in range(len(table))]
    assert list(zip(table.cells.fill_null("").rows(), lines, strict=True)) == expected


@seeded
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5), st.sampled_from(".,"))
def test_floats_come_back_to_the_last_bit(numbers, mark):
    text = "n;x\n" + "".join(f"1;{number!r}\n".replace(".", mark) for number in numbers)
    assert read_table(io.BytesIO(text.encode()), decimal=mark)["x"].to_list() == numbers


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode) | st.binary())
def test_any_text(data):
    answers_or_refuses(data)


@pytest.mark.parametrize("form", FILES)
@settings(seeded, max_examples=60)
@given(st.data())
def test_any_damage(form, data):
    damaged = bytearray(FILES[form])
    place = st.integers(0, len(damaged) - 1)
    for at, byte in data.draw(st.lists(st.tuples(place, st.integers(0, 255)), max_size=3)):
        damaged[at] = byte
    answers_or_refuses(bytes(damaged[: data.draw(st.none() | place)]))


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self.start, self.repeated, self.count = start, repeated, 0

    def read(self, size):
        self.count += size
        assert self.count < 100 << 20, "read far past the limit"
        start, self.start = self.start, b""
        return start + self.repeated * (size // len(self.repeated) + 1)


@pytest.mark.parametrize(
    ("start", "repeated", "message"),
    [
        (b"", b"1,", "line of over 16 MB"),
        (b'a,b\n1,"', b"x" * 10_000 + b"\n", "line 2: a quotation mark"),
        (b"", b"1," * 200_000 + b"1\n", "200,001 columns"),
        (b"", b"\0", "NUL bytes"),
        (b"", b"\n", "100,000 blank lines"),
    ],
    ids=["line", "quote", "columns", "zeros", "blanks"],
)
def test_endless_input_is_refused(start, repeated, message):
    with pytest.raises(ValueError, match=message):
        read_table(Endless(start, repeated))


def test_endless_rows_are_refused_before_memory_runs_out(monkeypatch):
    monkeypatch.setattr("nearkin.limits.memory_limit", lambda: 100 << 20)
    with pytest.raises(MemoryError, match="even the start of the file"):
        read_table(Endless(b"a,b\n", b"1," + b"x" * 100 + b"\n"))


def test_files_that_expand_without_end_are_refused(monkeypatch):
    monkeypatch.setattr(source, "FREE_EXPANSION", 1 << 20)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (4 << 20))
    for data in (gzip.compress(b"0,0\n" * (1 << 20)), packed.getvalue()):
        with pytest.raises(ValueError, match="expands to over 500 times"):
            read_table(io.BytesIO(data))


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(tmp_path):
    path = tmp_path / "a.xlsx"
    with zipfile.ZipFile(io.BytesIO(FILES["xlsx"])) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="C4"', b'r="XFD1048576"'))
    with pytest.raises(ValueError, match="row 1,048,576 and column 16,384"):
        read_table(path)


def test_an_array_header_is_not_believed():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
    data = saved(lambda file: np.lib.format.write_array_header_1_0(file, header))
    with pytest.raises(ValueError, match="too short"):
        read_table(io.BytesIO(data))
