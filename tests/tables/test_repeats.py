"""A record that a table repeats is never scored against itself."""

import numpy as np
import polars as pl
import pytest

from nearkin import TableModel
from nearkin.tables.labelled import read_training
from nearkin.tables.settings import Settings


def noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(rows, 3)).round(2)).with_columns(y=rng.choice(2, rows))


def records(table, **options):
    return read_training(table, "y", Settings(**options), None).records


def straddling(result, labels):
    labels = np.asarray(labels)
    return set(labels[result.training.rows]) & set(labels[result.outcomes["row"]])


@pytest.mark.parametrize("copies", [2, 15])
@pytest.mark.parametrize("numbered", [False, True])
def test_copies_of_noise_score_as_noise(copies, numbered):
    table = pl.concat([noise(300)] * copies)
    result = TableModel().evaluate(table.with_row_index("id") if numbered else table)
    assert not straddling(result, np.arange(len(table)) % 300)
    assert result.score < 0.65
    assert result.test_rows == pytest.approx(0.3 * len(table), abs=2 * copies)
    assert any(f"In {300 * (copies - 1):,} of" in note for note in result.notes)


@pytest.mark.parametrize("visits", [2, 5, 20])
@pytest.mark.parametrize("kind", [pl.Int64, pl.Categorical])
@pytest.mark.parametrize("options", [{}, {"ignore": "patient_id"}, {"features": [2, 3]}])
def test_a_patient_is_on_one_side(visits, kind, options):
    patients = noise(100).with_row_index("patient_id")
    table = pl.concat([patients] * visits).with_columns(
        pl.format("{}" if kind == pl.Int64 else "P{}", "patient_id").cast(kind),
        pl.col("column_0") + np.random.default_rng(0).normal(0, 0.01, 100 * visits),
    )
    result = TableModel(k=1, **options).evaluate(table)
    assert not straddling(result, table["patient_id"])
    assert "patient_id" not in result.training.columns


def test_copies_and_identifiers_chain_but_gaps_and_placeholders_do_not():
    table = noise(100)[[0, 1, 1, 2, *range(3, 99)]]
    names = ["a", "a", "b", "b", None, None, *["unknown"] * 14, *(f"n{n}" for n in range(80))]
    assert records(table.with_columns(name=pl.Series(names))).tolist() == [0] * 4 + [*range(4, 100)]


def test_rows_that_coincide_by_chance_are_separate_records():
    rng = np.random.default_rng(0)
    a, b, town = rng.integers(0, 5, 2000), rng.integers(0, 8, 2000), rng.integers(0, 60, 2000)
    for table in (
        {"a": a, "b": b, "y": (a + b + rng.integers(0, 3, 2000)) > 6},
        {"a": a, "b": b / 4, "y": a + b > 6},
        {"a": a, "b": b, "y": a * 1.1 + b * b},
        {"a": a % 2, "b": b % 2, "y": (a + b) % 2},
        {"town": [f"t{n}" for n in town], "y": town % 3},
        {"lat": np.sin(town), "lon": np.cos(town), "a": a % 2, "y": town % 3},
        {"zip": town * 7, "y": town % 3},
        {"lat": np.sin(town), "lon": np.cos(town), "y": town % 3},
        {**{str(n): town == n for n in range(60)}, "y": town % 3},
        {"store_id": town, "y": (town + b) % 30 > 15},
    ):
        assert records(pl.DataFrame(table)).tolist() == list(range(2000))


def test_uneven_copies_of_measurements_are_found():
    original = np.repeat(np.arange(200), np.random.default_rng(0).integers(1, 5, 200))
    assert records(noise(200)[original]).tolist() == original.searchsorted(original).tolist()


def test_a_column_of_names_is_an_identifier():
    table = noise(300).with_columns(Patient=pl.format("P{}", pl.int_range(300) % 100))
    assert records(table).tolist() == list(range(100)) * 3


def test_copies_do_not_sway_the_choice_of_k():
    table = noise(300).with_columns(y=pl.col("column_0") + 2 * pl.col("y") > 1)
    once, thrice = (TableModel().fit(pl.concat([table] * copies)) for copies in (1, 3))
    assert thrice.recipe.k == 3 * once.recipe.k > 3
    assert thrice.curve.scores == once.curve.scores
    assert thrice.recipe.k in thrice.curve.ks
    assert TableModel(k=4).fit(pl.concat([table] * 3)).recipe.k == 4


def test_a_class_of_one_record_is_learned_from():
    table = pl.concat([noise(60), *[noise(1, seed=1).with_columns(y=pl.lit(2, pl.Int64))] * 9])
    for seed in range(5):
        assert 2 not in TableModel(k=1, seed=seed).evaluate(table).outcomes["true"]
