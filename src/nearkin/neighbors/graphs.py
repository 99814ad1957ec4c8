"""Neighbourhoods as sparse matrices: two functions and two transformers."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.neighbors.base import NeighborsBase
from nearkin.neighbors.parameters import RULES, check_parameters
from nearkin.neighbors.queries import KNeighborsQueries, NearestNeighbors, RadiusQueries


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Link each row of X to its nearest rows.

    Parameters
    ----------
    X
        The points, or an estimator already fitted to them with the same metric.
    n_neighbors
        The number of links from each row.
    mode
        ``"connectivity"`` for ones, or ``"distance"``.
    include_self
        Whether a row counts as its own neighbour. ``"auto"`` means only for connectivity.
    metric, p, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Returns
    -------
    graph
        A square sparse matrix in CSR form.

    Examples
    --------
    >>> kneighbors_graph([[0], [3], [4]], 1, mode="distance").toarray()
    array([[0., 3., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """
    model, queries = _model_and_queries("kneighbors_graph", locals())
    return model.kneighbors_graph(queries, n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Link each row of X to the rows within a radius of it.

    Parameters
    ----------
    radius
        The length of the longest link.
    X, mode, metric, p, metric_params, include_self, n_jobs
        As for :func:`kneighbors_graph`.

    Returns
    -------
    graph
        A square sparse matrix in CSR form.

    Examples
    --------
    >>> radius_neighbors_graph([[0], [3], [4]], 1.5).toarray()
    array([[0., 0., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """
    model, queries = _model_and_queries("radius_neighbors_graph", locals())
    return model.radius_neighbors_graph(queries, radius, mode)


def _model_and_queries(function: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
    check_parameters(function, arguments, RULES)
    model = arguments["X"]
    metric = {name: arguments[name] for name in ("metric", "p", "metric_params")}
    if not isinstance(model, NeighborsBase):
        model = NearestNeighbors(**metric, n_jobs=arguments["n_jobs"]).fit(model)
    for name, value in metric.items():
        if (own := getattr(model, name)) is not value and own != value:
            raise ValueError(f"Got {value} for {name}, while the estimator has {own}.")
    include_self = arguments["include_self"]
    if include_self == "auto":
        include_self = arguments["mode"] == "connectivity"
    if not include_self:
        return model, None
    return model, arguments["X"] if model is not arguments["X"] else model._fitted_search().points


class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):
    """A transformer with one output column for each training point."""

    mode: str

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of X. ``y`` is ignored.

        Examples
        --------
        >>> KNeighborsTransformer().fit([[0], [3], [4]]).n_samples_fit_
        3
        """
        with self._fitting(X):
            self._n_features_out = self.n_samples_fit_
        return self


class KNeighborsTransformer(GraphTransformer, KNeighborsQueries):
    """Turn points into a sparse graph of their nearest training points.

    Parameters
    ----------
    mode
        ``"distance"`` or ``"connectivity"``.
    n_neighbors
        The number of links. Distance mode adds one, since a training row's first is to itself.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit([[0], [3], [4]]).transform([[6]]).toarray()
    array([[0., 3., 2.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def transform(self, X: Any) -> Any:
        """Return the graph from the rows of X to the training points, nearest first.

        Examples
        --------
        >>> KNeighborsTransformer(n_neighbors=1).fit([[0], [3], [4]]).transform([[6]]).data
        array([2., 3.])
        """
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


class RadiusNeighborsTransformer(GraphTransformer, RadiusQueries):
    """Turn points into a sparse graph of the training points within a radius.

    Parameters
    ----------
    mode
        ``"distance"`` or ``"connectivity"``.
    radius
        The length of the longest link.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for :class:`NearestNeighbors`.

    Examples
    --------
    >>> RadiusNeighborsTransformer(radius=2).fit([[0], [3], [4]]).transform([[6]]).toarray()
    array([[0., 0., 2.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def transform(self, X: Any) -> Any:
        """Return the graph from the rows of X to the training points.

        Examples
        --------
        >>> RadiusNeighborsTransformer(radius=3).fit([[0], [3], [4]]).transform([[6]]).data
        array([2., 3.])
        """
        return self.radius_neighbors_graph(X, mode=self.mode, sort_results=True)
