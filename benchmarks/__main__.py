"""Race nearkin against the installed peers, check the answers and print the ratios."""

import argparse
import json
import re
import sys
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import machine
from benchmarks.results import Bench, Row, Unavailable
from benchmarks.table import HEADINGS, Record, cells
from benchmarks.workloads import all_rows


def measure(row: Row, bench: Bench) -> Record:
    """Run one row. A wrong answer or a crash is recorded, so that the other rows still run."""
    record: Record = {"name": row.name, "target": row.target, "peer": row.peer}
    start = time.perf_counter()
    try:
        result = row.measure(bench)
    except Unavailable as reason:
        record |= {"verdict": "skipped", "reason": str(reason)}
    except Exception as error:
        traceback.print_exc()
        verdict = "wrong" if isinstance(error, AssertionError) else "failed"
        record |= {"verdict": verdict, "reason": " ".join(str(error).split())[:100]}
    else:
        verdict = "right" if row.target is None else "met" if result.ratio >= row.target else "lost"
        record |= asdict(result) | {"ratio": result.ratio, "verdict": verdict}
    return record | {"seconds_to_measure": time.perf_counter() - start}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="real data; rows that lack theirs are skipped")
    add("--only", default="", metavar="PATTERN", help="rows whose name this regex is found in")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--list", action="store_true", help="name the rows and run none")
    add(
        "--patience",
        type=float,
        default=Bench.patience,
        metavar="SECONDS",
        help="time a peer's search on a slice if it would take longer (default %(default)s)",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the chosen rows. The exit status is 1 if any gave a wrong answer or crashed."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.data and not options.data.is_dir():
        parser.error(f"--data: {options.data} is not a folder")
    try:
        rows = [row for row in all_rows() if re.search(options.only, row.name)]
    except re.error as error:
        parser.error(f"--only: {error}")
    if not rows:
        parser.error(f"no row's name matches {options.only!r}; --list names them")
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0

    width = max(len(row.name) for row in rows)
    line = f"{{:<{width}}} {{:>9}} {{:>9}} {{:>7}} {{:>6}}  {{:<7}} {{:>19}}  {{}}"
    print(line.format(*HEADINGS))
    records: list[Record] = []
    run = {"machine": machine.describe(), "rows": records}
    with TemporaryDirectory(prefix="nearkin-benchmark-") as scratch:
        bench = Bench(options.data, Path(scratch), options.patience)
        for row in rows:
            records.append(measure(row, bench))
            print(line.format(*cells(records[-1])), flush=True)
            if options.json:
                options.json.write_text(json.dumps(run, indent=1))

    verdicts = Counter(record["verdict"] for record in records)
    seconds = sum(record["seconds_to_measure"] for record in records)
    print(*(f"{count} {verdict}" for verdict, count in verdicts.items()), sep=", ", end="")
    print(f" in {seconds:.0f} s")
    return int(verdicts["wrong"] + verdicts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
