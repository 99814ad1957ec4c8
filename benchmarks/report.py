"""Write a run's table and chart into docs/performance.md, between its marker comments."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from benchmarks.table import HEADINGS, Record, cells

START, END = "<!-- benchmark:start -->", "<!-- benchmark:end -->"
_CHART = "images/performance.png"
_LOOKS = {"met": ("#0072B2", "o"), "lost": ("#D55E00", "X")}


def _by_topic(records: list[Record]) -> dict[str, list[Record]]:
    topics: dict[str, list[Record]] = {}
    for record in records:
        topic, _, name = record["name"].partition("/")
        topics.setdefault(topic, []).append(record | {"name": name})
    return topics


def _line(texts: Sequence[str]) -> str:
    marked = (f"**{text}**" if text in ("lost", "wrong", "failed") else text for text in texts)
    return "| " + " | ".join(text.replace("|", r"\|").replace("~", "≈") for text in marked) + " |"


def markdown(run: dict[str, Any]) -> str:
    """Return the machine, the tally of verdicts, the chart and a table for each topic."""
    machine = run["machine"]
    dot_product = "with" if machine["int8_dot_product"] else "without"
    verdicts = Counter(record["verdict"] for record in run["rows"])
    lines = [
        f"Measured on {machine['cores']} cores ({machine['processor']}), {dot_product} int8"
        " dot-product instructions. Versions: "
        + ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
        + ".",
        "",
        f"Of {len(run['rows'])} rows: "
        + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        + ". The ratio is the other side's cost over nearkin's. A row is *lost* when it falls short"
        " of its target, even if nearkin is the faster; *right* marks a row with no target whose"
        " answer was checked. ≈ marks a time scaled up from a slice of the work.",
        "",
        f"![Each row's speed over its fastest peer, by topic]({_CHART})",
    ]
    for topic, records in _by_topic(run["rows"]).items():
        lines += ["", f"### {topic}", "", _line(HEADINGS), "|---|--:|--:|--:|--:|---|--:|---|"]
        lines += [_line(cells(record)) for record in records]
    return "\n".join(lines)


def chart(records: list[Record]) -> Figure:
    """Draw a mark for each race against a peer, on a line for each topic."""
    topics = _by_topic([r for r in records if r["peer"] and r["verdict"] in _LOOKS])
    figure = Figure(figsize=(8, 1.5 + 0.36 * len(topics)), dpi=130, layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="speed over the fastest peer (one mark a row)")
    for line, members in enumerate(topics.values()):
        for place, record in enumerate(members):
            colour, marker = _LOOKS[record["verdict"]]
            height = line + 0.5 * ((place + 0.5) / len(members) - 0.5)
            axes.plot(record["ratio"], height, marker, color=colour, markersize=6, alpha=0.8)
    axes.axvline(1, color="0.3", linewidth=1, zorder=1)

    low, high = axes.get_xlim()
    ticks = [t for t in (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000) if low <= t <= high]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(topics)), list(topics))
    axes.set_ylim(max(len(topics), 1) - 0.4, -0.6)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Line2D([], [], color=c, marker=m, linestyle="") for c, m in _LOOKS.values()]
    figure.legend(keys, ["target met", "target lost"], loc="outside upper right", ncols=2)
    return figure


def main(arguments: Sequence[str] | None = None) -> None:
    """Update the page from one or more runs. A row in a later file replaces its namesake."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="JSON", help="later rows win")
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    options = parser.parse_args(arguments)
    try:
        runs = [json.loads(path.read_text()) for path in options.runs]
        before, _, rest = options.page.read_text("utf-8").partition(START)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    _, end, after = rest.partition(END)
    if not end:
        parser.error(f"{options.page} needs the lines {START} and {END}")
    if any(run["machine"] != runs[0]["machine"] for run in runs):
        parser.error("the runs were made on different machines or versions")

    records = list({record["name"]: record for run in runs for record in run["rows"]}.values())
    picture = options.page.parent / _CHART
    picture.parent.mkdir(exist_ok=True)
    chart(records).savefig(picture)
    section = markdown({"machine": runs[0]["machine"], "rows": records})
    options.page.write_text(f"{before}{START}\n{section}\n{END}{after}", "utf-8")


if __name__ == "__main__":
    main()
