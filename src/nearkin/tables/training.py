"""Everything that is learned from a training table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearkin.tables.association import gives_away
from nearkin.tables.features import Feature, choose_features, feature_values
from nearkin.tables.labelled import Labelled, Schema, listed
from nearkin.tables.learner import Learner
from nearkin.tables.settings import Progress, Settings
from nearkin.tables.tune import Curve, tune

_RARE_CLASS = 5
_ROWS_TO_INSPECT = 2000


@dataclass(frozen=True)
class Training:
    """A learner, how to read rows for it, and what a report should say about it."""

    learner: Learner
    schema: Schema
    rows: NDArray[np.intp]
    left_out: Mapping[str, str]
    curve: Curve | None
    notes: Sequence[str]

    @property
    def features(self) -> Sequence[Feature]:
        """The columns in use."""
        return self.learner.encoder.features

    @property
    def columns(self) -> list[str]:
        """The names of the features."""
        return [feature.name for feature in self.features]

    @classmethod
    def learn(cls, data: Labelled, settings: Settings, progress: Progress) -> Self:
        """Choose the features and the recipe, from these rows alone."""
        if (settings.k or 1) > len(data):
            raise ValueError(f"k is {settings.k:,}, but there are only {len(data):,} training rows")
        keep_all = settings.features is not None
        features, left_out = choose_features(data.frame, data.target, keep_all=keep_all)
        if settings.metric == "haversine" and [each.kind for each in features] != ["number"] * 2:
            raise ValueError(
                "haversine needs two features, latitude then longitude: see --features"
            )
        values = feature_values(data.frame, features)
        learner, curve = tune(features, values, data.target, data.records, settings, progress)
        notes = [*data.notes, *_notes_on(learner)]
        return cls(learner, data.schema, data.rows, left_out, curve, notes)


def _notes_on(learner: Learner) -> list[str]:
    features, values, target = learner.encoder.features, learner.encoder.training, learner.target
    notes = []
    if target.classes is not None:
        counts = target.counts()
        if rare := target.classes.filter((counts > 0) & (counts < _RARE_CLASS)).to_list():
            notes.append(
                f"Fewer than {_RARE_CLASS} training rows belong to {listed('class', rare)}: "
                "too few to learn well."
            )
    generator = np.random.default_rng(learner.settings.seed)
    rows = generator.choice(len(values), min(len(values), _ROWS_TO_INSPECT), replace=False)
    ordered = np.array([feature.kind != "category" for feature in features])
    if telling := [
        features[at].name for at in gives_away(values[rows], ordered, target.take(rows))
    ]:
        gives = "gives" if len(telling) == 1 else "each give"
        notes.append(
            f"The {listed('column', telling)} {gives} {target.name!r} away. "
            "Use --ignore for any column that will not be known when predicting."
        )
    return notes
