"""`nearkin predict`: add a saved model's predictions to a table, or explain one of them."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.console import note, working
from nearkin.cli.modelling import AsJson
from nearkin.cli.reading import with_reading_options
from nearkin.tables.options import ReadOptions


@with_reading_options
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `nearkin fit`.")],
    new: Annotated[
        str, typer.Argument(metavar="NEW", help="The rows to predict, or - for standard input.")
    ],
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write here, not to standard output."),
    ] = None,
    explain: Annotated[
        int | None,
        typer.Option(metavar="ROW", help="Show the neighbours of one row, counted from 1."),
    ] = None,
    json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Write a table back with a prediction, and its confidence or spread, on every row."""
    from nearkin.cli.layout import as_json
    from nearkin.cli.reports.explanation import explanation_data, explanation_text
    from nearkin.tables.model_file import load_model
    from nearkin.tables.predict import explain_row, with_predictions
    from nearkin.tables.write import print_utf8, write_table

    if output and (json or explain is not None):
        raise ValueError("--explain and --json print their answer, so they cannot be used with -o")
    with working(streaming=output is None) as progress:
        training = load_model(model)
        with training.schema.open(new, reading) as file:
            if explain is not None:
                why = explain_row(training, file, explain, note, first=1)
            elif json:
                for frame in with_predictions(training, file, progress, note):
                    print_utf8(frame.write_ndjson().encode())
            else:
                frames = with_predictions(training, file, progress, note)
                write_table(frames, output, like=file.layout, inputs=[model, new])
    if explain is not None:
        print(as_json(explanation_data(why, explain)) if json else explanation_text(why, explain))
