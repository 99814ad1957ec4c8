"""A model's score beside its baseline, with the results for each class."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.cli.layout import facts, grid, shown
from nearkin.cli.reports.training import training_data, training_facts
from nearkin.tables.evaluate import Evaluation

_MOST_CLASSES_IN_TEXT = 30
_MOST_CLASSES_IN_A_MATRIX = 1000
_EXAMPLES = 10


def evaluation_text(result: Evaluation, seconds: float) -> str:
    """Return the report for a person."""
    classifies = result.training.learner.target.classes is not None
    held_out = f" (held out with seed {result.training.learner.settings.seed})"
    rows = f"{result.train_rows:,} to train, {result.test_rows:,} to test"
    heading = [
        *zip(("Data", "Test"), result.sources, strict=False),
        ("Rows", rows + held_out * (len(result.sources) == 1)),
        *training_facts(result.training),
    ]
    scores = [
        (name, _figure(name, value), _figure(name, result.baselines[name]))
        for name, value in result.measures.items()
    ]
    baseline = f"baseline ({'majority' if classifies else 'mean'})"
    return "\n\n".join(
        [
            facts(heading),
            grid([("", "model", baseline), *scores]),
            *(_class_sections(result) if classifies else []),
            facts([*(("Note", note) for note in result.notes), ("Time", f"{seconds:.2f} s")]),
        ]
    )


def evaluation_data(result: Evaluation, seconds: float) -> dict[str, Any]:
    """Return the report for a script."""
    data = {
        "score": result.score,
        "baseline": result.baseline,
        "test_rows": result.test_rows,
        **training_data(result.training),
    }
    for name, value in result.measures.items():
        data[name.lower().replace(" ", "_").replace("²", "2")] = value
    if result.training.learner.target.classes is not None:
        classes = result.per_class()
        data["classes"] = classes.to_dicts()
        fits = len(classes) <= _MOST_CLASSES_IN_A_MATRIX
        data["confusion"] = result.confusion_matrix()[1].tolist() if fits else None
    return data | {"notes": result.notes, "seconds": round(seconds, 3)}


def draw_evaluation(result: Evaluation, path: Path) -> None:
    """Draw the K curve, if K was chosen, beside the confusions or the predicted amounts."""
    from nearkin import plot

    learner, curve = result.training.learner, result.training.curve
    figure, axes = plot.panels(2 if curve else 1)
    if curve:
        name = f"cross-validated {curve.measure}"
        plot.k_curve(curve.ks, curve.scores, chosen=learner.recipe.k, score_name=name, ax=axes[0])
    if learner.target.classes is None:
        true, predicted = result.outcomes["true"], result.outcomes["predicted"]
        plot.predicted_against_true(true, predicted, name=learner.target.name, ax=axes[-1])
    else:
        labels, counts = result.confusion_matrix()
        plot.confusion_matrix(counts, labels, ax=axes[-1])
    plot.save(figure, path)


def _figure(name: str, value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return shown(value) if name in ("RMSE", "MAE") else f"{value:z.4f}"


def _class_sections(result: Evaluation) -> list[str]:
    classes = result.per_class()
    if len(classes) > _MOST_CLASSES_IN_TEXT:
        weakest = classes.sort("recall", nulls_last=True, maintain_order=True).head(_EXAMPLES)
        mistakes = result.confusions().filter(pl.col("true") != pl.col("predicted"))
        commonest = mistakes.sort("rows", descending=True, maintain_order=True).head(_EXAMPLES)
        return [
            f"The weakest of {len(classes):,} classes\n{_class_grid(weakest)}",
            f"The commonest mistakes\n{grid([commonest.columns, *commonest.iter_rows()])}",
        ]
    labels, counts = result.confusion_matrix()
    rows = ([label, *row] for label, row in zip(labels, counts.tolist(), strict=True))
    return [_class_grid(classes), grid([("true \\ predicted", *labels), *rows])]


def _class_grid(classes: pl.DataFrame) -> str:
    rows = (
        (label, count, _figure("recall", recall), _figure("precision", precision))
        for label, count, recall, precision in classes.iter_rows()
    )
    return grid([classes.columns, *rows])
