"""``nearkin tree``: build the textbook kd-tree, and trace a search through it."""

import json
import os.path
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nearkin.cli.console import note, printable
from nearkin.cli.reading import with_reading_options
from nearkin.tables.options import ReadOptions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from nearkin.textbook import KDTree, Search

CONTEXT_SETTINGS = {"ignore_unknown_options": True}  # so that "-1,2 3,4" is taken as points
LEVELS_SHOWN = 6
STEPS_SHOWN = 200


@with_reading_options
def command(
    points: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[POINTS]",
            help='A table file, - for standard input, or points typed as "2,3 5,4 9,6".',
            show_default=False,
        ),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="POINT", help="Search from here, such as 2.1,3.1.")
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="K", help="How many neighbours to find.")] = 1,
    axis: Annotated[
        Literal["cycle", "variance"],
        typer.Option(help="Split on each axis in turn, or on the one that varies most."),
    ] = "cycle",
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="euclidean (default), manhattan, chebyshev, minkowski."),
    ] = None,
    p: Annotated[
        float | None, typer.Option("-p", "--p", metavar="P", help="Minkowski's power, from 1.")
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="COLS", help="A table's columns to use. Default: the numeric ones."),
    ] = None,
    random: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use N random points.")
    ] = None,
    dimensions: Annotated[
        int | None,
        typer.Option(metavar="D", min=1, help="Of the random points. Default: the query's, or 2."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the random points.")] = 0,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw .png, .svg or .pdf; animate .gif or .html."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Print all of a large tree or a long search.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Build a kd-tree as books draw it, and show each step of a search."""
    from nearkin.textbook import KDTree
    from nearkin.textbook.points import parse_query, random_points

    if unknown := [word for word in points or () if _is_option(word)]:
        raise ValueError(f"there is no option {unknown[0]}: see nearkin tree --help")
    if bool(points) == (random is not None):
        raise ValueError('give either POINTS (a table file, or "2,3 5,4 9,6") or --random N')
    if points and dimensions:
        raise ValueError("--dimensions goes with --random; for a table, use --columns")
    if query is None and k != 1:
        raise ValueError("-k needs a --query to search from")
    target = None if query is None else parse_query(query)
    if plot:
        _check_plot(plot, points or [], searching=target is not None)

    if random is None:
        rows, names = _given_points(" ".join(points or ()), columns, reading)
    else:
        rows, names = random_points(random, dimensions or len(target or "xy"), seed), None
    tree = KDTree(rows, axis, metric=metric, p=p, names=names)
    found = None if target is None else tree.query(target, k)

    if plot:
        _draw(tree, found, plot)
    if as_json:
        search = found.to_dict() if found else None
        print(json.dumps({"axes": tree.names, "tree": tree.to_dict(), "search": search}))
    else:
        _tell(tree, found, everything)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word.lstrip("-")[:1].isalpha()


def _given_points(
    text: str, columns: str | None, reading: ReadOptions
) -> "tuple[ArrayLike, list[str] | None]":
    from nearkin.textbook.points import looks_typed, parse_points, table_points

    # Path.exists would raise on typed points that are too long for a file's name.
    if looks_typed(text) and not os.path.exists(text):  # noqa: PTH110
        if columns:
            raise ValueError("--columns goes with a table file, not with typed points")
        return parse_points(text), None

    from nearkin.tables.columns import find_column
    from nearkin.tables.read import open_table

    with open_table(text, reading) as file:
        chosen = None
        if columns:
            chosen = [
                find_column(file.columns, name.strip(), file.name) for name in columns.split(",")
            ]
        table = file.read(columns=chosen)
    for remark in [*file.guesses, *table.notes]:
        note(remark)
    rows, names = table_points(table.values, chosen, table.locate)
    if not chosen and (unused := [name for name in table.values.columns if name not in names]):
        note(f"Left out, as not numeric: {', '.join(unused)}")
    return rows, [printable(name) for name in names]


def _check_plot(path: Path, inputs: list[str], searching: bool) -> None:
    from nearkin.plot.files import MOVING_FORMATS, STILL_FORMATS, picture_format
    from nearkin.storage import check_output

    if picture_format(path, STILL_FORMATS + MOVING_FORMATS) in MOVING_FORMATS and not searching:
        raise ValueError("an animation shows a search: add --query, or draw .png, .svg or .pdf")
    check_output(path, inputs)


def _draw(tree: "KDTree", found: "Search | None", path: Path) -> None:
    from nearkin import plot
    from nearkin.plot.files import MOVING_FORMATS, STILL_FORMATS

    if found and plot.picture_format(path, STILL_FORMATS + MOVING_FORMATS) in MOVING_FORMATS:
        animation = plot.animation(found)
        note(f"Animating {len(found.steps)} steps...")
        plot.save(animation, path)
    else:
        plot.save(plot.overview(found or tree), path)
    note(f"Drew {path}" + ("" if tree.dimensions == 2 else "; the cells are drawn only in 2-D"))


def _tell(tree: "KDTree", found: "Search | None", everything: bool) -> None:
    from nearkin.textbook import words

    print(f"{words.heading(tree)}:")
    print(tree.outline(None if everything else LEVELS_SHOWN))
    if found:
        print()
        print(found.story(None if everything else STEPS_SHOWN))
    is_cut = tree.height > LEVELS_SHOWN or (found and len(found.steps) > STEPS_SHOWN)
    if is_cut and not everything:
        note("Shortened: add --all for the rest.")
