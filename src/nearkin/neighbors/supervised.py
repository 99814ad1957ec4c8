"""Fitting to targets: one ``Labels`` or ``Values`` for each column of y."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from nearkin.engine.groups import Groups
from nearkin.learn import encode_labels
from nearkin.learn.labels import Labels
from nearkin.learn.pool import Arrays
from nearkin.learn.values import Values
from nearkin.neighbors.base import NeighborsBase


def check_y(estimator: NeighborsBase, y: Any) -> NDArray[Any]:
    """Return y as an array with a finite value, or a row of them, for each training point."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(
            f"This {name} estimator requires y to be passed, but the target y is None."
        )
    if not issparse(y):
        array = np.asarray(y)
        kind = array.dtype.kind
        if array.shape == (estimator.n_samples_fit_,) and (
            kind in "iubU" or (kind == "f" and np.isfinite(array).all())
        ):
            return array
    checked: NDArray[Any] = check_array(
        y, ensure_2d=False, dtype=None, input_name="y", estimator=estimator
    )
    check_consistent_length(range(estimator.n_samples_fit_), checked)
    return checked


class Classifying(ClassifierMixin, NeighborsBase):
    """An estimator whose targets are classes."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _fit_targets(self, y: NDArray[Any], groups: Groups | None = None) -> None:
        if y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; try y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            y = y[:, 0]
        encoded = [encode_labels(column) for column in y.reshape(len(y), -1).T]
        if y.ndim == 2 or not _are_plainly_classes(encoded[0][0], len(y)):
            check_classification_targets(y.reshape(len(y), -1))
        self.outputs_2d_ = y.ndim == 2
        self._classes = [classes for classes, _ in encoded]
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]

        given: Any = getattr(self, "class_weight", None)
        each = list(given) if np.ndim(given) else [given] * len(encoded)
        if len(each) != len(encoded):
            raise ValueError(f"class_weight has {len(each)} dicts for {len(encoded)} outputs.")
        self._targets = []
        for (classes, codes), weight in zip(encoded, each, strict=True):
            if isinstance(weight, dict):
                weight = _weight_of_each(classes, weight)
            self._targets.append(Labels(codes, len(classes), weight, groups))

    def _as_y(self, winners: Arrays) -> NDArray[Any]:
        """Turn each output's codes back into labels."""
        columns = [classes[codes] for classes, codes in zip(self._classes, winners, strict=True)]
        return np.stack(columns, axis=1) if self.outputs_2d_ else columns[0]


class Regressing(RegressorMixin, NeighborsBase):
    """An estimator whose targets are numbers."""

    def _fit_targets(self, y: NDArray[Any], groups: Groups | None = None) -> None:
        self._targets = [Values(column, groups) for column in y.reshape(len(y), -1).T]
        self._outputs_2d = y.ndim == 2

    def _as_y(self, means: Arrays) -> NDArray[Any]:
        return np.stack(means, axis=1) if self._outputs_2d else means[0]


def _weight_of_each(classes: NDArray[Any], given: dict[Any, float]) -> list[float]:
    """Look up each class, 1 by default. scikit-learn's own helper misses labels such as "0"."""
    labels = classes.tolist()
    if (absent := [label for label in labels if label not in given]) and given.keys() - labels:
        raise ValueError(f"The classes, {absent}, are not in class_weight, which names others.")
    return [given.get(label, 1.0) for label in labels]


def _are_plainly_classes(classes: NDArray[Any], rows: int) -> bool:
    """Tell whether scikit-learn would take these labels without an error or a warning."""
    if rows > 20 and 2 * len(classes) > rows:
        return False
    if classes.dtype.kind == "f":
        return bool((classes % 1 == 0).all())
    return classes.dtype.kind in "iubU" or isinstance(classes[0], str)
