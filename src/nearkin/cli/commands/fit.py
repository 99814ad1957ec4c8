"""`nearkin fit`: tune a model on a whole table and save it."""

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
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    target: TargetColumn = "last",
    json: AsJson = False,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Tune a model on every row of a table, and save it for `nearkin predict`."""
    from nearkin.cli.layout import as_json, facts
    from nearkin.cli.reports.training import training_data, training_facts
    from nearkin.storage import check_output
    from nearkin.tables.labelled import read_training
    from nearkin.tables.model_file import save_model
    from nearkin.tables.training import Training

    check_output(output, [train])
    with working() as progress:
        data = read_training(train, target, settings, reading)
        training = Training.learn(data, settings, progress)
    save_model(training, output)
    if json:
        print(as_json(training_data(training) | {"notes": training.notes, "model": output}))
        return
    notes = (("Note", note) for note in training.notes)
    saved = f"{output}, holding {len(data):,} training rows"
    print(facts([("Data", data.description), *training_facts(training), *notes, ("Saved", saved)]))
