"""The progress bar and the compiling notice."""

import io
import subprocess
import sys
import threading

import pytest

from nearkin.cli import console
from nearkin.engine.compile import kernel


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.drawn = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "Predicting" in text:
            self.drawn.set()
        return super().write(text)


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(console, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with console.working() as progress:
        progress("Predicting", 1, 4)
        assert terminal.drawn.wait(60)


def test_only_python_writes_to_standard_error():
    program = """
import os
from nearkin.cli import console
console.hide_native_output()
os.write(2, b"thread panicked")
console.note("damaged")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr == "damaged\n"


def test_a_pipe_gets_only_one_compiling_notice(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    @kernel
    def double(number):
        return 2 * number

    with console.working() as progress:
        progress("Predicting", 1, 4)
        assert (double(1), double(1.5)) == (2, 3)
    out, err = capsys.readouterr()
    assert (out, [line.split()[0] for line in err.splitlines()]) == ("", ["Compiling"])
