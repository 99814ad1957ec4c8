"""Which columns are used, and how they are placed in space."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from nearkin.tables.association import explained_share, gives_away
from nearkin.tables.encode import Encoder
from nearkin.tables.features import choose_features, feature_values
from nearkin.tables.settings import Recipe
from nearkin.tables.target import Target, learn_target

ROWS = 300
KIND = learn_target(pl.Series("kind", np.arange(ROWS) * 2 // ROWS), None)


def encoded(frame, scale, metric="euclidean"):
    target = Target("y", np.arange(len(frame), dtype=float), None)
    features, _ = choose_features(frame, target, keep_all=True)
    values = feature_values(frame, features)
    encoder = Encoder.learn(features, values, target, Recipe(1, "uniform", scale, metric))
    return encoder, encoder.points(values)


def test_useless_columns_are_left_out_and_measurements_kept():
    rng = np.random.default_rng(0)
    serials = rng.integers(1_000_000, 1_400_000, ROWS)
    serials[:25] = serials[25:50]
    frame = pl.DataFrame(
        {
            "sample": serials,
            "counter": np.arange(1, ROWS + 1),
            "customerId": 500 + 7 * np.arange(ROWS),
            "name": [f"P{row % 280}" for row in range(ROWS)],
            "remark": [f"the patient said {row % 60} things to us" for row in range(ROWS)],
            "site": ["north"] * ROWS,
            "blank": pl.Series([None] * ROWS, dtype=pl.String),
            "area": rng.integers(30_000, 90_000, ROWS) + 30_000 * KIND.values,
            "miles": rng.integers(0, 90_000, ROWS),
            "NO": rng.integers(0, 400, ROWS),
            "Unnamed: 0": np.sort(rng.choice(5000, ROWS, replace=False)),
            "paid": rng.normal(size=ROWS),
            "store_id": rng.integers(1, 6, ROWS),
            "ticked": [1, None] * (ROWS // 2),
            "day": [date(2020, 1, 1) + timedelta(row) for row in range(ROWS)],
        }
    )
    features, left_out = choose_features(frame, KIND, keep_all=False)
    assert left_out == {
        "sample": "identifier",
        "counter": "row number",
        "Unnamed: 0": "row number",
        "customerId": "identifier",
        "name": "identifier",
        "remark": "free text",
        "site": "constant",
        "blank": "empty",
    }
    assert {feature.name: feature.kind for feature in features} == {
        **dict.fromkeys(["area", "miles", "NO", "paid"], "number"),
        **dict.fromkeys(["store_id", "ticked"], "category"),
        "day": "date",
    }


def test_a_counter_is_kept_when_it_is_all_there_is():
    features, left_out = choose_features(pl.DataFrame({"x": range(ROWS)}), KIND, keep_all=False)
    assert ([feature.name for feature in features], left_out) == (["x"], {})


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([2, 4] * 20, "classification"),
        ([0.0, 1.0, 2.0] * 20, "classification"),
        (list(range(26)) * 20, "classification"),
        (list(range(18, 60)) * 20, "regression"),
        ([n for n in range(1, 21) for _ in range(25 - n)], "regression"),
        ([0.5, 1.5, 2.5] * 20, "regression"),
        ([10, 25, 31, 47], "regression"),
        ([True, False], "classification"),
    ],
)
def test_the_task_is_guessed_from_the_values(values, task):
    assert learn_target(pl.Series("y", values), None).task == task


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_scaling_matches_scikit_learn(scale, scaler):
    numbers = np.random.default_rng(1).normal([0, 5e6, -3], [1e-4, 1e3, 1], (50, 3))
    _, points = encoded(pl.DataFrame(numbers), scale)
    np.testing.assert_allclose(points, scaler().fit_transform(numbers), atol=1e-6)


@pytest.mark.parametrize("size", [1e-200, 1e300])
def test_extreme_magnitudes_scale_like_ordinary_ones(size):
    _, points = encoded(pl.DataFrame({"x": [-size, 0, size]}), "standard")
    np.testing.assert_allclose(points[:, 0], [-(1.5**0.5), 0, 1.5**0.5], atol=1e-6)


def test_equal_gaps_between_whole_numbers_stay_exactly_equal():
    _, points = encoded(pl.DataFrame({"x": [*range(1000, 1070, 7), 5003]}), "standard")
    assert len(set(np.diff(points[:10, 0]))) == 1


def test_gaps_take_the_training_median_and_new_levels_are_equally_far_from_all():
    encoder, points = encoded(
        pl.DataFrame({"c": ["a", "b", "a", None], "x": [1, 2, 90, None]}), "none"
    )
    assert points.tolist() == [[1, 0, 1, 0], [2, 0, 0, 1], [90, 0, 1, 0], [2, 1, 0, 0]]
    new = pl.DataFrame({"x": [None, 1000.0], "c": ["z", "b"]})
    assert encoder.points(feature_values(new, encoder.features)).tolist() == [
        [2, 0, 0, 0],
        [1000, 0, 0, 1],
    ]


def test_unscaled_bytes_stay_bytes():
    _, points = encoded(pl.DataFrame(np.arange(12, dtype=np.uint8).reshape(4, 3)), "none")
    assert points.dtype == np.uint8


@pytest.mark.parametrize(
    ("metric", "name", "one_hot"),
    [("euclidean", "euclidean", 2**0.5), ("manhattan", "cityblock", 2)],
)
def test_a_wide_category_takes_few_axes_and_keeps_its_levels_apart(metric, name, one_hot):
    _, points = encoded(pl.DataFrame({"town": [f"t{n}" for n in range(1000)]}), "none", metric)
    distances = pdist(points, name)
    assert points.shape == (1000, 32)
    assert distances.min() > 0
    assert distances.mean() == pytest.approx(one_hot, rel=0.02)


def test_explained_share_is_the_adjusted_r_squared_of_group_means():
    rng = np.random.default_rng(2)
    group = rng.integers(0, 4, 80)
    amounts = group + rng.normal(size=80)
    residual = np.linalg.lstsq(np.eye(4)[group], amounts)[1][0]
    expected = 1 - (residual / 76) / amounts.var(ddof=1)
    assert explained_share(group, Target("y", amounts, None), ordered=False) == pytest.approx(
        expected
    )


def test_only_a_column_that_settles_the_target_gives_it_away():
    rng = np.random.default_rng(3)
    amounts = rng.lognormal(size=ROWS)
    classes = learn_target(pl.Series(amounts > 1), None)
    noisy = np.log(amounts) + rng.normal(0, 0.5, ROWS)
    finer_class = classes.values + 2 * rng.integers(0, 9, ROWS)
    columns = np.column_stack([noisy, 3 * amounts, finer_class, rng.integers(0, 3, ROWS)])
    ordered = np.array([True, True, False, False])
    assert gives_away(columns, ordered, classes) == [1, 2]
    assert gives_away(columns, ordered, Target("y", amounts, None)) == [1]
