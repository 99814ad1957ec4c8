"""The arguments and options that `evaluate` and `fit` share."""

from typing import Annotated, Any

import typer

from nearkin.cli.groups import option_group
from nearkin.tables.settings import Metric, Scale, Settings, Task, Ties, Weights

TrainFile = Annotated[
    str, typer.Argument(metavar="TRAIN", help="The table to learn from, or - for standard input.")
]
TargetColumn = Annotated[
    str,
    typer.Option(metavar="COL", help="The column to predict: a name, a number, first or last."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def _option(holds: Any, name: str, text: str, metavar: str | None = None) -> Any:
    option = typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Model (chosen unless given)"
    )
    return Annotated[holds | None, option]


with_model_options = option_group(
    "settings",
    Settings,
    k=_option(int, "-k", "The number of neighbours.", "K"),
    weights=_option(Weights, "--weights", "uniform, or distance for 1/distance.", "NAME"),
    scale=_option(Scale, "--scale", "none, standard, minmax or relevance.", "NAME"),
    metric=_option(
        Metric,
        "--metric",
        "euclidean, manhattan, chebyshev, minkowski, cosine or haversine.",
        "NAME",
    ),
    p=_option(float, "-p", "The power of the Minkowski metric.", "P"),
    ties=_option(
        Ties,
        "--ties",
        "share (the default), or first: scikit-learn's rule, with its uniform weights and "
        "Euclidean metric unless others are given.",
        "RULE",
    ),
    balanced=_option(bool, "--balanced", "Make every class count equally."),
    task=_option(Task, "--task", "classification or regression.", "TASK"),
    features=_option(list[str], "--features", "Use only these columns, such as a,b,4.", "COLS"),
    ignore=_option(list[str], "--ignore", "Do not use these columns.", "COLS"),
    seed=_option(int, "--seed", "Decides which rows are held out or sampled (default 0).", "N"),
)
