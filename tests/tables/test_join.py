"""Joins, against a plain double loop."""

import io
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import join
from nearkin.tables import bundles, matching
from nearkin.tables.formats import stream

COORDINATE = st.sampled_from([0, 1, 2, 3, None])
LABEL = st.sampled_from(["a", "b", "c", None])
ROWS = st.lists(st.tuples(COORDINATE, COORDINATE, LABEL, LABEL), max_size=12)
SCHEMA = {"x": pl.Int64, "y": pl.Int64, "group": pl.String, "land": pl.String}


def numbered(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row").with_row_index("id")


def double_loop(left, right, k, within, same, different):
    needed = [0, 1, *[2] * same, *[3] * different]
    for i, a in enumerate(left):
        found = sorted(
            (math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2), j)
            for j, b in enumerate(right)
            if all(a[at] is not None and b[at] is not None for at in needed)
            and (not same or a[2] == b[2])
            and (not different or a[3] != b[3])
        )
        near = [(i, j, gap) for gap, j in found if within is None or gap <= within]
        yield from near[:k] or [(i, None, None)]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    ROWS,
    ROWS,
    st.sampled_from([1, 2, 10**9]),
    st.sampled_from([None, 0, 2]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 3, 32]),
)
def test_matches_a_double_loop(left, right, k, within, same, different, in_small_steps, small):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundles, "SMALL_GROUP", small)
        patch.setattr(matching, "SMALL_GROUP", small)
        if in_small_steps:
            patch.setattr(matching, "_CELLS_PER_STEP", 40)
            patch.setattr(matching, "_QUERIES_PER_BUNDLE", 2)
            patch.setattr(bundles, "_MANY_GROUPS", 0)
        joined = join(
            numbered(left),
            numbered(right),
            on=["x", "y"],
            k=k,
            within=within,
            same="group" if same else (),
            different="land" if different else None,
        )
    expected = list(double_loop(left, right, k, within, same, different))
    assert joined.select("id", "id_right", "distance").rows() == expected


def test_hundreds_of_groups_of_every_size_match_a_double_loop():
    rng = np.random.default_rng(0)

    def rows(count):
        groups = (300 * rng.random(count) ** 3).astype(int).astype(str)
        columns = [*rng.integers(0, 6, (2, count)), groups, rng.choice(["a", "b"], count)]
        return list(zip(*(column.tolist() for column in columns), strict=True))

    left, right = rows(300), rows(900)
    options = {"on": "x,y", "k": 3, "within": 4, "same": "group", "different": "land"}
    joined = join(numbered(left), numbered(right), **options)
    expected = list(double_loop(left, right, 3, 4, True, True))
    assert joined.select("id", "id_right", "distance").rows() == expected


def test_a_label_is_the_same_in_a_frame_and_in_a_file():
    left = pd.DataFrame({"x": [0], "open": [True], "day": pd.to_datetime(["2024-05-01"])})
    right = io.BytesIO(b"x,open,day\n1,FALSE,2024-05-01\n2,TRUE,2024-05-01\n")
    assert join(left, right, on=1, same=["open", "day"])["distance"].tolist() == [2]


@pytest.mark.parametrize("chunk", [8, stream.CHUNK_BYTES])
def test_labels_in_files_are_compared_as_typed(chunk, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk)
    left, right = b"x,version\n1,1.10\n2,1.1\n3,1.2\n", b"x,version\n1,1.1\n2,1.10\n"
    joined = join(io.BytesIO(left), io.BytesIO(right), on="x", same="version")
    assert joined.select("x", "x_right").rows() == [(1, 2), (2, 1), (3, None)]


def test_an_accent_matches_however_it_is_stored():
    left, right = ({"x": [0], word: [word]} for word in ("caf\xe9", "cafe\u0301"))
    assert join(left, right, on="x", same="caf\xe9")["distance"].to_list() == [0]


def test_a_mended_coordinate_is_reported():
    left = pl.DataFrame({"x": ["1", "2:", "3"]})
    with pytest.warns(UserWarning, match="row 2, column 'x': '2:' is read as 2"):
        join(left, pl.DataFrame({"x": [0]}), on="x")


def test_places_are_measured_in_kilometres_across_the_date_line():
    left = pl.DataFrame({"lat": [0.0], "lon": [179.5]})
    right = pl.DataFrame({"y": [0.0, 0.0], "x": [177.0, -179.5]})
    joined = join(left, right, lat="lat=y", lon="lon=x")
    assert joined.row(0) == (0, 179.5, 0, -179.5, pytest.approx(111.195, abs=0.001))


def test_pandas_keeps_its_index_and_types():
    left = pd.DataFrame({"x": [0, 50], 7: pd.Categorical(["a", "b"])}, index=["p", "q"])
    right = pd.DataFrame({"x": [2, 1], "id": [2**60 + 1, 5], "thing": [print, len]}, index=[3, 3])
    joined = join(left, right, on="x", k=2, within=5)
    assert joined.columns.tolist() == ["x", 7, "x_right", "id", "thing", "distance"]
    assert joined.index.tolist() == ["p", "p", "q"]
    assert joined[7].dtype == "category"
    assert joined["id"].tolist() == [5, 2**60 + 1, pd.NA]
    np.testing.assert_equal(joined["distance"].to_numpy(), [1, 2, np.nan])
    assert right["id"].dtype == np.int64


def test_labels_agree_however_they_are_stored():
    left = pd.DataFrame({"x": [0, 0], "zone": [1.0, np.nan], "land": ["NA", "NA"]})
    right = io.BytesIO(b"x,zone,land\n1,2,NA\n2,1,ZA\n3,1,NA\n")
    joined = join(left, right, on="x", same=["zone", "land"])
    np.testing.assert_equal(joined["distance"].to_numpy(), [3, np.nan])


def test_na_among_words_is_not_a_label():
    table = pl.DataFrame({"x": [0, 1], "kind": ["NA", "shop"]})
    assert join(table, table, on="x", same="kind")["distance"].to_list() == [None, 0]


def test_left_names_never_change():
    table = pl.DataFrame({"x": [0], "x_right": [1], "distance": [2]})
    joined = join(table, table, on="x")
    assert joined.columns[:3] == table.columns
    assert joined.columns[3:] == ["x_right_2", "x_right_right", "distance_right", "distance_2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say what to join on"),
        ({"lat": "a"}, "say what to join on"),
        ({"on": "a", "lat": "a", "lon": "b"}, "say what to join on"),
        ({"on": "a", "k": 0}, "k must be"),
        ({"on": "a", "within": math.nan}, "within must be"),
        ({"on": "a", "metric": "taxi"}, "metric must be"),
        ({"on": "a=words"}, "the right table has no column 'words': did you mean 'word'"),
        ({"on": "a,a"}, "given twice"),
        ({"on": "word"}, "row 1, column 'word': 'x' is not a number"),
        ({"on": "big"}, "row 2, column 'big'.*subtract an origin"),
        ({"on": "far"}, "row 2, column 'far': inf is not a finite"),
        ({"lat": "b", "lon": "a"}, "row 2, column 'b': 120 is not a latitude"),
        ({"lat": "a,b", "lon": "far"}, "one column each"),
    ],
)
def test_mistakes(options, message):
    table = pl.DataFrame(
        {"a": [1, 2], "b": [3, 120], "word": ["x", "y"], "big": [0, 2**60], "far": [0.0, math.inf]}
    )
    with pytest.raises(ValueError, match=message):
        join(table, table, **options)


def test_a_result_beyond_memory_is_refused_before_the_search():
    table = pl.DataFrame({"x": np.arange(1_000_000)})
    with pytest.raises(MemoryError, match="1,000,000,000,000 rows"):
        join(table, table, on="x", k=10**6)
