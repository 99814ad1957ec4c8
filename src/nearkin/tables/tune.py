"""Choosing the scaling, the metric, the weighting and K by leave-one-out cross-validation.

One search scores every K and weighting, so the cost is one search for each scaling and metric
tried. The scalings compete first, and the other metric then challenges the winner. A challenger
must lead clearly, so that one or two lucky rows do not decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from nearkin.tables.encode import Encoder
from nearkin.tables.features import Feature
from nearkin.tables.learner import Learner
from nearkin.tables.settings import Progress, Recipe, Scale, Settings, Weights
from nearkin.tables.target import Target

_KS = (*range(1, 21), 22, 24, 27, 30, 35, 40, 50, 65, 80, 100, 130, 160, 200)
_REACHES = (8, 30, 200)
_NEAR_THE_END = 0.7
_MOST_QUERIES = 10_000
_FEWEST_ROWS = 1000
_MOST_ROWS = 20_000
_CELLS_IN_A_SAMPLE = 1_200_000
_CELLS_IN_A_LARGE_TABLE = 5_000_000
_LEAD_IN_STANDARD_ERRORS = 0.5
_FEWEST_ROWS_FOR_RELEVANCE = 100
_ROWS_A_RECORD_THAT_MATTER = 1.03


@dataclass(frozen=True)
class Curve:
    """The cross-validated score of each K, for each weighting.

    `measure` is "accuracy", "balanced accuracy" or "RMSE". `plateau` is the first and last K of
    the run around the chosen one that scores within a standard error of it. `rows` is the number
    of training rows that were left out in turn.

    Examples
    --------
    >>> from nearkin import TableModel
    >>> curve = TableModel().fit({"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}).curve
    >>> curve.measure, curve.ks, curve.rows
    ('accuracy', [1, 2, 3], 4)
    """

    ks: Sequence[int]
    scores: dict[str, list[float]]
    measure: str
    plateau: Sequence[int]
    rows: int


def tune(
    features: Sequence[Feature],
    values: NDArray[Any],
    target: Target,
    records: NDArray[np.intp],
    settings: Settings,
    progress: Progress,
) -> tuple[Learner, Curve | None]:
    """Make the choices that `settings` leaves open. There is no curve if K was given.

    A row that is left out must not find its own record, or K = 1 would always win. So where many
    repeat, one row of each takes part, and K grows by the number of rows that it stands for.
    """
    _, firsts = np.unique(records, return_index=True)
    each = len(values) / len(firsts)
    if each < _ROWS_A_RECORD_THAT_MATTER or len(firsts) < 2:
        return _tune(features, values, target, settings, progress)
    fewer = replace(settings, k=settings.k and max(1, round(settings.k / each)))
    chosen, curve = _tune(features, values[firsts], target.take(firsts), fewer, progress)
    if curve:
        ks, plateau = ([round(k * each) for k in some] for some in (curve.ks, curve.plateau))
        curve = replace(curve, ks=ks, plateau=plateau)
    recipe = replace(chosen.recipe, k=settings.k or round(chosen.recipe.k * each))
    everything = _Contest(features, values, target, replace(chosen.settings, k=settings.k))
    return everything.learner(recipe), curve


def _tune(
    features: Sequence[Feature],
    values: NDArray[Any],
    target: Target,
    settings: Settings,
    progress: Progress,
) -> tuple[Learner, Curve | None]:
    if settings.ties == "first":  # The rule of scikit-learn, whose other defaults come with it.
        weights, metric = settings.weights or "uniform", settings.metric or "euclidean"
        settings = replace(settings, weights=weights, metric=metric)
    scales = [settings.scale] if settings.scale else _scales_to_try(features, values)
    recipe = Recipe(
        settings.k or 1,
        settings.weights or "uniform",
        scales[0],
        settings.metric or "euclidean",
        settings.p,
    )
    changes: list[dict[str, Any]] = [{"scale": scale} for scale in scales[1:]]
    if not settings.metric:
        changes.append({"metric": "manhattan"})

    everything = _Contest(features, values, target, settings)
    sample = everything.sampled()
    trial = sample.winner(recipe, changes, progress) if changes else None
    recipe = trial.recipe if trial else recipe
    if settings.k and settings.weights:
        return everything.learner(replace(recipe, k=settings.k)), None
    if trial is None or sample is not everything:
        progress("Choosing K", 0, None)
        trial = everything.run(recipe)
    if settings.k:
        return trial.learner.using(replace(trial.recipe, k=settings.k)), None
    for reach in _REACHES:
        if trial.ks[-1] < reach and trial.recipe.k >= _NEAR_THE_END * trial.ks[-1]:
            trial = everything.score(trial.learner, reach)
    return trial.learner.using(trial.recipe), trial.curve()


def _scales_to_try(features: Sequence[Feature], values: NDArray[Any]) -> list[Scale]:
    """Return the scalings that could differ in effect, with the favourite first."""
    if len(features) == 1:
        return ["none"]
    if values.dtype == np.uint8 and values.size > _CELLS_IN_A_LARGE_TABLE:
        # Bytes with one range, such as pixels, are on a common scale already, and scaling this
        # many would make every later search several times slower.
        spans = np.ptp(values, axis=0)
        if np.median(spans) >= 0.9 * spans.max():
            return ["none"]
    numeric = any(feature.kind != "category" for feature in features)
    scales: list[Scale] = ["standard", "minmax", "none"] if numeric else ["none"]
    return [*scales, "relevance"] if len(values) >= _FEWEST_ROWS_FOR_RELEVANCE else scales


class _Trial:
    """The loss on each left-out row, by weighting and K, under one scaling and metric."""

    def __init__(
        self,
        learner: Learner,
        losses: NDArray[np.float64],
        weightings: Sequence[Weights],
        ks: Sequence[int],
        unit: float,
    ) -> None:
        self.learner, self.weightings, self.ks, self._unit = learner, weightings, ks, unit
        self._losses, self._means = losses, losses.mean(axis=0)
        self._weighting, self._step = np.unravel_index(self._means.argmin(), self._means.shape)
        self.best = losses[:, self._weighting, self._step]
        self.recipe = replace(learner.recipe, k=ks[self._step], weights=weightings[self._weighting])

    def beats(self, other: "_Trial") -> bool:
        gains = other.best - self.best
        return bool(gains.mean() > _LEAD_IN_STANDARD_ERRORS * _standard_error(gains))

    def curve(self) -> Curve:
        level = (
            self._means[self._weighting] <= self.best.mean() + _standard_error(self.best) + 1e-12
        )
        first = last = int(self._step)
        while first > 0 and level[first - 1]:
            first -= 1
        while last + 1 < len(level) and level[last + 1]:
            last += 1
        if self.learner.target.classes is None:
            measure, scores = "RMSE", np.sqrt(self._means) * self._unit
        else:
            measure = "balanced accuracy" if self.learner.settings.balanced else "accuracy"
            scores = 1 - self._means
        by_weighting: dict[str, list[float]] = dict(
            zip(self.weightings, scores.tolist(), strict=True)
        )
        plateau = [self.ks[first], self.ks[last]]
        return Curve(self.ks, by_weighting, measure, plateau, len(self.best))


@dataclass(frozen=True)
class _Contest:
    """Training rows on which recipes are scored, always by leaving out the same ones."""

    features: Sequence[Feature]
    values: NDArray[Any]
    target: Target
    settings: Settings

    def sampled(self) -> "_Contest":
        """Return a contest small enough to hold several times."""
        size = max(self._affordable(_MOST_ROWS), 2 * (self.settings.k or 0))
        if size >= len(self.values):
            return self
        rows = self._draw(size)
        return replace(self, values=self.values[rows], target=self.target.take(rows))

    def learner(self, recipe: Recipe) -> Learner:
        encoder = Encoder.learn(self.features, self.values, self.target, recipe)
        return Learner(encoder, self.target, recipe, self.settings)

    def winner(
        self, recipe: Recipe, changes: Sequence[dict[str, Any]], progress: Progress
    ) -> _Trial:
        """Try each change in turn on the best recipe so far."""
        best = self.run(recipe)
        for done, change in enumerate(changes):
            progress("Comparing scalings and metrics", done, len(changes))
            challenger = self.run(replace(best.recipe, **change))
            best = challenger if challenger.beats(best) else best
        return best

    def run(self, recipe: Recipe) -> _Trial:
        # In a large table a search for many neighbours costs far more than one for a few.
        large = self.values.size > _CELLS_IN_A_LARGE_TABLE
        return self.score(self.learner(recipe), _REACHES[0 if large else 1])

    def score(self, learner: Learner, reach: int) -> _Trial:
        """Score the given K, or else each K up to `reach`."""
        others = len(self.values) - 1
        given = self.settings.k
        ks = [min(given, others)] if given else [k for k in _KS if k <= min(reach, others)]
        weightings = [self.settings.weights] if self.settings.weights else get_args(Weights)
        rows = self._draw(self._affordable(_MOST_QUERIES))
        predictions = learner.voter.sweep(None, ks, weightings, rows=rows)
        left_out = self.target.take(rows)
        truth, unit = left_out.values[:, None, None], 1.0
        if left_out.classes is None:
            unit = float(np.abs(self.target.values).max()) or 1.0  # Or squares could overflow.
            losses = np.square(predictions / unit - truth / unit)
        else:
            row_weights = left_out.row_weights(self.settings.balanced)
            losses = (predictions != truth) * row_weights[:, None, None]
        return _Trial(learner, losses, weightings, ks, unit)

    def _affordable(self, most: int) -> int:
        axes = sum(feature.axes for feature in self.features)
        return min(most, max(_FEWEST_ROWS, _CELLS_IN_A_SAMPLE // axes))

    def _draw(self, size: int) -> NDArray[np.intp]:
        """Draw rows without replacement, favouring rare classes if those are to count equally."""
        rows = len(self.values)
        if size >= rows:
            return np.arange(rows)
        waits = np.random.default_rng(self.settings.seed).exponential(size=rows)
        waits /= self.target.row_weights(self.settings.balanced)
        return np.sort(np.argpartition(waits, size)[:size])


def _standard_error(sample: NDArray[np.float64]) -> float:
    return float(sample.std() / np.sqrt(len(sample)))
