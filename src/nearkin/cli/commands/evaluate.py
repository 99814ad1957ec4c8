"""`nearkin evaluate`: how well nearest neighbours predict a column."""

import time
from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.console import working
from nearkin.cli.modelling import AsJson, TargetColumn, TrainFile, with_model_options
from nearkin.cli.reading import with_reading_options
from nearkin.tables.options import ReadOptions
from nearkin.tables.settings import Settings


@with_reading_options
@with_model_options
def command(
    train: TrainFile,
    test: Annotated[
        str | None,
        typer.Argument(metavar="TEST", help="Rows to score on. Without it, 30% are held out."),
    ] = None,
    *,
    target: TargetColumn = "last",
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the K curve and the errors: PNG, SVG or PDF."),
    ] = None,
    json: AsJson = False,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Tune a model on a table, and score it on rows that it has not seen."""
    started = time.perf_counter()
    from nearkin.cli.layout import as_json
    from nearkin.cli.reports.evaluation import draw_evaluation, evaluation_data, evaluation_text
    from nearkin.storage import check_output
    from nearkin.tables.evaluate import evaluate

    if plot:
        from nearkin.plot import picture_format

        picture_format(plot)
        check_output(plot, [train, test])
    with working() as progress:
        result = evaluate(train, test, target, settings, reading, progress)
    seconds = time.perf_counter() - started
    print(as_json(evaluation_data(result, seconds)) if json else evaluation_text(result, seconds))
    if plot:
        draw_evaluation(result, plot)
