"""Sets the diagram and the plane side by side under a caption, as a still or an animation."""

from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from nearkin.plot.diagram import Diagram
from nearkin.plot.moment import Moment, moment_after
from nearkin.plot.plane import Plane, key
from nearkin.plot.text import brief, verbatim, wrap
from nearkin.textbook import KDTree, Search, words

MAX_ANIMATED_STEPS = 500
SECONDS_A_STEP = 1.25
WIDTH, HEIGHT = 10.0, 5.6  # inches


def overview(subject: KDTree | Search) -> Figure:
    """Draw a tree or a finished search: the diagram and, in two dimensions, the plane beside it.

    Examples
    --------
    >>> found = KDTree([(2, 3), (5, 4), (9, 6)]).query((2, 4))
    >>> overview(found).get_supxlabel()
    'Nearest: (2, 3) at 1. Computed 2 of 3 distances.'
    """
    stage = Stage(subject)
    stage.show(None)
    return stage.figure


def animation(found: Search) -> FuncAnimation:
    """Animate a search: an opening frame, one frame for each step, and the answer.

    :func:`save` writes it as a GIF, or as a web page with buttons to play and step.

    Examples
    --------
    >>> found = KDTree([(2, 3), (5, 4), (9, 6)]).query((2, 4))
    >>> page = animation(found).to_jshtml()  # for a notebook
    >>> page.count("data:image/png"), len(found.steps)
    (9, 7)
    """
    if len(found.steps) > MAX_ANIMATED_STEPS:
        raise ValueError(
            f"an animation shows at most {MAX_ANIMATED_STEPS} steps, and this search took "
            f"{len(found.steps):,}: draw it as PNG, SVG or PDF, or use a smaller k or fewer points"
        )
    stage = Stage(found)
    frames = [*range(len(found.steps) + 1), None]
    return FuncAnimation(stage.figure, stage.show, frames, interval=1000 * SECONDS_A_STEP)


class Stage:
    """A figure whose layout is fixed, so that nothing shifts from one frame to the next."""

    def __init__(self, subject: KDTree | Search) -> None:
        self._found = subject if isinstance(subject, Search) else None
        tree = subject.tree if isinstance(subject, Search) else subject
        self.figure = Figure(figsize=(WIDTH, HEIGHT))
        self.figure.set_layout_engine("none")
        self._shown: list[Artist] = []
        self._names = [brief(name) for name in tree.names]

        flat = tree.dimensions == 2
        bottom = 0.24 if self._found else 0.1
        height = 0.86 - bottom
        plane_width = height * HEIGHT / WIDTH
        diagram_width = 0.86 - plane_width if flat else 0.98
        diagram_ax = self.figure.add_axes((0.01, bottom - 0.05, diagram_width, height + 0.05))
        self._diagram = Diagram(tree, diagram_ax)
        self._plane = None
        if flat:
            plane_ax = self.figure.add_axes((0.97 - plane_width, bottom, plane_width, height))
            self._plane = Plane(tree, self._found, plane_ax)

        title = words.goal(self._found) if self._found else words.heading(tree)
        self.figure.suptitle(_fit(title, 13, lines=1), y=0.975, fontsize=13)
        if self._found:
            handles, labels = key(in_plane=flat)
            self.figure.legend(
                handles, labels, loc="center", bbox_to_anchor=(0.5, 0.125), ncols=6, frameon=False
            )

    def show(self, step: int | None) -> list[Artist]:
        """Show the moment after `step` steps, or the end, in place of the one shown before."""
        for artist in self._shown:
            artist.remove()
        moment = moment_after(self._found, step) if self._found else Moment()
        self._shown = self._diagram.show(moment)
        if self._found:
            if self._plane:
                self._shown += self._plane.show(moment)
            caption = self._caption(self._found, step)
            self.figure.supxlabel(caption, y=0.052, va="center", fontsize=12, **verbatim(caption))
        return self._shown

    def _caption(self, found: Search, step: int | None) -> str:
        if step is None:
            nearest = words.neighbours(found)
            if len(nearest) > 3:
                nearest = [nearest[0], "...", nearest[-1]]
            answer = f"Nearest: {', '.join(nearest)}."
            if len(answer) > 60:
                return f"{_fit(answer, 12, lines=1)}\n{words.effort(found)}"
            return f"{answer} {words.effort(found)}"
        if step == 0:
            return "Start at the root."
        return _fit(f"{step}. {words.sentence(found.steps[step - 1], self._names)}", 12, lines=2)


def _fit(text: str, size: float, lines: int) -> str:
    wrapped = wrap(text, size, (WIDTH - 0.5) * 72)
    return "\n".join(wrapped[:lines]) + ("…" if len(wrapped) > lines else "")
