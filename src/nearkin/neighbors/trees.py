"""``KDTree`` and ``BallTree``: two names for one search, each with its own list of metrics."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import DistanceMetric
from sklearn.utils import check_array

from nearkin.learn.arrays import Floats
from nearkin.neighbors.base import plain_table, radii_for
from nearkin.neighbors.search import make_search
from nearkin.neighbors.search.metrics import VALID_METRICS


class _Tree:
    valid_metrics: ClassVar[list[str]]

    def __init__(
        self,
        X: Any,
        leaf_size: int = 40,
        metric: Any = "minkowski",
        sample_weight: Any = None,
        **kwargs: Any,
    ) -> None:
        if leaf_size < 1:
            raise ValueError("leaf_size must be greater than or equal to 1")
        name = "pyfunc" if callable(metric) else metric
        if name not in self.valid_metrics and not isinstance(metric, DistanceMetric):
            raise ValueError(f"metric {metric!r} is not valid for {type(self).__name__}")
        self.sample_weight = sample_weight
        self._points = _as_table(X)
        self._search = make_search(self._points, metric, kwargs, "ball_tree")

    @property
    def data(self) -> Floats:
        """The stored points, as float64.

        Examples
        --------
        >>> KDTree([[0, 3]]).data
        array([[0., 3.]])
        """
        return np.asarray(self._points, np.float64)

    def query(
        self,
        X: Any,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """Find each query's k nearest points, ordered by distance and then by row.

        Parameters
        ----------
        X
            The queries, one in each row.
        k
            How many neighbours to find.
        return_distance
            Whether to return the distances before the indices.
        dualtree, breadth_first, sort_results
            Unused: none of them changes the answer.

        Examples
        --------
        >>> KDTree([[0], [3], [4]]).query([[5]], k=2)
        (array([[1., 2.]]), array([[2, 1]]))
        """
        queries = self._check_queries(X)
        if not 1 <= k <= len(self._search):
            raise ValueError(
                "k must be less than or equal to the number of training points, and at least 1"
            )
        distances, indices = self._search.query(queries, k)
        return (distances, indices) if return_distance else indices

    def query_radius(
        self,
        X: Any,
        r: Any,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """Find the points within a radius of each query, the boundary included.

        Parameters
        ----------
        X
            The queries, one in each row.
        r
            One radius, or one for each query.
        return_distance
            Whether to return the distances *after* the indices.
        count_only
            Return only the number of points found for each query.
        sort_results
            Order each query's neighbours by distance instead of by row.

        Examples
        --------
        >>> KDTree([[0], [3], [4]]).query_radius([[5]], r=2)[0]
        array([1, 2])
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be true")
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True")
        queries = self._check_queries(X)
        radii = radii_for(r, queries.shape[0])
        if count_only:
            return self._search.count_within(queries, radii)
        runs = self._search.within(queries, radii, by_row=not sort_results)
        indices = runs.split(runs.indices)
        return (indices, runs.split(runs.distances)) if return_distance else indices

    def _check_queries(self, X: Any) -> NDArray[Any]:
        queries = _as_table(X)
        if queries.shape[1] != self._points.shape[1]:
            raise ValueError("query data dimension must match training data dimension")
        return queries


class KDTree(_Tree):
    """Search for neighbours under a Minkowski metric.

    Parameters
    ----------
    X
        The points, one in each row.
    leaf_size, sample_weight
        Unused: neither changes the answer to a query.
    metric
        One of ``valid_metrics``, or a ``DistanceMetric``.
    **kwargs
        The metric's parameters, such as ``p``.

    Examples
    --------
    >>> KDTree([[0, 0], [3, 4]], metric="manhattan").query([[4, 5]])
    (array([[2.]]), array([[1]]))
    """

    valid_metrics: ClassVar[list[str]] = VALID_METRICS["kd_tree"]


class BallTree(_Tree):
    """Search for neighbours under any true metric, or a function of two rows.

    Parameters
    ----------
    X, leaf_size, metric, sample_weight, **kwargs
        As for :class:`KDTree`.

    Examples
    --------
    >>> paris, london = np.radians([[48.86, 2.35]]), np.radians([[51.51, -0.13]])
    >>> angles, _ = BallTree(paris, metric="haversine").query(london)
    >>> round(6371 * angles.item())
    343
    """

    valid_metrics: ClassVar[list[str]] = VALID_METRICS["ball_tree"]


def _as_table(X: Any) -> NDArray[Any]:
    table = plain_table(X)
    return check_array(X, ensure_all_finite=False) if table is None else table
