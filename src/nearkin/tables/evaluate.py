"""Scoring a model on rows that played no part in making it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.tables.features import feature_values
from nearkin.tables.labelled import listed, read_test, read_training
from nearkin.tables.learner import Learner
from nearkin.tables.options import ReadOptions
from nearkin.tables.settings import Progress, Settings
from nearkin.tables.target import Target
from nearkin.tables.training import Training
from nearkin.tables.unseen import Unseen

HELD_OUT = 0.3
_ROWS_TO_INSPECT = 200
_MANY_COPIES = 0.1
_MANY_REPEATS = 0.03


@dataclass(frozen=True)
class Evaluation:
    """What :meth:`nearkin.TableModel.evaluate` returns.

    Attributes
    ----------
    score, baseline
        Accuracy or R², for the model and for always answering with the training rows' commonest
        class or mean. R² is NaN if the test rows all have the same target.
    measures, baselines
        The same two by name, with balanced accuracy, or with RMSE and MAE.
    train_rows, test_rows
        How many rows were learned from, and how many were scored.
    outcomes
        A Polars frame with each test row's position in its table (``row``, from 0), and its
        ``true`` and ``predicted`` target.
    notes
        Things to know, such as a model that is no better than its baseline.

    Examples
    --------
    >>> from nearkin import TableModel
    >>> table = {"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}
    >>> result = TableModel(k=1).evaluate(table, test={"x": [0, 3, 7], "side": ["a", "b", "b"]})
    >>> result.outcomes.rows()
    [(0, 'a', 'a'), (1, 'b', 'a'), (2, 'b', 'b')]
    """

    score: float
    baseline: float
    measures: dict[str, float]
    baselines: dict[str, float]
    train_rows: int
    test_rows: int
    notes: Sequence[str]
    outcomes: pl.DataFrame = field(repr=False)
    training: Training = field(repr=False)
    sources: Sequence[str] = field(repr=False)

    def per_class(self) -> pl.DataFrame:
        """Return ``rows``, ``recall`` and ``precision`` for each true or predicted ``class``.

        Examples
        --------
        >>> from nearkin import TableModel
        >>> table = {"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}
        >>> result = TableModel(k=1).evaluate(table, test={"x": [0, 3, 7], "side": ["a", "b", "b"]})
        >>> result.per_class().rows()
        [('a', 1, 1.0, 0.5), ('b', 2, 0.5, 1.0)]
        """
        hit = (pl.col("true") == pl.col("predicted")).mean()
        present = self.outcomes.group_by(pl.col("true").alias("class")).agg(
            rows=pl.len(), recall=hit
        )
        named = self.outcomes.group_by(pl.col("predicted").alias("class")).agg(precision=hit)
        both = present.join(named, on="class", how="full", coalesce=True)
        return both.with_columns(pl.col("rows").fill_null(0)).sort("class")

    def confusions(self) -> pl.DataFrame:
        """Return the number of ``rows`` for each pair of ``true`` and ``predicted`` classes.

        Examples
        --------
        >>> from nearkin import TableModel
        >>> table = {"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}
        >>> result = TableModel(k=1).evaluate(table, test={"x": [0, 3, 7], "side": ["a", "b", "b"]})
        >>> result.confusions().rows()
        [('a', 'a', 1), ('b', 'a', 1), ('b', 'b', 1)]
        """
        pairs = self.outcomes.group_by("true", "predicted").agg(rows=pl.len())
        return pairs.sort("true", "predicted")

    def confusion_matrix(self) -> tuple[list[Any], NDArray[np.int64]]:
        """Return the classes, and counts with a row for each true one, a column for each guess.

        Examples
        --------
        >>> from nearkin import TableModel
        >>> table = {"x": [1, 2, 8, 9], "side": ["a", "a", "b", "b"]}
        >>> result = TableModel(k=1).evaluate(table, test={"x": [0, 3, 7], "side": ["a", "b", "b"]})
        >>> classes, counts = result.confusion_matrix()
        >>> classes, counts.tolist()
        (['a', 'b'], [[1, 0], [1, 1]])
        """
        labels = self.per_class()["class"].to_list()
        place = {label: number for number, label in enumerate(labels)}
        counts = np.zeros((len(labels), len(labels)), np.int64)
        for true, predicted, rows in self.confusions().iter_rows():
            counts[place[true], place[predicted]] = rows
        return labels, counts


def evaluate(
    train: Any,
    test: Any,
    target: str | int,
    settings: Settings,
    reading: ReadOptions | None,
    progress: Progress,
) -> Evaluation:
    """Train on one table and score on another, or on a part of the first if `test` is None."""
    progress("Reading", 0, None)
    data = read_training(train, target, settings, reading)
    sources, notes = [data.description], []
    if test is None:
        if len(data) < 3:
            raise ValueError("holding rows out for a score takes at least three with a target")
        notes += _note_on_repeats(data.records)
        data, held = map(data.take, hold_out(data.target, data.records, settings.seed))
    training = Training.learn(data, settings, progress)
    if test is not None:
        progress("Reading", 0, None)
        held = read_test(test, data, training.columns, reading)
        sources, notes = [*sources, held.description], list(held.notes)

    values = feature_values(held.frame, training.features)
    predicted, _ = training.learner.predict(values, progress)
    notes += Unseen(training.features).count(held.frame, values).notes() if test is not None else []
    notes += _note_on_copies(training.learner, values)
    truth, known = held.target, data.target
    if truth.classes is None:
        usual = (known.values / len(data)).sum()
    else:
        usual = known.counts().argmax()
        if unseen := truth.labels(np.setdiff1d(truth.values, known.values)).to_list():
            notes.append(f"The test rows have {listed('class', unseen)}, never seen in training.")
    measures, baselines = _measure(truth, predicted), _measure(truth, np.full(len(held), usual))
    main = next(iter(measures))
    judged = "balanced accuracy" if settings.balanced else main
    if measures[judged] <= baselines[judged]:
        notes.append(
            f"The model is no better than its baseline: these columns may say little about "
            f"{truth.name!r}."
        )
    outcomes = pl.DataFrame(
        {"row": held.rows, "true": truth.labels(truth.values), "predicted": truth.labels(predicted)}
    )
    return Evaluation(
        measures[main],
        baselines[main],
        measures,
        baselines,
        len(data),
        len(held),
        [*training.notes, *notes],
        outcomes,
        training,
        sources,
    )


def hold_out(
    target: Target, records: NDArray[np.intp], seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Split whole records 70:30 within each class, leaving every class one to learn from.

    `records` gives for each row the first row of its record.

    Examples
    --------
    >>> target = Target("kind", np.repeat([0, 1, 2], [20, 10, 1]), pl.Series(["a", "b", "c"]))
    >>> train, test = hold_out(target, np.arange(31), seed=0)
    >>> target.take(train).counts(), target.take(test).counts()
    (array([14,  7,  1]), array([6, 3, 0]))
    """
    rows = len(records)
    group = np.zeros(rows, np.intp) if target.classes is None else target.values
    order = np.random.default_rng(seed).permutation(rows)
    order = order[records[order] == order]
    order = order[np.argsort(group[order], kind="stable")]
    classes, lengths = group[order], np.bincount(records)[order]
    sizes = np.bincount(classes, lengths)
    # Rounding the running total, rather than each class, keeps the whole at 30% too.
    totals = np.rint(HELD_OUT * np.cumsum(sizes * (np.bincount(classes) > 1)))
    quotas = np.diff(totals, prepend=0)[classes]
    ends = lengths.cumsum() - (sizes.cumsum() - sizes)[classes]
    held = np.isin(records, order[(ends - lengths < quotas) & (ends < sizes[classes])])
    if not held.any():
        raise ValueError(f"every class of {target.name!r} has one record, so none can be held out")
    return np.flatnonzero(~held), np.flatnonzero(held)


def _note_on_repeats(records: NDArray[np.intp]) -> list[str]:
    repeats = np.count_nonzero(records != np.arange(len(records)))
    if repeats < _MANY_REPEATS * len(records):
        return []
    return [
        f"In {repeats:,} of {len(records):,} rows an earlier record or its identifier recurs. "
        "Each record was learned from or scored, never both."
    ]


def _note_on_copies(learner: Learner, values: NDArray[Any]) -> list[str]:
    """Point out test rows that the model has in effect seen, judging by a sample."""
    points = learner.encoder.points(values[:: -(-len(values) // _ROWS_TO_INSPECT)])
    distances, _ = learner.voter.pool.searcher.query(points, 1)
    if (share := float((distances == 0).mean())) < _MANY_COPIES:
        return []
    return [
        f"About {share:.0%} of the test rows equal a training row in every feature. "
        "If they are copies of the same records, the score is too high."
    ]


def _measure(truth: Target, predicted: NDArray[Any]) -> dict[str, float]:
    if truth.classes is not None:
        hits = predicted == truth.values
        balanced = np.average(hits, weights=truth.row_weights(balanced=True))
        return {"accuracy": float(hits.mean()), "balanced accuracy": float(balanced)}
    unit = float(np.abs([truth.values, predicted]).max()) or 1.0  # Or squares could overflow.
    amounts = truth.values / unit
    errors = predicted / unit - amounts
    squared = float(np.square(errors).mean())
    variance = float(amounts.var()) if np.ptp(amounts) else 0
    return {
        "R²": 1 - squared / variance if variance else math.nan,
        "RMSE": math.sqrt(squared) * unit,
        "MAE": float(np.abs(errors).mean()) * unit,
    }
