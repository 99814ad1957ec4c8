"""The manual's code runs, and its links lead somewhere."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from nearkin.cli.app import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(nearkin .*)", re.MULTILINE)
LINK = re.compile(r"""(?:\]\(|\b(?:src|href)=")(?!\w+:)([^)"\s]+)""")


def name(page):
    return page.relative_to(ROOT).as_posix()


def steps(page):
    """A page's Python blocks, compiled, and its commands as lists of words, in order."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "python":
            # The blank lines make a traceback point at the right line of the page.
            yield compile("\n" * text.count("\n", 0, block.start(2)) + body, page, "exec")
        elif language in ("console", "sh"):
            for line in COMMAND.findall(body.replace("\\\n", " ")):
                yield shlex.split(line, comments=True)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name)
def test_code_and_commands_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for step in steps(page):
        if isinstance(step, list):
            monkeypatch.setattr(sys, "argv", step)
            with pytest.raises(SystemExit) as stopped:
                main()
            assert stopped.value.code == 0, shlex.join(step)
        else:
            exec(step, namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in LINK.findall(prose(page)) if not resolves(link)] == []
