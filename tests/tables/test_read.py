"""Text files as people save them give the table that was meant, or a message naming the cause."""

import gzip
import io
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from nearkin import read_table
from nearkin.tables.formats import stream
from nearkin.tables.read import open_table

CLEAN = "city,size,rain\nSão Paulo,12,1.5\nGenève,3,0.25\nMálaga,7,\n"
COLUMNS = ["city", "size", "rain"]
ROWS = [("São Paulo", 12, 1.5), ("Genève", 3, 0.25), ("Málaga", 7, None)]


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(data), **options)


def column(*cells, **options):
    lines = [f'{number}\t"{cell}"' for number, cell in enumerate(cells)]
    return read("\n".join(["n\tx", *lines]), **options)["x"].to_list()


SAVED_FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": 'city size  rain\n "São Paulo"  12 1.5 \nGenève\t3 0.25\nMálaga 7 ?\n',
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip("\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": gzip.compress(CLEAN[:15].encode()) + gzip.compress(CLEAN[15:].encode()),
    "title": "Rainfall by city\n" + CLEAN,
    "title with a comma": "Rainfall, by city\nExported 2024\n\n" + CLEAN,
    "padded title": "Rainfall,,\n,,\n" + CLEAN,
    "title as wide as the table": "Rain, by city, in May\n\n" + CLEAN,
    "year as title": "2024\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by hand\n# in 2024\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "blank rows": "\n\n" + CLEAN.replace("\n", '\n\n,,\n  \n"","",""\n'),
    "stray spaces": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",12,", ', "12",'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("chunk", [stream.CHUNK_BYTES, 64])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_table(form, chunk, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk)
    table = read(SAVED_FORMS[form])
    assert (table.columns, table.rows()) == (COLUMNS, ROWS)
    assert table.dtypes == [pl.String, pl.Int64, pl.Float64]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Нижний Новгород", "Казань", "Самара"]),
        ("gbk", ["北京是中国的首都", "上海", "广州市天河区"]),
        ("cp932", ["東京は日本の首都です", "おおさか", "さっぽろ"]),
        ("cp949", ["서울특별시", "부산광역시", "대구"]),
    ],
)
def test_other_scripts(encoding, words):
    text = "name,n\n" + "".join(f"{word},1\n" for word in words)
    assert read(text.encode(encoding))["name"].to_list() == words


@pytest.mark.parametrize("word", ["Köln", "créé", "sí", "25°"])
def test_western_text_with_amounts_in_euros(word):
    text = "Ort;Fläche\n" + "".join(f"{word};{n},50 €\n" for n in range(100))
    table = read(text.encode("cp1252"))
    assert (table.columns, table.row(3)) == (["Ort", "Fläche"], (word, 3.5))


def test_an_accent_far_down_the_file(monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1000)
    text = "name,n\n" + "tea,1\n" * 20_000 + "café,2\n"
    assert read(text.encode("cp1252")).row(-1) == ("café", 2)


@pytest.mark.parametrize(
    ("text", "first", "rows"),
    [
        ("1,2\n3,4\n", "column_1", 2),
        ("0,1,2\n3,4,5\n6,7,8\n", "column_1", 3),
        ("0,1,2\n3,3,1\n1,7,2\n", "column_1", 3),
        ("0,1,2\n0.5,4.1,5.0\n6,7,8\n", "0", 2),
        (",0,1\n0,0.5,4.1\n1,6.1,7.2\n", "column_1", 2),
        ("country,2019,2020\nPeru,5,6\nChad,7,8\n", "country", 2),
        ("?,5,a\n1,6,b\n2,7,a\n", "column_1", 3),
        ("red,big\nred,small\nblue,big\n", "column_1", 3),
        ("colour,size\nred,small\nblue,big\n", "colour", 2),
        ("2024-01-01,a\n2024-01-02,b\n", "column_1", 2),
        ("5.1,3.5\n", "column_1", 1),
        ("a,b\n", "a", 0),
        ("# x y\n1 2\n3 4\n", "x", 2),
        ("#,name\n1,a\n2,b\n", "#", 2),
        ("#ff0000,1\n#00ff00,2\n", "column_1", 2),
        ("Readings\n1,2,3\n4,5,6\n", "column_1", 2),
        ("ann,,\nbob,1,2\ncat,3,4\ndan,5,6\n", "column_1", 4),
        ("city\nNew York\nSan Jose\nRome\n", "city", 3),
        ("x^,b\nx^,1\nx^,2\n", "x^", 2),
        ('"two\nlines",b\n1,2\n', "two lines", 1),
        ("PAR1,b\n1,2\n", "PAR1", 1),
    ],
)
def test_finding_the_header(text, first, rows):
    table = read(text)
    assert (table.columns[0], len(table)) == (first, rows)


def test_names_are_made_distinct_and_are_never_patterns():
    table = read("a,a,,*,^a.*$\n1,2,x,4,y\n")
    assert table.columns == ["a", "a_2", "column_3", "*_2", "^a.*$_2"]
    assert table.rows() == [(1, 2, "x", 4, "y")]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "?", "NA", " ", "n/a", "NaN", "-", "2"], [1, *[None] * 6, 2]),
        (["1.5", "nan", "inf"], [1.5, None, np.inf]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "1 000,25"], [1234.5, 2000, 1000.25]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["\u22121.5", "2.5-", "\uff13.\uff15", "+1e3"], [-1.5, -2.5, 3.5, 1000]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["02134", "90210"], ["02134", "90210"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["NA", "ZA", "", "BW"], ["NA", "ZA", None, "BW"]),
        (["NO", "NO", "NO", "YES", "NA"], ["NO", "NO", "NO", "YES", None]),
        (["NA", "red", "None", "-", "?"], [None, "red", "None", "-", None]),
        (["2024-02-01", "2024/3/4", ""], [date(2024, 2, 1), date(2024, 3, 4), None]),
        (["01/02/2024", "13/02/24"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/2024", "2/13/2024"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01.02.2024", "5 March 2024", "Jan 5, 2024", "05-Jan-24"],
         [date(2024, 2, 1), date(2024, 3, 5), date(2024, 1, 5), date(2024, 1, 5)]),
        (["2024-01-02T03:04:05Z", "2024-01-02 03:04:05+01:00", "2024-01-02 3:04 PM"],
         [datetime(2024, 1, 2, *time) for time in [(3, 4, 5), (2, 4, 5), (15, 4)]]),
        (["1.2.10", "2.0.11"], ["1.2.10", "2.0.11"]),
    ],
)  # fmt: skip
def test_cells(cells, values):
    assert column(*cells) == values


def test_a_column_is_judged_on_all_of_its_rows(monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 50_000)
    table = read("zip,x,late\n" + "90210,1,\n" * 20_000 + "02134,1.5,word\n")
    assert table.row(0) == ("90210", 1.0, None)
    assert table.row(-1) == ("02134", 1.5, "word")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", r"line 4 has 2 cells where the table has 3 \(column 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", r"line 3 has 3 cells .*column 3 is extra"),
        ("a,b\n1,2,5\n3,4,5\n6,7,5\n", "line 2 has 3 cells .*comma inside a number"),
        ("1,2\n3,4,5\n6,7,8\n9,1,2\n", "line 1 has 2 cells"),
        ("5\n3,4,5\n6,7,8\n9,1,2\n", "line 1 has 1 cell"),
        ('a,b\n"x\ny",1\n2\nz,3\n', "line 4 has 1 cell"),
        ("x\n1,5\n2,5\n", "line 2 has 2 cells"),
        ('a,b\n1,"open\n2,x\n', "line 2: a quotation mark"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', "line 2: a quotation mark"),
        ("a,b\n1,2\n\n3,oops\n5,6\n", "line 4, column 'b': 'oops' is not a number"),
        ("oops,2,3\n1,2,3\n4,5,6\n7,8,9\n", "line 1, column 'column_1': 'oops'.*--header"),
        ("a,b\ncm,kg\n1,2\n3,4\n", "line 2, column 'a'.*units"),
        ("a,b\n1,x\n2,y\n" * 3, "line 4, column 'a': 'a' repeats the header"),
        ("a,b\n1,5%\n2,7\n3,8%\n", "line 3, column 'b': '7' is among percentages"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "looks like JSON"),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", "HTML"),
        ("a,b\n1,$2\n3,€4\n5,$6\n", "line 3, column 'b'"),
        ('a,b\n1.234,0.5\n2.345,0.5\n"1,5",0.5\n', "line 4, column 'a'"),
        ("a,b\n1,2024-01-01\n2,2024-02-30\n3,2024-01-03\n", "line 3, column 'b'.* not a date"),
        ("a,b\n1,01/02/2024\n", "line 2, column 'b'.*--dates day-first"),
        ('a,b\nx,"1,234"\n', "line 2, column 'b'.*--decimal"),
        ("a;b\nx;1.234\n", "line 2, column 'b'.*--decimal"),
        ("a,rate,\n1,4,1\n2,6,\n", "column 3 has no name.*decimals of 'rate'"),
        ("a,b\n1,2\0\n" + "3,4\n" * 50, "NUL bytes"),
        ("a,b,\n" + "1,x,\n" * 20_000 + "1,x,y\n", "line 20002"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged gzip"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "save it as plain XLSX"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_word_that_recurs_among_measurements_is_refused():
    cells = [*(n / 7 for n in range(40)), *["unknown"] * 10]
    with pytest.raises(ValueError, match=r"line 42.*'unknown'.*9 more"):
        column(*cells)
    assert column(*cells, missing=["unknown"])[39:41] == [39 / 7, None]


def test_measurements_are_not_taken_for_text_because_a_word_outnumbers_them():
    with pytest.raises(ValueError, match=r"line 3.*'unknown'"):
        column(*("unknown" if n % 4 else n / 7 for n in range(120)))


@pytest.mark.parametrize(
    "text",
    ["a,b\n-,-\n1,x\n2,y\n", "a  b\n== ===\n1  x\n2  y\n", "|a|b|\n|--:|:--|\n|1|x|\n|2|y|\n"],
)
def test_dashes_under_the_header_are_not_a_row(text):
    with pytest.warns(UserWarning, match="Skipped line 2"):
        assert read(text).rows() == [(1, "x"), (2, "y")]


def test_dashes_that_are_labels_are_a_row():
    assert read("a,b\n-,-\n+,-\n-,+\n").rows() == [("-", "-"), ("+", "-"), ("-", "+")]


def test_decimal_commas_between_spaces():
    assert read("a b\n1,5 2,5\n3,5 4,5\n").rows() == [(1.5, 2.5), (3.5, 4.5)]


@pytest.mark.parametrize("other", ["plain", '"a, b"'])
@pytest.mark.parametrize("cell", ['5" disk', 'a "b" c', '"Big" Joe', r'"a \"b\" c"'])
def test_quotes_that_enclose_nothing_are_kept(cell, other):
    table = read(f"n,x,y\n1,{cell},{other}\n2,{cell},z\n")
    assert table.rows() == [(1, cell, other.strip('"')), (2, cell, "z")]


def test_what_is_read_in_spite_of_doubt_is_reported():
    with pytest.warns(UserWarning, match="'x' is read as text.*'5more'.*line 5"):
        assert column(*["2", "3", "4", "5more"] * 5)[:4] == ["2", "3", "4", "5more"]
    with pytest.warns(UserWarning, match=r"line 3, column 'x': '7\.3:' is read as 7\.3"):
        assert column("7.1", "7.3:", "7.2") == [7.1, 7.3, 7.2]
    with pytest.warns(UserWarning, match="'x' is read as text"):  # Too many to be slips.
        assert column("1:", "2:", "3", "4", "5")[0] == "1:"
    with pytest.warns(UserWarning, match="line 4 looks like a total"):
        read("item,n\na,1\nb,2\nTotal,3\n")


def test_options_override_each_guess():
    assert read("a;b,c\n1;2,3\n", separator="comma").rows() == [("1;2", 3)]
    assert read("1,2\n3,4\n", header=True).rows() == [(3, 4)]
    assert read("a,b\nc,d\n", header=False).rows() == [("a", "b"), ("c", "d")]
    assert read("9,9\na,b\n1,2\n", skip=1).rows() == [(1, 2)]
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250").rows() == [("Łódź", 1)]
    assert read("a,rate,\n1,4,1\n", decimal=".").rows() == [(1, 4, 1)]
    assert read('a\tb\n"x\t1\n"y"\t2\n', quotes=False).rows() == [('"x', 1), ('"y"', 2)]
    assert column("1,234", decimal=",") == [1.234]
    assert column("1,234", decimal=".") == [1234]
    assert column("01/02/2024", dates="month-first") == [date(2024, 1, 2)]
    assert column("1", "2", "x", text="x") == ["1", "2", "x"]
    assert read("a,b\n1,-999.0\n-999,3\n", missing="-999").rows() == [(1, None), (None, 3)]


@pytest.mark.parametrize(
    "options",
    [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "zlib"}, {"skip": -1}, {"dates": "dmy"}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CLEAN, **options)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read_table("-").rows() == ROWS


@pytest.mark.parametrize("threshold", [0, 1 << 30], ids=["kernel", "polars"])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (" ", "\r\n")])
def test_wide_tables_of_bytes_stay_small_but_nothing_wraps(monkeypatch, threshold, separator, end):
    monkeypatch.setattr("nearkin.tables.formats.text._WORTH_A_KERNEL", threshold)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 30_000)
    pixels = np.random.default_rng(0).integers(0, 256, (1000, 40))
    pixels[-1, :3] = [256, -1, 1000]
    text = "".join(separator.join(map(str, row)) + end for row in pixels)
    with open_table(io.BytesIO(text.encode())) as file:
        values = file.read().values
    assert values.dtypes == [pl.Int64] * 3 + [pl.UInt8] * 37
    assert np.array_equal(values.to_numpy(), pixels)
    assert set(read(text).dtypes) == {pl.Int64}
    last = read(text + separator.join(["1"] * 38 + ["?", "2.5"])).row(-1)
    assert last[-3:] == (1, None, 2.5)
    with pytest.raises(ValueError, match="line 1001, column 'column_40': '1x'"):
        read(text + separator.join(["1"] * 39 + ["1x"]))


def test_batches_keep_cells_kinds_and_lines(monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 20)
    text = b'code,n,day,note\nZA, 007,13/01/2024,"a\n\nb"\n\nNA,1.50,01/02/2024,5" disk\n'
    with open_table(io.BytesIO(text)) as file:
        first, second = file.batches({"n": "number"}, ["code", "n", "day"])
    assert first.cells.rows() == [("ZA", " 007", "13/01/2024", "a\n\nb")]
    assert second.cells.rows() == [("NA", "1.50", "01/02/2024", '5" disk')]
    assert second.values.rows() == [("NA", 1.5, date(2024, 2, 1))]
    assert second.kinds == {"code": "code", "n": "number", "day": "day-first date"}
    assert second.locate(0) == "the file, line 6"
