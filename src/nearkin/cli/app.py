"""Gathers the subcommands, and turns a user's mistake into a short message."""

import pkgutil
import sys
from importlib import import_module

import typer

from nearkin.cli import commands
from nearkin.cli.console import note

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").command)


@app.callback()
def _about() -> None:
    """Exact k-nearest-neighbour classification, regression and joins."""


def main() -> None:
    """Run the command line."""
    try:
        app(prog_name="nearkin")
    except (ValueError, OSError, MemoryError) as error:
        note(f"nearkin: {error}")
        sys.exit(2)
