"""The methods that return neighbours, and the estimator that offers nothing else."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config

from nearkin.learn.arrays import Floats, Integers
from nearkin.neighbors.base import NeighborsBase, radii_for
from nearkin.neighbors.search.precomputed import require_entries
from nearkin.neighbors.search.runs import Runs


class KNeighborsQueries(NeighborsBase):
    """Questions about the k nearest training points."""

    n_neighbors: Any

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest training points, ordered by distance and then by row.

        Parameters
        ----------
        X
            The queries. None asks about each training point, which is not its own neighbour.
        n_neighbors
            How many to find, if not the estimator's own number.
        return_distance
            Whether to return the distances before the indices.

        Returns
        -------
        distances, indices
            Each of shape (queries, n_neighbors).

        Examples
        --------
        >>> NearestNeighbors().fit([[0], [3], [4]]).kneighbors([[5]], n_neighbors=2)
        (array([[1., 2.]]), array([[2, 1]]))
        """
        queries = self._check_queries(X)
        k, search = self._check_k(n_neighbors, queries), self._fitted_search()
        distances, indices = search.query_others(k) if X is None else search.query(queries, k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return :meth:`kneighbors` as a sparse matrix, with a column for each training point.

        Its entries are ones if ``mode`` is ``"connectivity"``, and distances if ``"distance"``.

        Examples
        --------
        >>> NearestNeighbors(n_neighbors=1).fit([[0], [3], [4]]).kneighbors_graph([[1]]).toarray()
        array([[1., 0., 0.]])
        """
        _check_mode(mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        return _graph(distances.ravel(), indices.ravel(), offsets, mode, self.n_samples_fit_)

    def _own_k(self) -> Any:
        return self.n_neighbors

    def _check_k(self, k: Any, queries: Any) -> int:
        k = self._own_k() if k is None else k
        if not isinstance(k, int | Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if k < 1:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        own = queries is None
        if own:
            queries = self._search.points
        if k > self.n_samples_fit_ - own:
            raise ValueError(
                f"Expected n_neighbors {'<' if own else '<='} n_samples_fit, but n_neighbors = {k},"
                f" n_samples_fit = {self.n_samples_fit_}, n_samples = {queries.shape[0]}"
            )
        if self.metric == "precomputed" and issparse(queries):
            require_entries(queries, int(k) + own)
        return int(k)


class RadiusQueries(NeighborsBase):
    """Questions about the training points within a radius."""

    radius: float

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training points within a radius of each query, the boundary included.

        Parameters
        ----------
        X
            The queries. None asks about each training point, which is not its own neighbour.
        radius
            One number or one for each query, if not the estimator's own.
        return_distance
            Whether to return the distances before the indices.
        sort_results
            Order each query's neighbours by distance instead of by row.

        Returns
        -------
        distances, indices
            Each an array that holds one array for each query.

        Examples
        --------
        >>> distances, indices = NearestNeighbors().fit([[0], [3], [4]]).radius_neighbors([[5]], 2)
        >>> distances[0], indices[0]
        (array([2., 1.]), array([1, 2]))
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        runs = self._within(X, radius, by_row=not sort_results)
        indices = runs.split(runs.indices)
        return (runs.split(runs.distances), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Return :meth:`radius_neighbors` as a sparse matrix, a column for each training point.

        Its entries are ones if ``mode`` is ``"connectivity"``, and distances if ``"distance"``.

        Examples
        --------
        >>> NearestNeighbors(radius=2).fit([[0], [3], [4]]).radius_neighbors_graph([[5]]).toarray()
        array([[0., 1., 1.]])
        """
        _check_mode(mode)
        runs = self._within(X, radius, by_row=not (sort_results and mode == "distance"))
        return _graph(*runs, mode, self.n_samples_fit_)

    def _within(self, X: Any, radius: Any, by_row: bool) -> Runs:
        search = self._fitted_search()
        queries = search.points if X is None else self._check_queries(X)
        radii = radii_for(self.radius if radius is None else radius, queries.shape[0])
        runs = search.within(queries, radii, by_row)
        return runs.without(np.arange(len(search))) if X is None else runs


class NearestNeighbors(KNeighborsQueries, RadiusQueries):
    """Find neighbours, by number or by radius.

    Parameters
    ----------
    n_neighbors, radius
        What the queries use when not told otherwise.
    algorithm, leaf_size
        Checked as scikit-learn checks them, but the engine chooses its own method. Only a metric
        function's input type and the ``braycurtis`` formula follow ``algorithm``, as they do there.
    metric, p, metric_params
        Any name in ``VALID_METRICS``, a function of two rows, or a ``DistanceMetric``; the power of
        the Minkowski metric; and the metric's other parameters.
    n_jobs
        The number of threads. None means every core.

    Attributes
    ----------
    effective_metric_, effective_metric_params_
        The metric in use: ``"euclidean"`` for Minkowski with ``p=2``, for instance.
    n_samples_fit_, n_features_in_, feature_names_in_
        The shape of the training points, and their column names if they had any.

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=1).fit([[0], [3], [4]]).kneighbors(return_distance=False).T
    array([[1, 2, 1]])
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of X. ``y`` is ignored.

        Examples
        --------
        >>> NearestNeighbors().fit([[0], [3], [4]]).n_samples_fit_
        3
        """
        with self._fitting(X):
            return self


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" '
            "instead"
        )


def _graph(distances: Floats, indices: Integers, offsets: Integers, mode: str, columns: int) -> Any:
    if mode == "connectivity":
        distances.fill(1)
    container = csr_array if get_config()["sparse_interface"] == "sparray" else csr_matrix
    return container((distances, indices, offsets), shape=(len(offsets) - 1, columns))
