"""Rows that another program has saved, or that hold something a model should not take on trust."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin import TableModel

PLAIN = {"k": 1, "weights": "uniform", "scale": "none", "metric": "euclidean"}


def fitted(text):
    return TableModel(**PLAIN).fit(io.BytesIO(text.encode()))


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [("True", "False", [True, False]), ("007", "008", [7, 8]), ("red", "blue", ["RED", "Blue"])],
)
def test_a_category_is_recognised_in_another_spelling(first, second, new):
    model = fitted("c,y\n" + f"{first},a\n{second},b\n{second},b\n" * 3)
    assert model.predict(pd.DataFrame({"c": new}))["prediction"].tolist() == ["a", "b"]


def test_so_is_a_class():
    train = io.BytesIO(b"x,y\n" + b"1.5,True\n9.5,False\n" * 3)
    test = pl.DataFrame({"x": [1.0, 9.0], "y": [True, False]})
    assert TableModel(**PLAIN).evaluate(train, test=test).score == 1


def test_so_is_a_column_unless_training_had_both():
    model = fitted("Size,y\n1.5,a\n9.5,b\n")
    assert model.predict(pd.DataFrame({" size": [9]}))["prediction"].tolist() == ["b"]
    with pytest.raises(ValueError, match="lacks column 'T'"):
        fitted("t,T,y\n1.5,2.5,a\n9.5,3.5,b\n").predict(pl.DataFrame({"t": [1]}))


def test_an_accent_matches_however_it_is_stored():
    model = fitted("caf\xe9,y\n" + "th\xe9,a\nlait,b\n" * 3)
    assert model.predict({"cafe\u0301": ["the\u0301"]}).row(0) == ("a", 1)


def test_unseen_categories_and_mended_numbers_are_reported():
    model = fitted("c,x,y\n" + "red,1,a\nblue,2,b\n" * 3)
    new = pl.DataFrame({"c": ["red", "teal", "pink"], "x": [1, 1, 1]})
    with pytest.warns(UserWarning, match="'c' has a value that training never saw in 2 rows.*teal"):
        model.predict(new)
    with pytest.warns(UserWarning, match="in 1 row, such as 'pink'"):
        model.explain(new, 2)
    for method in (model.predict, model.explain):
        with pytest.warns(UserWarning, match="line 2, column 'x': '1:' is read as 1"):
            method(io.BytesIO(b"c,x\nred,1:\n"))


def test_numbers_that_pandas_declares_to_be_categories_are_categories():
    codes = pd.Categorical([10, 20, 90] * 5)
    table = pd.DataFrame({"shop": codes, "grade": codes.as_ordered(), "y": list("abc") * 5})
    model = TableModel(**PLAIN).fit(table)
    assert model.features == {"shop": "category", "grade": "number"}
    assert model.predict(pl.DataFrame({"shop": [20], "grade": [20]})).row(0) == ("b", 1)


def test_test_rows_that_copy_training_rows_are_pointed_out():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"x": rng.random(60), "y": rng.choice(["a", "b"], 60)})
    for copied in (False, True):
        test = noise if copied else noise.with_columns(pl.col("x") + 1)
        notes = TableModel(**PLAIN).evaluate(noise, test=test).notes
        assert any("equal a training row" in note for note in notes) == copied


@pytest.mark.parametrize(("total", "rows"), [(15.5, 3), (4.5, 4)])
def test_a_row_of_totals_is_not_learned_from(total, rows):
    text = f"item,size,price\na,1.5,2\nb,4.5,3.5\nc,9.5,10\nTotal,,{total}\n".encode()
    result = TableModel(**PLAIN).evaluate(io.BytesIO(text), test=io.BytesIO(text))
    assert (result.train_rows, result.test_rows) == (rows, rows)
    assert "line 5" in result.notes[0]


def test_answers_given_beside_the_table_are_refused():
    with pytest.raises(ValueError, match="put the answers in the table"):
        TableModel().fit(np.eye(3), np.arange(3))
