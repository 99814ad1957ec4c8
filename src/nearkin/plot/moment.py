"""Replays a search's steps, to give what a picture of one moment must show."""

from dataclasses import dataclass, field
from math import inf

from nearkin.textbook import Keep, Measure, Node, Prune, Search


@dataclass
class Moment:
    """The state of a search after some of its steps."""

    reached: set[Node] = field(default_factory=set)
    measured: list[Node] = field(default_factory=list)
    kept: set[Node] = field(default_factory=set)
    pruned: list[Node] = field(default_factory=list)  # the roots of the skipped subtrees
    radius: float = inf
    current: Node | None = None


def moment_after(search: Search, steps: int | None) -> Moment:
    """Replay the first `steps` steps. None gives the finished search, with no current node."""
    if steps is not None and not 0 <= steps <= len(search.steps):
        raise ValueError(f"step must be from 0 to {len(search.steps)}, not {steps}")
    moment = Moment()
    for step in search.steps[:steps]:
        moment.reached.add(step.node)
        match step:
            case Measure():
                moment.measured.append(step.node)
            case Keep():
                moment.kept.add(step.node)
                moment.kept -= {step.dropped}
                moment.radius = step.radius
            case Prune():
                moment.pruned.append(step.child)
    if steps:
        moment.current = search.steps[steps - 1].node
    return moment
