"""What all the estimators share: checking input, and fitting a search.

scikit-learn's own validation costs more than a small search does. So plain numeric input is
recognised here, and everything else, every mistake included, is passed on to it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.learn.arrays import Floats
from nearkin.limits import require_memory
from nearkin.neighbors.parameters import RULES, Rule, check_parameters, thread_count
from nearkin.neighbors.search import Search, make_search
from nearkin.neighbors.search.metrics import check_combination, effective_metric
from nearkin.neighbors.search.precomputed import check_distances


def plain_table(X: Any) -> NDArray[Any] | None:
    """Return X as an array, if it is an array or list holding a table of real numbers."""
    if type(X) is list:
        X = np.asarray(X)
        if X.dtype == object:  # such as a database's decimals, which scikit-learn's check lets by
            X = X.astype(np.float64)
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
    return X if is_plain else None


def radii_for(radius: Any, count: int) -> Floats:
    """Return one radius for each query, from that or from one number."""
    radii = np.asarray(radius, np.float64)
    if radii.size != 1 and radii.shape != (count,):
        raise ValueError(
            f"The radius must be one number or of shape ({count},), not {radii.shape}."
        )
    least = radii.item() if radii.size == 1 else radii.min()
    if not least >= 0:
        raise ValueError(f"The radius must be at least 0, not {least}.")
    return np.full(count, least) if radii.size == 1 else radii


class NeighborsBase(MultiOutputMixin, BaseEstimator):
    """An estimator that holds a search of its training points."""

    _rules: ClassVar[Mapping[str, Rule]] = RULES

    algorithm: str
    metric: Any
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    p: float | None

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep each of ``__init__``'s arguments, unchanged, under its own name."""
        self.__dict__.update(arguments)
        del self.self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[None]:
        """Fit the search, then run the block. If either fails, the last fit stays whole."""
        before = dict(vars(self))
        try:
            self._fit_search(X)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fit_search(self, X: Any) -> None:
        check_parameters(type(self).__name__, vars(self), self._rules)
        metric, params = effective_metric(self.metric, self.p, self.metric_params)
        search = None
        if isinstance(X, NeighborsBase) or hasattr(type(X), "query_radius"):  # already searchable
            search = getattr(X, "_search", None)
            X = np.asarray(X.data) if search is None else search.points
        points = self._check_points(X, reset=True)
        check_combination(self.algorithm, metric, params, issparse(points))
        if search is None:
            search = make_search(points, metric, params, self.algorithm)
        self._search: Search = search
        self.effective_metric_, self.effective_metric_params_ = metric, params
        self.n_samples_fit_ = points.shape[0]

    def _fitted_search(self) -> Search:
        if "_search" not in vars(self):
            check_is_fitted(self, "_search")
        return self._search.using(thread_count(self.n_jobs))

    def _check_queries(self, X: Any) -> Any:
        """Return X ready to be searched for; None stands for the training points."""
        stored = self._fitted_search().points
        if X is None:
            return None
        queries = self._check_points(X, reset=False)
        if issparse(queries) and not issparse(stored) and self.metric != "precomputed":
            if self.algorithm not in ("auto", "brute"):
                raise ValueError(f"{self.algorithm} does not work with sparse matrices.")
            require_memory(8 * queries.shape[0] * queries.shape[1], "the queries as a dense array")
            return queries.toarray()
        return queries

    def _check_points(self, X: Any, reset: bool) -> Any:
        """Check all but finiteness, which each search does in its own way."""
        names = vars(self).get("feature_names_in_")
        if self.metric == "precomputed":
            X = check_distances(X)
            self.__dict__.pop("feature_names_in_", None)
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if names is None:
            table = plain_table(X)
        elif not reset and list(getattr(X, "columns", ())) == names.tolist():
            table = None if issparse(self._search.points) else plain_table(np.asarray(X))
        else:
            table = None
        if table is not None and (reset or table.shape[1] == self.n_features_in_):
            self.n_features_in_: int = table.shape[1]
            return table
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
