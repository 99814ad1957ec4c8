"""Encoded training rows, ready to vote."""

import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.learn import Classifier, Pool, Regressor
from nearkin.tables.encode import Encoder
from nearkin.tables.settings import Progress, Recipe, Settings
from nearkin.tables.target import Target

_NUMBERS_IN_A_BATCH = 2**21


class Learner:
    """Joins an encoder to the search and the vote, as a recipe says."""

    def __init__(
        self, encoder: Encoder, target: Target, recipe: Recipe, settings: Settings
    ) -> None:
        self.encoder, self.target, self.recipe, self.settings = encoder, target, recipe, settings

    @cached_property
    def voter(self) -> Classifier | Regressor:
        """The index and its rule for voting, built on first use."""
        points = self.encoder.points(self.encoder.training)
        pool = Pool(points, self.settings.ties, metric=self.recipe.metric, p=self.recipe.p)
        if self.target.classes is None:
            return Regressor(pool, self.target.values)
        class_weight = "balanced" if self.settings.balanced else None
        return Classifier(pool, self.target.values, len(self.target.classes), class_weight)

    def using(self, recipe: Recipe) -> Self:
        """Return a learner with another K or weighting, which shares this one's index."""
        other = copy.copy(self)
        other.recipe = recipe
        return other

    def predict(
        self, values: NDArray[Any], progress: Progress
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Return each row's class number and its share of the vote, or its mean and spread."""
        voter, k, weights = self.voter, self.recipe.k, self.recipe.weights
        classes = 0 if self.target.classes is None else len(self.target.classes)
        size = max(16, _NUMBERS_IN_A_BATCH // max(len(self.encoder.owners), classes, k, 32))
        answers, certainty = np.empty(len(values), self.target.values.dtype), np.empty(len(values))
        for start in range(0, len(values), size):
            progress("Predicting", start, len(values))
            rows = slice(start, start + size)
            points = self.encoder.points(values[rows])
            if isinstance(voter, Regressor):
                answers[rows], certainty[rows] = voter.average(points, k, weights)
            else:
                answers[rows], probabilities = voter.vote(points, k, weights)
                certainty[rows] = probabilities[np.arange(len(points)), answers[rows]]
        return answers, certainty
