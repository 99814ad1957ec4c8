"""Gathers the subcommands, and turns a user's mistake into a short message."""

import atexit
import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import typer

from nearkin.cli import commands
from nearkin.cli.console import hide_native_output, note

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for name in [found.name for found in pkgutil.iter_modules(commands.__path__)]:
    module = import_module(f"{commands.__name__}.{name}")
    app.command(name, context_settings=getattr(module, "CONTEXT_SETTINGS", None))(module.command)


@app.callback()
def _about() -> None:
    """Exact k-nearest-neighbour classification, regression and joins."""


def main() -> None:
    """Run the command line."""
    # Importing Numba and Polars makes many objects and no garbage. Searching them again and again,
    # and once more on the way out, is a large part of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    for stream, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, stream) is None:  # It was closed, as by 2>&-.
            setattr(sys, stream, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # A narrow encoding must not cost the report.
        sys.stdout.reconfigure(errors="backslashreplace")
    hide_native_output()
    try:
        app(prog_name="nearkin")
    except (ValueError, OSError, MemoryError) as error:
        note(f"nearkin: {_cause(error)}")
        sys.exit(2)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"
