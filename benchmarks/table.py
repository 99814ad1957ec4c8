"""One measured row as the cells of a table, for the terminal and the docs alike."""

from typing import Any

Record = dict[str, Any]

HEADINGS = ("row", "nearkin", "other", "ratio", "target", "verdict", "peak memory", "held against")


def amount(value: float | None, unit: str) -> str:
    """Write seconds or bytes to three figures."""
    if value is None:
        return "-"
    steps = {"s": {"s": 1.0, "ms": 1e-3, "µs": 1e-6}, "B": {"GB": 1e9, "MB": 1e6}}[unit]
    name = next((name for name, size in steps.items() if value >= size), list(steps)[-1])
    scaled = value / steps[name]
    return f"{scaled:.{0 if scaled >= 100 else 1 if scaled >= 10 else 2}f} {name}"


def cells(record: Record) -> tuple[str, ...]:
    """Return the text under each of ``HEADINGS``. A ``~`` marks a time scaled up from a slice."""
    target = "-" if record["target"] is None else f"{record['target']:.3g}x"
    if "ratio" not in record:
        return record["name"], "-", "-", "-", target, record["verdict"], "-", record["reason"]
    ratio = record["ratio"]
    peaks = [
        amount(record[side], "B") for side in ("peak", "their_peak") if record[side] is not None
    ]
    return (
        record["name"],
        amount(record["ours"], record["unit"]),
        "~" * record["estimated"] + amount(record["theirs"], record["unit"]),
        f"{ratio:.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f}x",
        target,
        record["verdict"],
        " vs ".join(peaks) or "-",
        record["against"],
    )
