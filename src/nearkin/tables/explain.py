"""Why a row got its prediction: the neighbours, their votes, and what kept them apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.limits import require_memory
from nearkin.tables.learner import Learner
from nearkin.tables.settings import Recipe, no_progress


@dataclass(frozen=True)
class Explanation:
    """What :meth:`nearkin.TableModel.explain` returns.

    Attributes
    ----------
    prediction
        The predicted label or amount.
    confidence, spread
        As in :meth:`nearkin.TableModel.predict`. The one that does not apply is None.
    query
        The features of the row that was explained, by name.
    neighbours
        A frame of the training rows that had a say, nearest first: the target, then the features
        in their original units. Ties can make them more than K.
    rows, distances, votes
        Each neighbour's position in the training table (from 0), its distance, and its share of
        the vote.
    shares
        Each column's share of the distance, averaged over the neighbours, largest first. The
        shares sum to 1, unless every neighbour is an exact match.

    Examples
    --------
    >>> from nearkin import TableModel
    >>> table = pl.DataFrame({"x": [0.0, 9.0], "y": [0.0, 9.0], "side": ["low", "high"]})
    >>> model = TableModel(k=1, scale="none", metric="euclidean").fit(table)
    >>> why = model.explain(pl.DataFrame({"x": [3.0], "y": [4.0]}))
    >>> why.prediction, why.distances, why.shares
    ('low', array([5.]), {'y': 0.64, 'x': 0.36})
    """

    prediction: Any
    confidence: float | None
    spread: float | None
    query: dict[str, Any]
    neighbours: Any
    rows: NDArray[np.intp]
    distances: NDArray[np.float64]
    votes: NDArray[np.float64]
    shares: dict[str, float]


def explain(
    learner: Learner, positions: NDArray[np.intp], query: dict[str, Any], values: NDArray[Any]
) -> Explanation:
    """Explain one row of feature `values`. `positions` places the training rows in their table."""
    encoder, target, recipe = learner.encoder, learner.target, learner.recipe
    point = encoder.points(values).astype(np.float64)
    rows, distances, votes = learner.voter.explain(point, recipe.k, recipe.weights)
    require_memory(4 * 8 * len(rows) * point.size, "the explanation")
    theirs = encoder.training[rows]
    by_axis = _axis_shares(point, encoder.points(theirs).astype(np.float64), recipe).sum(axis=0)
    shares = np.bincount(encoder.owners, by_axis / (by_axis.sum() or 1))
    largest_first = np.argsort(-shares, kind="stable")

    answers, certainty = learner.predict(values, no_progress)
    labels = target.labels(target.values[rows]).alias(target.name)
    cells = [feature.cells(theirs[:, at]) for at, feature in enumerate(encoder.features)]
    return Explanation(
        prediction=target.labels(answers).item(),
        confidence=None if target.classes is None else certainty.item(),
        spread=certainty.item() if target.classes is None else None,
        query=query,
        neighbours=pl.DataFrame([labels, *cells]),
        rows=positions[rows],
        distances=distances,
        votes=votes,
        shares={encoder.features[at].name: float(shares[at]) for at in largest_first},
    )


def _axis_shares(
    point: NDArray[np.float64], others: NDArray[np.float64], recipe: Recipe
) -> NDArray[np.float64]:
    """Return each axis's term in the sum behind each distance, as a share of that sum."""
    if recipe.metric == "cosine":
        point, others = (rows / np.hypot.reduce(rows, axis=1)[:, None] for rows in (point, others))
    gaps = np.abs(others - point)
    if recipe.metric == "haversine":  # The two terms of the haversine formula.
        gaps = np.abs(np.sin(np.radians(gaps) / 2))
        narrowing = np.cos(np.radians(others[:, 0])) * np.cos(np.radians(point[:, 0]))
        gaps[:, 1] *= np.sqrt(narrowing)
    widest = gaps.max(axis=1, keepdims=True)
    # At an infinite power this leaves the widest gap with everything, as Chebyshev's metric does.
    terms = (gaps / np.where(widest > 0, widest, 1)) ** recipe.power
    return np.asarray(terms / np.maximum(terms.sum(axis=1, keepdims=True), 1))
