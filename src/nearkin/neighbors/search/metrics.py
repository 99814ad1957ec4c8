"""scikit-learn's metrics: their names and parameters, and which of them it accepts where."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse

from nearkin.learn.arrays import Floats

BOOLEAN_METRICS = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath"]
POWERS = {
    **dict.fromkeys(["euclidean", "l2"], 2),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1),
    **dict.fromkeys(["chebyshev", "infinity"], math.inf),
}
_MINKOWSKI = [*POWERS, "minkowski", "p"]
_TRUE_METRICS = [
    *_MINKOWSKI,
    *BOOLEAN_METRICS,
    *["braycurtis", "canberra", "hamming", "haversine", "mahalanobis", "seuclidean"],
]
_BRUTE_ONLY = ["correlation", "cosine", "nan_euclidean", "precomputed", "sqeuclidean", "yule"]

VALID_METRICS = {
    "kd_tree": _MINKOWSKI,
    "ball_tree": [*_TRUE_METRICS, "pyfunc", "sokalmichener"],
    "brute": sorted({*_TRUE_METRICS, *_BRUTE_ONLY} - {"infinity", "p"}),
}
VALID_METRICS_SPARSE = {
    "kd_tree": [],
    "ball_tree": [],
    "brute": ["cityblock", "cosine", "euclidean", "l1", "l2", "manhattan", "precomputed"],
}
METRIC_NAMES = frozenset(name for names in VALID_METRICS.values() for name in names)


def effective_metric(
    metric: Any, p: float | None, metric_params: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """Fold ``p`` into the metric's parameters, and call a plain Minkowski metric by its name."""
    params = dict(metric_params or {})
    if "p" in params and p is not None:
        message = "Parameter p is found in metric_params, so the estimator's own p is ignored."
        warnings.warn(message, SyntaxWarning, stacklevel=4)
    if metric != "minkowski":
        return metric, params
    p, weights = params.pop("p", p), params.pop("w", None)
    if p is None:
        raise ValueError("metric='minkowski' needs p, as a parameter or in metric_params.")
    if weights is None and p in POWERS.values():
        return next(name for name, power in POWERS.items() if power == p), params
    return metric, {**params, "p": p, "w": weights}


def array_parameter(params: dict[str, Any], name: str, shape: tuple[int, ...]) -> Floats:
    """Return a metric's required parameter, as finite numbers in this shape."""
    if params.get(name) is None:
        raise ValueError(f"This metric needs the parameter {name!r}, of shape {shape}.")
    value = np.asarray(params[name], np.float64)
    if value.shape != shape or not np.isfinite(value).all():
        raise ValueError(f"{name} must be finite and of shape {shape}; its shape is {value.shape}.")
    return value


def inverse_covariance(params: dict[str, Any], width: int) -> Floats:
    """Return the Mahalanobis metric's ``VI``, or the inverse of its ``V``."""
    if params.get("VI") is None and "V" in params:
        return np.linalg.inv(array_parameter(params, "V", (width, width))).astype(np.float64)
    return array_parameter(params, "VI", (width, width))


def peer_uses_tree(algorithm: str, points: Any) -> bool:
    """Tell whether scikit-learn would build a tree, which measures some metrics its own way."""
    is_tree = points.shape[1] <= 15 if algorithm == "auto" else algorithm != "brute"
    return bool(is_tree and not issparse(points))


def check_combination(algorithm: str, metric: Any, params: dict[str, Any], sparse: bool) -> None:
    """Refuse, or warn of, what scikit-learn does, so that code behaves alike under both."""
    is_tree = algorithm not in ("auto", "brute")
    if callable(metric) and algorithm == "kd_tree":
        raise ValueError(f"kd_tree does not support callable metric {metric!r}.")
    if isinstance(metric, str):
        if algorithm != "auto" and metric not in VALID_METRICS[algorithm]:
            raise ValueError(f"Metric {metric!r} not valid: see VALID_METRICS[{algorithm!r}].")
        if sparse and metric not in VALID_METRICS_SPARSE["brute"]:
            raise ValueError(
                f"Metric {metric!r} not valid for sparse input. See VALID_METRICS_SPARSE['brute']."
            )
    if sparse and is_tree:
        warnings.warn("cannot use tree with sparse input: using brute force", stacklevel=4)
    if metric != "minkowski":
        return
    if params["p"] < 1:
        if is_tree:
            raise ValueError(
                f'algorithm="{algorithm}" does not support 0 < p < 1 for the Minkowski metric. '
                'To resolve this problem either set p >= 1 or algorithm="brute".'
            )
        warnings.warn(
            "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. "
            "Continuing the execution with `algorithm='brute'`.",
            stacklevel=4,
        )
    if algorithm == "kd_tree" and params["w"] is not None:
        raise ValueError(
            "algorithm='kd_tree' is not valid for metric='minkowski' with a weight parameter 'w': "
            "try algorithm='ball_tree' or algorithm='brute' instead."
        )
