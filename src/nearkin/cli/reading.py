"""The options that every command which reads a table shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from nearkin.tables.options import ReadOptions


def _option(name: str, holds: Any, metavar: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(
        metavar=metavar, help=text, rich_help_panel="Reading (guessed unless given)"
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[holds, option]
    )


_OPTIONS = [
    _option("separator", str | None, "CHAR", "Or comma, semicolon, tab, pipe, space."),
    _option("header", bool | None, None, "Whether the first row names the columns."),
    _option("decimal", str | None, "MARK", "The decimal mark: . or ,"),
    _option("encoding", str | None, "NAME", "Such as utf-8, cp1252 or gbk."),
    _option("skip", int | None, "LINES", "Lines above the table."),
    _option("sheet", str | None, "NAME", "A workbook's sheet, by name or number."),
    _option("dates", str | None, "ORDER", "day-first or month-first."),
    _option("missing", list[str] | None, "WORD", "Another word for a missing cell. Repeatable."),
    _option("text", list[str] | None, "COL", "A column to read as text. Repeatable."),
]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the reading options, which it receives together as its `reading` argument."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in _OPTIONS}
        reading = ReadOptions(**{name: value for name, value in given.items() if value is not None})
        command(**arguments, reading=reading)

    signature = inspect.signature(command, eval_str=True)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    parameters = [*own, *_OPTIONS]
    gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
