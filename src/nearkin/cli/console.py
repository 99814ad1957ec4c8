"""What every command writes besides its result: notes, progress and the compiling notice."""

import faulthandler
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from nearkin.tables.settings import Progress, no_progress

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SECONDS_BEFORE_BAR = 0.7


def printable(value: object) -> str:
    r"""Spell out the control characters in a user's text, so that a terminal cannot obey them.

    Examples
    --------
    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(value))


def note(message: object) -> None:
    """Write a remark to standard error, out of the way of results."""
    for line in str(message).split("\n"):
        print(printable(line), file=sys.stderr)


def hide_native_output() -> None:
    """Keep standard error for Python: Polars prints a Rust trace before it raises on a bad file."""
    if sys.__stderr__ is None or sys.stderr is not sys.__stderr__:
        return
    native, encoding = sys.__stderr__.fileno(), sys.__stderr__.encoding
    sys.stderr = os.fdopen(os.dup(native), "w", 1, encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), native)
    faulthandler.enable()  # A real crash must still say where it was.


@contextmanager
def working(*, streaming: bool = False) -> Iterator[Progress]:
    """Say when kernels are being compiled, and show a bar on a terminal if the work runs long.

    `streaming` says that results go to standard output meanwhile. If that is the terminal too, a
    bar would be mixed into them, so there is none.

    Yields
    ------
    callable
        ``progress(stage, done, total)``, where `total` is None if it is not known.
    """
    from nearkin.engine.compile import on_compile

    first_compilation = threading.Lock()

    def announce() -> None:
        if first_compilation.acquire(blocking=False):
            note("Compiling search code for this machine; later runs reuse it.")

    watched = sys.stderr.isatty() and not (streaming and sys.stdout.isatty())
    with on_compile(announce), _progress_bar() if watched else nullcontext(no_progress) as progress:
        yield progress


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks = {"Working": bar.add_task("Working", total=None)}

    def progress(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            bar.remove_task(tasks.popitem()[1])
            tasks[stage] = bar.add_task(stage, total=total)
        bar.update(tasks[stage], completed=done, total=total)

    delay = threading.Timer(_SECONDS_BEFORE_BAR, bar.start)
    delay.start()
    try:
        yield progress
    finally:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()
