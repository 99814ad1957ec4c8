"""What a user may say about a table model, and the recipe that results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

Metric = Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"]
Scale = Literal["none", "standard", "minmax", "relevance"]
Task = Literal["classification", "regression"]
Ties = Literal["share", "first"]
Weights = Literal["uniform", "distance"]

Progress = Callable[[str, int, int | None], None]
"""Told the name of a stage of the work, how much of it is done, and its size if that is known."""

_CHOICES = {"metric": Metric, "scale": Scale, "task": Task, "ties": Ties, "weights": Weights}
_POWERS = {"manhattan": 1.0, "chebyshev": math.inf}


def no_progress(stage: str, done: int, total: int | None) -> None:
    """Take no notice of progress."""


@dataclass(frozen=True)
class Settings:
    """The options of :class:`nearkin.TableModel`. None leaves a choice to the data."""

    k: int | None = None
    weights: Weights | None = None
    scale: Scale | None = None
    metric: Metric | None = None
    p: float | None = None
    ties: Ties = "share"
    balanced: bool = False
    task: Task | None = None
    features: Sequence[str | int] | None = None
    ignore: Sequence[str | int] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in get_args(choices) and (value is not None or name == "ties"):
                allowed = ", ".join(get_args(choices))
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
        if self.k is not None:
            self._set("k", _whole_number("k", self.k, least=1))
        self._set("seed", _whole_number("seed", self.seed, least=0))
        self._set("balanced", bool(self.balanced))
        for name in ("features", "ignore"):
            if (columns := getattr(self, name)) is not None:
                listed = [columns] if isinstance(columns, str | Integral) else columns
                self._set(name, tuple(str(column) for column in listed))
        self._settle_metric()

    def _settle_metric(self) -> None:
        if self.p is not None:
            if not isinstance(self.p, Real) or not float(self.p) >= 1:
                raise ValueError(f"p must be 1 or more, not {self.p!r}")
            if self.metric not in (None, "minkowski"):
                raise ValueError(f"p belongs to the minkowski metric, not to {self.metric}")
            finite = math.isfinite(self.p)
            self._set("metric", "minkowski" if finite else "chebyshev")
            self._set("p", float(self.p) if finite else None)
        elif self.metric == "minkowski":
            self._set("p", 2.0)
        if self.metric == "haversine":
            if self.scale not in (None, "none"):
                raise ValueError("the haversine metric needs degrees as they are: use scale none")
            self._set("scale", "none")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Recipe:
    """How a fitted model finds and weighs neighbours: the settings, with every choice made.

    Examples
    --------
    >>> Recipe(5, "distance", "standard", "euclidean").k
    5
    """

    k: int
    weights: Weights
    scale: Scale
    metric: Metric
    p: float | None = None

    @property
    def power(self) -> float:
        """The power to which the metric raises each gap.

        Examples
        --------
        >>> Recipe(5, "uniform", "none", "manhattan").power
        1.0
        """
        return self.p or _POWERS.get(self.metric, 2.0)


def _whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
