"""Putting a trained model to work on a table of any length, a batch at a time."""

from collections.abc import Callable, Iterator

import polars as pl

from nearkin.tables.explain import Explanation, explain
from nearkin.tables.features import feature_values
from nearkin.tables.read import Table, TableFile
from nearkin.tables.settings import Progress, no_progress
from nearkin.tables.training import Training
from nearkin.tables.unseen import Unseen
from nearkin.tables.write import beside

Note = Callable[[str], None]
"""Told each thing that the user should hear of."""


def predict_batches(
    training: Training, file: TableFile, note: Note
) -> Iterator[tuple[Table, pl.DataFrame]]:
    """Yield each batch of a table, with its predictions and their confidence or spread."""
    target = training.learner.target
    certainty_name = "spread" if target.classes is None else "confidence"
    unseen = Unseen(training.features)
    for table, frame in training.schema.read(file, training.columns, whole=False):
        values = feature_values(frame, training.features)
        unseen.count(frame, values)
        for remark in table.notes:
            note(remark)
        answers, certainty = training.learner.predict(values, no_progress)
        yield table, pl.DataFrame({"prediction": target.labels(answers), certainty_name: certainty})
    for remark in unseen.notes():
        note(remark)


def with_predictions(
    training: Training, file: TableFile, progress: Progress, note: Note
) -> Iterator[pl.DataFrame]:
    """Yield each batch as it was typed, with its predictions beside it, for writing out."""
    done = 0
    for remark in file.guesses:
        note(remark)
    for table, added in predict_batches(training, file, note):
        done += len(added)
        progress("Predicting", done, None)
        answers, certainty = added
        if training.learner.target.classes is None:  # A mean of 0.1s is 0.10000000000000002.
            answers = answers.round_sig_figs(12)
        yield beside(table.cells, pl.DataFrame([answers, certainty.round_sig_figs(4)]))


def explain_row(
    training: Training, file: TableFile, row: int, note: Note, *, first: int
) -> Explanation:
    """Explain the prediction for one row of a table whose rows are counted from `first`."""
    if row < first:
        raise ValueError(f"there is no row {row}: rows are counted from {first}")
    passed = 0
    for table, frame in training.schema.read(file, training.columns, whole=False):
        if (offset := row - first - passed) < len(frame):
            values = feature_values(one := frame.slice(offset, 1), training.features)
            for remark in [*table.notes, *Unseen(training.features).count(one, values).notes()]:
                note(remark)
            return explain(training.learner, training.rows, frame.row(offset, named=True), values)
        passed += len(frame)
    raise ValueError(f"there is no row {row}: {file.name} has {passed:,}, counted from {first}")
