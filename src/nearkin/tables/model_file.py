"""A trained table model as a saved file. ``docs/table-models.md`` lists what it holds."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin import storage
from nearkin.tables.cells.kinds import KINDS
from nearkin.tables.encode import Encoder
from nearkin.tables.features import Feature
from nearkin.tables.labelled import Schema
from nearkin.tables.learner import Learner
from nearkin.tables.settings import Recipe, Settings
from nearkin.tables.target import Target
from nearkin.tables.training import Training
from nearkin.tables.tune import Curve

_KIND = "table model"


def save_model(training: Training, path: storage.StrPath) -> None:
    """Write the training rows and what was learned from them, but no search structure."""
    learner = training.learner
    encoder, target = learner.encoder, learner.target
    description = {
        "settings": asdict(learner.settings),
        "recipe": asdict(learner.recipe),
        "schema": asdict(training.schema),
        "features": [vars(feature) for feature in training.features],
        "classes": None if target.classes is None else target.classes.to_list(),
        "left_out": training.left_out,
        "curve": training.curve and asdict(training.curve),
        "notes": training.notes,
    }
    arrays = {
        "values": encoder.training,
        "centres": encoder.centres,
        "factors": encoder.factors,
        "target": target.values,
        "rows": training.rows,
    }
    storage.save(path, _KIND, description, arrays)


def load_model(path: storage.StrPath) -> Training:
    """Read a file written by :func:`save_model`, and rebuild its index."""
    saved, arrays = storage.load(path, _KIND)
    with storage.validating(path):
        settings, recipe = Settings(**saved["settings"]), Recipe(**saved["recipe"])
        schema = Schema(**saved["schema"])
        features = [Feature(**feature) for feature in saved["features"]]
        classes = None if saved["classes"] is None else _labels(saved["classes"])
        target = Target(schema.target, arrays["target"], classes)
        values, centres, factors = arrays["values"], arrays["centres"], arrays["factors"]
        encoder = Encoder(features, values, centres, factors, recipe.power)
        training = Training(
            Learner(encoder, target, recipe, settings),
            schema,
            arrays["rows"],
            dict(saved["left_out"]),
            saved["curve"] and Curve(**saved["curve"]),
            list(saved["notes"]),
        )
        if not _is_consistent(training):
            raise ValueError("its parts do not fit together")
        _ = training.learner.voter  # Building it checks the points and the class numbers.
    return training


def _is_consistent(training: Training) -> bool:
    learner, schema = training.learner, training.schema
    encoder, target, recipe = learner.encoder, learner.target, learner.recipe
    Settings(**asdict(recipe))
    rows, width = encoder.training.shape
    names = {*training.columns, target.name}
    columns = zip(training.features, encoder.training.T, strict=True)
    return (
        encoder.centres.shape == encoder.factors.shape == (width,)
        and encoder.centres.dtype == encoder.factors.dtype == np.float64
        and encoder.training.dtype in (np.uint8, np.float64)
        and target.values.shape == training.rows.shape == (rows,)
        and target.values.dtype == (np.float64 if target.classes is None else np.int64)
        and None not in (recipe.weights, recipe.scale, recipe.metric)
        and recipe.k <= rows
        and len(names) == width + 1
        and names <= set(schema.columns)
        and all(isinstance(word, str) for word in [*schema.columns, *schema.missing])
        and all(
            _suits(feature, numbers, schema.kinds[feature.name]) for feature, numbers in columns
        )
    )


def _suits(feature: Feature, numbers: NDArray[Any], column_kind: str) -> bool:
    if column_kind not in KINDS:
        return False
    if feature.kind != "category":
        return feature.kind in ("number", "date") and column_kind.endswith(feature.kind)
    levels = _labels(feature.levels)
    return (
        levels.dtype == (pl.Float64 if column_kind == "number" else pl.String)
        and levels.is_unique().all()
        and bool(np.isin(numbers, np.arange(len(levels))).all())
    )


def _labels(items: Sequence[object]) -> pl.Series:
    types = {type(item) for item in items if item is not None}
    if not isinstance(items, list) or len(types) != 1 or not types <= {str, int, float, bool}:
        raise ValueError("its labels are not all of one kind")
    return pl.Series(items)
