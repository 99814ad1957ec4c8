"""The options that every command which reads a table shares."""

from typing import Annotated, Any

import typer

from nearkin.cli.groups import option_group
from nearkin.tables.options import ReadOptions


def _option(metavar: str | None, text: str) -> Any:
    return typer.Option(
        metavar=metavar, help=text, rich_help_panel="Reading (guessed unless given)"
    )


with_reading_options = option_group(
    "reading",
    ReadOptions,
    separator=Annotated[str | None, _option("CHAR", "Or comma, semicolon, tab, pipe, space.")],
    header=Annotated[bool | None, _option(None, "Whether the first row names the columns.")],
    decimal=Annotated[str | None, _option("MARK", "The decimal mark: . or ,")],
    encoding=Annotated[str | None, _option("NAME", "Such as utf-8, cp1252 or gbk.")],
    skip=Annotated[int | None, _option("LINES", "Lines above the table.")],
    sheet=Annotated[str | None, _option("NAME", "A workbook's sheet, by name or number.")],
    dates=Annotated[str | None, _option("ORDER", "day-first or month-first.")],
    quotes=Annotated[bool | None, _option(None, 'Whether " encloses cells. It usually does.')],
    missing=Annotated[list[str] | None, _option("WORD", "Another word for a gap. Repeatable.")],
    text=Annotated[list[str] | None, _option("COL", "A column to read as text. Repeatable.")],
)
