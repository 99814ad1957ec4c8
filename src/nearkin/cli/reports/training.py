"""What was learned from a table: the target, the features and the choices."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from nearkin.cli.layout import shown
from nearkin.tables.training import Training

_MOST_NAMES = 6
_SCALINGS = {"none": "no scaling", "minmax": "min-max scaling"}
_PLURALS = {"number": "numbers", "date": "dates", "category": "categories"}


def training_facts(training: Training) -> list[tuple[str, str]]:
    """Return headings, each with a line of text."""
    kinds = Counter(feature.kind for feature in training.features)
    counted = (f"{n:,} {kind if n == 1 else _PLURALS[kind]}" for kind, n in kinds.items())
    lines = [("Target", _target(training)), ("Features", ", ".join(counted))]
    if training.left_out:
        lines.append(("Left out", _left_out(training)))
    lines.append(("Model", _recipe(training)))
    if curve := training.curve:
        first, last = curve.plateau
        level = "no K next to it does" if first == last else f"K from {first} to {last} does"
        rows = f"{curve.rows:,} training rows"
        lines.append(("Plateau", f"{level} about as well, leaving out each of {rows} in turn"))
    return lines


def training_data(training: Training) -> dict[str, Any]:
    """Return the same facts for a script."""
    learner = training.learner
    return {
        "task": learner.target.task,
        "target": learner.target.name,
        **asdict(learner.recipe),
        "ties": learner.settings.ties,
        "balanced": learner.settings.balanced,
        "seed": learner.settings.seed,
        "train_rows": len(training.rows),
        "features": {feature.name: feature.kind for feature in training.features},
        "left_out": dict(training.left_out),
        "curve": training.curve and asdict(training.curve),
    }


def _target(training: Training) -> str:
    target = training.learner.target
    guessed = training.learner.settings.task is None
    if target.classes is None:
        whole = guessed and not (target.values % 1).any()
        hint = " (if the numbers name classes, use --task classification)" if whole else ""
        return f"{target.name}: regression{hint}"
    numbered = guessed and target.classes.dtype.is_numeric() and len(target.classes) > 2
    hint = " (if the numbers are amounts, use --task regression)" if numbered else ""
    return f"{target.name}: classification, {len(target.classes):,} classes{hint}"


def _left_out(training: Training) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, reason in training.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return "; ".join(
        f"{len(names):,} columns ({reason})"
        if len(names) > _MOST_NAMES
        else f"{', '.join(map(shown, names))} ({reason})"
        for reason, names in by_reason.items()
    )


def _recipe(training: Training) -> str:
    recipe, settings = training.learner.recipe, training.learner.settings
    parts = [
        f"K = {recipe.k}",
        f"{recipe.weights} weights",
        _SCALINGS.get(recipe.scale, f"{recipe.scale} scaling"),
        f"{recipe.metric} metric" + (f" with p = {recipe.p:g}" if recipe.p else ""),
    ]
    return ", ".join([*parts, "balanced classes"] if settings.balanced else parts)
