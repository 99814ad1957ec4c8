"""``nearkin join``."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.console import note, working
from nearkin.cli.reading import with_reading_options
from nearkin.tables.options import ReadOptions


def _option(text: str, metavar: str = "COL") -> object:
    return typer.Option(metavar=metavar, help=text)


@with_reading_options
def command(
    left: Annotated[Path, typer.Argument(help="The rows to find matches for, or - for a pipe.")],
    right: Annotated[Path, typer.Argument(help="The rows to choose from.")],
    on: Annotated[list[str] | None, _option("Numeric columns, such as x,y.", "COLS")] = None,
    lat: Annotated[str | None, _option("Latitude in degrees. Distances are then in km.")] = None,
    lon: Annotated[str | None, _option("Longitude in degrees.")] = None,
    k: Annotated[int, typer.Option("-k", metavar="K", help="The most matches for a row.")] = 1,
    within: Annotated[float | None, _option("The greatest distance of a match.", "D")] = None,
    same: Annotated[list[str] | None, _option("A match must agree in these.", "COLS")] = None,
    different: Annotated[str | None, _option("A match must differ in this.")] = None,
    metric: Annotated[
        str | None, _option("For --on: euclidean (default), manhattan, chebyshev, cosine.", "NAME")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv, .csv.gz, .xlsx or .parquet file."),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Put beside each row of LEFT its nearest rows of RIGHT, and their distance.

    Where the files name a column differently, give both names: --lat latitude=y
    """
    from nearkin.tables.join import join_files
    from nearkin.tables.matching import Request

    request = Request(on or (), lat, lon, k, within, same or (), different, metric)
    with working(streaming=output is None):
        tally = join_files(left, right, output, request, reading)
    lacking = "a missing coordinate" + (" or label" if same or different else "")
    for remark in tally.guesses:
        note(remark)
    note(f"Matched {tally.matched:,} of {_rows(tally.left)}.")
    if tally.incomplete:
        note(f"Cells left empty for {lacking}: {_rows(tally.incomplete)}.")
    if unmatched := tally.left - tally.matched - tally.incomplete:
        note(f"Cells left empty for want of a match: {_rows(unmatched)}.")
    if tally.unusable:
        note(f"Ignored in {right} for {lacking}: {_rows(tally.unusable)}.")


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
