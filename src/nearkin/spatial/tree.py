"""``KDTree`` and ``cKDTree``, with SciPy's methods and SciPy's behaviour at the edges."""

from functools import cached_property, partial
from math import inf, nextafter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nearkin.index import Index
from nearkin.limits import require_memory
from nearkin.spatial import arguments, containers, counting
from nearkin.spatial.arguments import Array
from nearkin.spatial.pairs import Join


class cKDTree:
    """Exact neighbour search in place of ``scipy.spatial.cKDTree``.

    In every method, ``p`` is the Minkowski power, from 1 to infinity. ``eps`` has no effect, as
    answers are always exact. ``workers`` is the most threads to use; the default is every core.

    Parameters
    ----------
    data
        The ``n`` points, of ``m`` coordinates each. They are always copied.
    leafsize, compact_nodes, copy_data, balanced_tree
        Accepted for SciPy's sake. They have no effect.
    boxsize
        The period of every axis, or of each; 0 for an axis that does not wrap. The points must lie
        in ``[0, boxsize)``.

    Examples
    --------
    >>> cKDTree([[0.125], [0.5]], boxsize=1).query([0.875])
    (0.25, 0)
    """

    _row_type: type = int
    _last_view: tuple[tuple[float, int | None], Index] | None = None

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
    ) -> None:
        points = arguments.real_array(data)
        if points.ndim != 2 or not points.shape[1]:
            raise ValueError(f"data must have shape (n, m) with m >= 1, not {points.shape}")
        if leafsize < 1:
            raise ValueError(f"leafsize must be at least 1, not {leafsize}")
        self.n: int = points.shape[0]
        self.m: int = points.shape[1]
        self.leafsize = int(leafsize)
        self.boxsize = None if boxsize is None else arguments.box(boxsize, self.m)
        self._index = Index(points, boxsize=arguments.periods(self.boxsize))
        self._points = points.copy()

    def __getstate__(self) -> dict[str, Any]:
        copies = "data", "_last_view"
        return {name: value for name, value in vars(self).items() if name not in copies}

    @cached_property
    def data(self) -> Array:
        """The points, as read-only float64.

        Examples
        --------
        >>> cKDTree([[0, 4], [3, 1]]).data
        array([[0., 4.],
               [3., 1.]])
        """
        data = self._points.astype(np.float64, copy=False).view()
        data.flags.writeable = False
        return data

    @cached_property
    def mins(self) -> Array:
        """The least value of each coordinate.

        Examples
        --------
        >>> cKDTree([[0, 4], [3, 1]]).mins
        array([0., 1.])
        """
        return self.data.min(axis=0) if self.n else np.zeros(self.m)

    @cached_property
    def maxes(self) -> Array:
        """The greatest value of each coordinate.

        Examples
        --------
        >>> cKDTree([[0, 4], [3, 1]]).maxes
        array([3., 4.])
        """
        return self.data.max(axis=0) if self.n else np.zeros(self.m)

    def query(
        self,
        x: ArrayLike,
        k: ArrayLike = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = inf,
        workers: int | None = None,
    ) -> tuple[Any, Any]:
        """Return the distances and rows of the points nearest to each point of ``x``.

        ``k`` is how many, or a list of ranks from 1; for ``k=1`` the results have no last axis.
        Neighbours must be strictly nearer than ``distance_upper_bound``. A missing one has
        distance ``inf`` and row ``n``.

        Examples
        --------
        >>> cKDTree([[0, 0], [3, 4]]).query([0, 0], k=3)
        (array([ 0.,  5., inf]), array([0, 1, 2]))
        """
        count, columns = arguments.ranks(k)
        queries, shape = arguments.query_rows(x, self.m)
        bound, index = arguments.radii(distance_upper_bound), self._searcher(p, workers)
        if self.n == 0 or bound == 0:
            distances, rows = np.empty((len(queries), 0)), np.empty((len(queries), 0), np.intp)
        else:
            limit = inf if bound == inf else nextafter(bound, 0)
            distances, rows = index.query(queries, min(count, self.n), max_distance=limit)
            if limit < inf:
                np.minimum(rows, self.n, out=rows)

        if columns is not None or distances.shape[1] < count:
            distances, rows = self._pick(distances, rows, count, columns)
        if count > 1 or columns is not None:
            shape = (*shape, rows.shape[1])
        if not shape:
            return distances.item(), self._row_type(rows.item())
        return distances.reshape(shape), rows.reshape(shape)

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = None,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """Return the rows within ``r`` of each point of ``x``, or with ``return_length`` how many.

        One point gives a list, and many an object array of lists. ``r`` is one radius, or one for
        each point. The lists ascend, whatever ``return_sorted`` is.

        Examples
        --------
        >>> cKDTree([[0, 0], [3, 4], [1, 1]]).query_ball_point([0, 0], 2)
        [0, 2]
        """
        queries, shape = arguments.query_rows(x, self.m)
        radius, index = arguments.radii(r, shape), self._searcher(p, workers)
        if return_length:
            return index.count_within(queries, radius).reshape(shape)[()]
        lists = containers.lists(Join(index, queries, radius))
        return np.fromiter(lists, object, len(lists)).reshape(shape) if shape else lists[0]

    def query_ball_tree(
        self, other: "cKDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """Return, for each point of this tree, the ascending rows of ``other`` within ``r``.

        Examples
        --------
        >>> cKDTree([[0], [10]]).query_ball_tree(cKDTree([[1], [2], [9]]), 2)
        [[0, 1], [2]]
        """
        return containers.lists(self._join(other, r, p))

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """Return the pairs of rows ``i < j`` within ``r``, as a ``"set"`` or an ``"ndarray"``.

        Examples
        --------
        >>> cKDTree([[0], [10], [1]]).query_pairs(2)
        {(0, 2)}
        """
        join = Join(self._searcher(p), self._points, arguments.radii(r), later_only=True)
        return containers.pairs(join, output_type)

    def count_neighbors(
        self,
        other: "cKDTree",
        r: ArrayLike,
        p: float = 2.0,
        weights: Any = None,
        cumulative: bool = True,
    ) -> Any:
        """Count the pairs, of a point of this tree and a point of ``other``, within each ``r``.

        With ``cumulative=False`` the radii must ascend, and each count leaves out the pairs within
        the radius before. ``weights`` is a tuple of each tree's weights or ``None``, or one array
        if ``other`` is this tree; a pair then counts as the product of its two weights.

        Examples
        --------
        >>> cKDTree([[0], [10]]).count_neighbors(cKDTree([[1], [2], [9]]), [1, 2, 100])
        array([2, 3, 6])
        """
        same_tree, other = other is self, self._comparable(other)
        first, second = counting.pair_weights(weights, (self.n, other.n), same_tree)
        asking, stored, periods = self, other, arguments.periods(self.boxsize)
        if first is None and second is not None:  # the queries' weights cost nothing to apply
            asking, stored, first, second = other, self, second, first
        count_in_shells = partial(
            counting.count_in_shells,
            counting.Side(asking._points, first),
            counting.Side(stored._points, second),
            stored._searcher(p),
            partial(Index, metric="minkowski", p=p, algorithm="kd_tree", boxsize=periods),
        )
        if np.isscalar(r):
            return count_in_shells(np.array([arguments.radii(r)])).item()
        radii = arguments.checked_radii(r)
        if radii.ndim > 1:
            raise ValueError(f"r must be a number or a 1-D array, but has shape {radii.shape}")
        edges = np.sort(radii.ravel())
        if not cumulative and (edges != radii).any():
            raise ValueError("with cumulative=False, r must not decrease")

        counts = count_in_shells(edges)
        if cumulative:
            counts = counts.cumsum()[edges.searchsorted(radii.ravel())]
        return counts if radii.ndim else counts.item()

    def sparse_distance_matrix(
        self, other: "cKDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """Return the distances up to ``max_distance`` from this tree's points to ``other``'s.

        ``output_type`` is ``"dok_matrix"``, ``"coo_matrix"``, ``"dict"`` (keyed by pairs of rows)
        or ``"ndarray"`` (records with the fields ``i``, ``j`` and ``v``).

        Examples
        --------
        >>> cKDTree([[0], [10]]).sparse_distance_matrix(cKDTree([[2], [9]]), 2).toarray()
        array([[2., 0.],
               [0., 1.]])
        """
        return containers.matrix(self._join(other, max_distance, p), output_type)

    def _searcher(self, p: float, workers: int | None = None) -> Index:
        options = p, arguments.threads(workers)
        if options == (2, None):
            return self._index
        last = self._last_view  # making a view costs as much as a small search
        if last is None or last[0] != options:
            last = self._last_view = options, self._index.with_options(*options)
        return last[1]

    def _join(self, other: "cKDTree", r: float, p: float) -> Join:
        return Join(self._comparable(other)._searcher(p), self._points, arguments.radii(r))

    def _pick(
        self, distances: Array, rows: Array, count: int, columns: Array | None
    ) -> tuple[Array, Array]:
        """Take the listed columns, or the first ``count``. Those beyond the last are missing."""
        width = count if columns is None else len(columns)
        require_memory((16 * len(rows) + 8) * width, f"{width} neighbours of each query")
        if count > rows.shape[1]:
            missing = np.full((len(rows), 1), inf), np.full((len(rows), 1), self.n)
            distances, rows = np.hstack([distances, missing[0]]), np.hstack([rows, missing[1]])
        picked = np.arange(count) if columns is None else columns
        return distances.take(picked, 1, mode="clip"), rows.take(picked, 1, mode="clip")

    def _comparable(self, other: Any) -> "cKDTree":
        """Return ``other`` as a tree of ours in this tree's box. It may be one of SciPy's."""
        if not hasattr(other, "query_ball_tree"):
            raise TypeError(f"other must be a KDTree, not {type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"the trees' points have {self.m} and {other.m} coordinates")
        if isinstance(other, cKDTree) and (
            other.boxsize is self.boxsize or np.array_equal(other.boxsize, self.boxsize)  # type: ignore[arg-type]
        ):
            return other
        return cKDTree(other.data, boxsize=self.boxsize)


class KDTree(cKDTree):
    """Exact neighbour search in place of ``scipy.spatial.KDTree``: see :class:`cKDTree`.

    As in SciPy, the two differ only in the default ``leafsize`` and the type of a lone row number.

    Examples
    --------
    >>> KDTree([[0, 0], [3, 4]]).query([3, 3])
    (1.0, np.int64(1))
    """

    _row_type = np.intp

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
    ) -> None:
        super().__init__(data, leafsize, compact_nodes, copy_data, balanced_tree, boxsize)
