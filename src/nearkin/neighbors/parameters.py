"""The values that each parameter may take, checked in a few microseconds."""

from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import DistanceMetric

from nearkin.engine.threads import usable_threads
from nearkin.learn import WEIGHTINGS
from nearkin.learn.pool import TIES
from nearkin.neighbors.search.metrics import METRIC_NAMES

MOST_CANDIDATES = 1_000_000


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value; like scikit-learn's, it is both errors."""


class Rule(NamedTuple):
    """A test of a value, and how to describe the values that pass."""

    allows: Callable[[Any], object]
    description: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.description} or {other.description}",
        )


def _one_of(names: Collection[str]) -> Rule:
    listed = ", ".join(map(repr, sorted(names)))
    return Rule(lambda value: isinstance(value, str) and value in names, f"a str among {listed}")


def _a(kind: Any, description: str, test: Callable[[Any], object] = lambda _: True) -> Rule:
    return Rule(lambda value: isinstance(value, kind) and test(value), description)


def several(rule: Rule) -> Rule:
    """Allow a list, tuple, range or array of one or more values that each pass ``rule``."""
    return _a(
        (list, tuple, range, np.ndarray),
        f"a sequence of 1 to {MOST_CANDIDATES:,} items, each {rule.description}",
        lambda values: 0 < len(values) <= MOST_CANDIDATES and all(map(rule.allows, values)),
    )


_NONE = _a(type(None), "None")
_FUNCTION = Rule(callable, "a callable")
_BOOLEAN = _a((bool, np.bool_), "a bool")
COUNT = _a(Integral, "an int of at least 1", lambda value: value >= 1)
WEIGHTS = _one_of(WEIGHTINGS) | _FUNCTION | _NONE

RULES = {
    "algorithm": _one_of(["auto", "ball_tree", "kd_tree", "brute"]),
    "class_weight": _NONE
    | _one_of(["balanced"])
    | _a(dict, "a dict")
    | several(_a(dict, "a dict")),
    "contamination": _one_of(["auto"]) | _a(Real, "a float in (0, 0.5]", lambda x: 0 < x <= 0.5),
    "include_self": _BOOLEAN | _one_of(["auto"]),
    "leaf_size": COUNT,
    "metric": _one_of(METRIC_NAMES) | _FUNCTION | _a(DistanceMetric, "a DistanceMetric"),
    "metric_params": _NONE | _a(dict, "a dict"),
    "mode": _one_of(["connectivity", "distance"]),
    "n_jobs": _NONE | _a(Integral, "an int other than 0", bool),
    "n_neighbors": COUNT | _NONE,
    "novelty": _BOOLEAN,
    "outlier_label": _NONE | _a((Integral, str), "a label") | _a(Collection, "a list of labels"),
    "p": _a(Real, "a float above 0", lambda value: value > 0) | _NONE,
    "radius": _a(Real, "a float of at least 0", lambda value: value >= 0) | _NONE,
    "scoring": _NONE | _a(str, "a scorer's name") | _FUNCTION,
    "ties": _one_of(TIES),
    "weights": WEIGHTS,
}


def check_parameters(owner: str, values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise for the first of ``values`` that breaks the rule of the same name."""
    for name, value in values.items():
        if name in rules and not rules[name].allows(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {rules[name].description}. "
                f"Got {value!r} instead."
            )


def thread_count(n_jobs: int | None) -> int | None:
    """Translate joblib's way of counting; None and -1 both mean every core."""
    if n_jobs is None or n_jobs == -1:
        return None
    return int(n_jobs if n_jobs >= 0 else max(1, usable_threads(None) + 1 + n_jobs))
