"""TableModel from end to end: choices, scores, predictions, explanations and saved files."""

import copy
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from nearkin import TableModel, storage
from nearkin.tables import tune

IRIS = Path(__file__).parents[2] / "examples" / "iris.csv"
VERSION_1 = Path(__file__).parent / "saved" / "plants-version-1.nearkin"
PLAIN = {"weights": "uniform", "scale": "none", "metric": "euclidean"}


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    height, income = rng.normal(1.7, 0.1, rows), rng.normal(5e4, 2e4, rows)
    town = rng.choice(["Oslo", "Lima", "Pune"], rows)
    score = (height - 1.7) * 10 + (town == "Lima") + rng.normal(0, 0.3, rows)
    frame = pd.DataFrame({"height": height, "income": income, "town": town, "score": score})
    return frame.assign(team=np.where(score > 0.5, "red", "blue"))


@pytest.mark.parametrize(
    ("target", "other", "peer"),
    [("team", "score", KNeighborsClassifier), ("score", "team", KNeighborsRegressor)],
)
def test_given_settings_predict_as_the_equivalent_pipeline_does(target, other, peer):
    train, new = people(201), people(60, seed=1).set_axis(range(100, 160))
    new.loc[new.index[::5], "height"] = np.nan
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encode = make_column_transformer((numbers, ["height", "income"]), (OneHotEncoder(), ["town"]))
    pipeline = make_pipeline(encode, peer(5, weights="distance")).fit(train, train[target])

    model = TableModel(k=5, weights="distance", scale="standard", ties="first", ignore=other)
    ours = model.fit(train, target).predict(new[["town", "income", "height"]])
    assert ours.index.equals(new.index)
    if target == "team":
        assert ours["prediction"].tolist() == pipeline.predict(new).tolist()
        np.testing.assert_allclose(
            ours["confidence"], pipeline.predict_proba(new).max(1), atol=1e-5
        )
    else:
        np.testing.assert_allclose(ours["prediction"], pipeline.predict(new), atol=1e-5)


def test_the_curve_is_leave_one_out_and_the_chosen_k_is_its_best():
    table = people(40)[["height", "score", "team"]]
    model = TableModel(**PLAIN, ties="first").fit(table)
    scores = dict(zip(model.curve.ks, model.curve.scores["uniform"], strict=True))
    for k in (1, 4, 9):
        folds = cross_val_score(
            KNeighborsClassifier(k), table.iloc[:, :2].to_numpy(), table["team"], cv=LeaveOneOut()
        )
        assert scores[k] == pytest.approx(folds.mean())
    assert scores[model.recipe.k] == max(scores.values())
    assert model.curve.plateau[0] <= model.recipe.k <= model.curve.plateau[1]


def test_defaults_rescue_a_table_that_fails_unscaled():
    table = people(400).drop(columns="score")
    unscaled, tuned = TableModel(scale="none").evaluate(table), TableModel().evaluate(table)
    assert unscaled.score < unscaled.baseline + 0.1
    assert tuned.score > 0.85


@pytest.mark.parametrize(
    "given", [{"k": 17}, {"weights": "distance"}, {"scale": "none"}, {"metric": "manhattan"}]
)
def test_a_given_option_is_held_fixed(given):
    recipe = TableModel(**given).fit(IRIS).recipe
    assert vars(recipe).items() >= given.items()


def test_noisy_tables_reach_a_large_k():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    assert TableModel(**PLAIN).fit({"x": x, "y": x + rng.normal(0, 6, 1500)}).recipe.k > 30


def test_a_large_table_is_tuned_on_a_sample_and_keeps_every_row(monkeypatch):
    monkeypatch.setattr(tune, "_MOST_ROWS", 200)
    monkeypatch.setattr(tune, "_MOST_QUERIES", 100)
    table = people(600).drop(columns="score")
    model = TableModel().fit(table)
    assert model.curve.rows == 100
    assert model.recipe.scale != "none"
    assert all(model.explain(table, row).rows[0] == row for row in range(0, 600, 50))


def test_held_out_rows_play_no_part_in_the_model():
    table = people(150).drop(columns="team")
    first = TableModel().evaluate(table)
    spoiled = table.copy()
    spoiled.loc[first.outcomes["row"].to_list(), ["height", "town", "score"]] = [99.0, "Nuuk", -5.0]
    second = TableModel().evaluate(spoiled)
    assert second.training.curve == first.training.curve
    assert second.training.features == first.training.features
    assert not set(first.outcomes["row"]) & set(first.training.rows)


def test_measures_match_scikit_learn():
    table = people(200)
    classes = TableModel(k=3, **PLAIN, ignore="score").evaluate(table)
    _, true, predicted = classes.outcomes
    assert classes.score == metrics.accuracy_score(true, predicted)
    balanced = metrics.balanced_accuracy_score(true, predicted)
    assert classes.measures["balanced accuracy"] == pytest.approx(balanced)
    assert (classes.confusion_matrix()[1] == metrics.confusion_matrix(true, predicted)).all()
    precision, recall, _, rows = metrics.precision_recall_fscore_support(true, predicted)
    np.testing.assert_allclose(classes.per_class().drop("class"), np.c_[rows, recall, precision])

    amounts = TableModel(k=3, **PLAIN).evaluate(table, "score")
    _, true, predicted = amounts.outcomes
    peers = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    assert list(amounts.measures.values()) == pytest.approx([f(true, predicted) for f in peers])
    mean = table["score"][amounts.training.rows].mean()
    assert amounts.baseline == pytest.approx(metrics.r2_score(true, np.full(len(true), mean)))
    assert any("no better than its baseline" in note for note in amounts.notes)


def test_iris_scores_well_over_ten_seeds():
    results = [TableModel(seed=seed).evaluate(IRIS) for seed in range(10)]
    assert np.mean([result.score for result in results]) >= 0.93
    assert all(result.per_class()["rows"].to_list() == [15] * 3 for result in results)
    assert not any(result.notes for result in results)


def test_the_order_of_rows_changes_no_prediction():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.integers(0, 5, (300, 3)) * [1, 7, 30]).with_columns(
        y=rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    )
    first, second = (
        TableModel(k=4, scale="standard").fit(rows).predict(table)
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=1))
    )
    assert first["prediction"].equals(second["prediction"])


def test_balanced_finds_the_rare_class():
    rng = np.random.default_rng(0)
    rare = rng.random(1000) < 0.06
    table = {"x": rng.normal(size=1000) + 1.5 * rare, "rare": rare}
    plain, balanced = (TableModel(balanced=flag).evaluate(table) for flag in (False, True))
    assert balanced.per_class()["recall"][1] > plain.per_class()["recall"][1] + 0.3


def test_awkward_targets_are_noted_and_survived():
    table = people(60).drop(columns="score")
    table["team"] = [None, None, "pair", "pair", "lone", *table["team"][5:]]
    result = TableModel().evaluate(table, test=table.assign(team="green"))
    assert result.train_rows == 58
    assert result.score == 0
    for words in ("Skipped 2 rows", "classes 'lone', 'pair'", "class 'green', never seen"):
        assert any(words in note for note in result.notes)
    assert TableModel().evaluate(table).test_rows == 17


def test_a_column_that_gives_the_label_away_is_pointed_out():
    assert TableModel().fit(people(200)).notes[0].startswith("The column 'score' gives 'team' away")


def test_arrays_are_matched_by_position_with_or_without_the_target():
    array = np.array([[0, 1.5, 10], [0, 1.6, 11], [1, 7.5, 20], [1, 7.6, 21]])
    model = TableModel(k=1).fit(array, "first")
    for new in (array, array[:, 1:]):
        assert model.predict(new)["prediction"].to_list() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="matched by position"):
        model.predict(array[:, 2:])


def test_names_that_polars_takes_for_patterns_are_ordinary_columns():
    table = pl.DataFrame({"*": [0.5, 9.5], "^x.*$": ["a", "b"], "^.*$": ["low", "high"]})
    model = TableModel(k=1).fit(table)
    assert model.predict(table)["prediction"].to_list() == ["low", "high"]
    assert model.explain(table, 1).neighbours.rows() == [("high", 9.5, "b")]


def test_a_column_of_lists_is_left_out():
    model = TableModel().fit(pl.DataFrame({"x": [0.5, 9.5], "tags": [[1], [2]], "y": [0.5, 1.5]}))
    assert model.features == {"x": "number"}
    assert "'tags'" in model.notes[0]


def test_explain_gives_original_units_votes_and_shares():
    day = date(2024, 3, 1)
    table = pl.DataFrame(
        {
            "x": [50.0, 3.0, None, 0.0],
            "c": ["a", "a", "b", "b"],
            "day": [day, day + timedelta(4), day + timedelta(90), day + timedelta(8)],
            "y": [None, "near", "far", "next"],
        }
    )
    model = TableModel(k=2, weights="distance", scale="none", metric="manhattan").fit(table)
    why = model.explain(pl.DataFrame({"x": [0], "c": ["a"], "day": [day]}))
    assert why.rows.tolist() == [1, 3]
    assert why.distances.tolist() == [3 + 4, 2 + 8]
    assert why.neighbours.rows() == table[[1, 3]].select("y", "x", "c", "day").rows()
    assert why.votes == pytest.approx([10 / 17, 7 / 17])
    assert (why.prediction, why.confidence) == ("near", pytest.approx(10 / 17))
    x, c = (3 / 7 + 0) / 2, (0 + 2 / 10) / 2
    assert why.shares == pytest.approx({"x": x, "c": c, "day": 1 - x - c})


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({}, {"x": [1, 2, 3], "y": [0, 0, 0]}, "is 0 in every row.*--target"),
        ({}, {"x": range(30), "y": [f"n{n}" for n in range(30)]}, "too many to be classes"),
        ({}, {"x": [1, 2], "y": [None, None]}, "no row with a value"),
        ({}, {"x": [1, 1], "y": ["a", "b"]}, "no column is left"),
        ({}, {"y": ["a", "b"]}, "no column to learn from"),
        ({}, {"x": [1, np.inf], "y": ["a", "b"]}, "row 2, column 'x': infinity"),
        ({"k": 3}, {"x": [1, 2], "y": ["a", "b"]}, "only 2 training rows"),
        ({"k": 0}, {}, "k must be"),
        ({"scale": "unit"}, {}, "scale must be one of"),
        ({"p": 0.5}, {}, "p must be"),
        ({"p": 3, "metric": "cosine"}, {}, "belongs to the minkowski"),
        ({"task": "regression"}, {"x": [1, 2], "y": ["a", "b"]}, "regression needs numbers"),
        ({"balanced": True}, {"x": [1, 2], "y": [0.5, 0.7]}, "is regression"),
        ({"features": ["y"]}, {"x": [1, 2], "y": ["a", "b"]}, "cannot also be a feature"),
        ({"ignore": ["z"]}, {"x": [1, 2], "y": ["a", "b"]}, "no column 'z'"),
        ({"metric": "haversine"}, {"x": [1, 2], "y": ["a", "b"]}, "latitude then longitude"),
    ],
)
def test_mistakes_name_their_cause(options, table, message):
    with pytest.raises(ValueError, match=message):
        TableModel(**options).fit(table)


def test_prediction_needs_a_fit_and_every_feature():
    with pytest.raises(ValueError, match="not been fitted"):
        TableModel().predict(people(3))
    model = TableModel(k=1).fit(people(20))
    with pytest.raises(ValueError, match="lacks column 'town'"):
        model.predict(people(3).drop(columns="town"))
    assert model.predict(people(3)[:0]).shape == (0, 2)


@pytest.mark.parametrize("target", ["team", "score"])
def test_a_loaded_model_is_the_saved_one(tmp_path, target):
    table, new = people(120), people(40, seed=1)
    table.loc[::7, ["height", "town"]] = None
    saved = TableModel().fit(table, target)
    saved.save(tmp_path / "model")
    loaded = TableModel.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(new), saved.predict(new), check_exact=True)
    for name in ("recipe", "curve", "features", "left_out", "notes", "settings"):
        assert getattr(loaded, name) == getattr(saved, name)


PLANTS = pl.DataFrame(
    {"height": [9.0, 350.0], "leaf": ["round", "needle"], "sown": [date(2024, 3, 2)] * 2}
)


def test_a_version_1_file_still_loads():
    model = TableModel.load(VERSION_1)
    assert model.features == {"height": "number", "leaf": "category", "sown": "date"}
    assert model.predict(PLANTS).rows() == [("herb", 1.0), ("tree", pytest.approx(2 / 3))]


def slots(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from slots(value)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_file_with_wrong_contents_gives_an_answer_or_a_clear_error(tmp_path_factory, data):
    description, arrays = copy.deepcopy(storage.load(VERSION_1, "table model"))
    if data.draw(st.booleans()):
        holder, key = data.draw(st.sampled_from(list(slots(description))))
        wrong = [None, -1, 0, 10**30, 2.5, "", "number", "text", [], [1, "a"], {}, True]
        holder[key] = data.draw(st.sampled_from(wrong))
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        array = arrays[name]
        wrong = [array[:0], array[1:], array[None], array + 99, -array, array * np.nan, array > 0]
        arrays[name] = data.draw(st.sampled_from(wrong))
    path = tmp_path_factory.getbasetemp() / "altered.nearkin"
    storage.save(path, "table model", description, arrays)
    try:
        model = TableModel.load(path)
        assert len(model.predict(PLANTS)) == 2
        assert len(model.explain(PLANTS).rows) > 0
    except ValueError as error:
        assert any(words in str(error) for words in ("is damaged", "the table")), error
