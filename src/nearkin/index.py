"""The index: checks its input, owns the data, and feeds the engine."""

import math
import os
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from nearkin import checks
from nearkin.engine.answers import MISSING, Neighbours
from nearkin.engine.arrays import NO_BYTES, NO_INT32, NO_INT64, Array, kernel_ready
from nearkin.engine.forest import EMPTY, Forest
from nearkin.engine.inputs import Queries
from nearkin.engine.kdtree.pairs import Digest, stream_pairs
from nearkin.engine.kdtree.tree import Tree
from nearkin.engine.part import Settings, typical_size
from nearkin.engine.planner import Plan
from nearkin.engine.store import Store
from nearkin.limits import require_memory
from nearkin.snapshot import Snapshot, State
from nearkin.space import Space

__all__ = ["MISSING", "Index", "Plan"]

ALGORITHMS = ("auto", "kd_tree", "brute")
MOST_ROWS = 2**31 - 1024
_BATCH_BYTES = 1 << 25


class Index:
    """Exact nearest-neighbour search over a set of points.

    Neighbours come in order of distance, then of row number, and are the same whichever algorithm,
    batch size or thread count finds them. An index may be queried from many threads at once.

    Parameters
    ----------
    points : array of shape (n, d)
        Finite numbers of any real type and layout. They are copied.
    metric : {"euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"}
        Haversine takes latitude and longitude in degrees, and gives kilometres.
    p : float, optional
        The power of the Minkowski metric, at least 1. The default is 2.
    feature_weights : array of shape (d,), optional
        Multiplies each axis's term: ``sum(w * abs(gap) ** p) ** (1 / p)``.
    algorithm : {"auto", "kd_tree", "brute"}
        Changes the speed, never the answer.
    threads : int, optional
        The default is every usable core, as ``NUMBA_NUM_THREADS`` gives it.
    boxsize : float or array of shape (d,), optional
        Makes axes wrap around at these lengths; ``inf`` leaves one open. Points must lie inside.

    Examples
    --------
    >>> index = Index([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])
    >>> index.query([[3, 4.5]], k=2)
    (array([[1.80277564, 2.06155281]]), array([[0, 1]]))
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: str = "euclidean",
        *,
        p: float | None = None,
        feature_weights: ArrayLike | None = None,
        algorithm: str = "auto",
        threads: int | None = None,
        boxsize: ArrayLike | None = None,
    ) -> None:
        table = checks.real_array(points, "points")
        if table.ndim != 2 or not table.shape[1]:
            raise ValueError(
                f"points must have a row for each point, but their shape is {table.shape}"
            )
        threads = None if threads is None else checks.whole_number(threads, "threads")
        self._space = Space.checked(metric, p, table.shape[1], feature_weights, boxsize)
        self._fill(self._to_store(table, 0, threads), None, algorithm, threads)

    def _to_store(self, points: ArrayLike, held: int, threads: int | None) -> Array:
        table = checks.real_array(points, "points")
        if table.ndim == 2:
            if held + len(table) > MOST_ROWS:
                raise ValueError(
                    f"an index holds at most {MOST_ROWS:,} points; DaskIndex holds more"
                )
            require_memory(table.size * table.itemsize, "a copy of the points")
        table = self._space.table(table, "points", threads)
        self._space.check_inside(table)
        return self._space.embed(table, "points", threads)

    def _fill(self, stored: Array, ids: Array | None, algorithm: str, threads: int | None) -> None:
        if algorithm not in ALGORITHMS:
            raise ValueError(f"algorithm must be one of {', '.join(ALGORITHMS)}, not {algorithm!r}")
        if algorithm == "brute" and self._space.periods is not None:
            raise ValueError("boxsize needs algorithm='kd_tree' or 'auto'")
        size = typical_size(stored) if len(stored) else 1.0
        self._settings = Settings(self._space.metric(size), algorithm, threads)
        self._store = Store(
            EMPTY.added(stored, self._settings, ids) if len(stored) else EMPTY, size
        )

    def __len__(self) -> int:
        return self._store.forest.size

    def __repr__(self) -> str:
        return f"<Index of {len(self)} points in {self.dimensions} dimensions, {self._space.name}>"

    @property
    def dimensions(self) -> int:
        """The number of columns in a point.

        Examples
        --------
        >>> Index([[0, 0, 0]]).dimensions
        3
        """
        return self._space.dimensions

    @property
    def ids(self) -> Array:
        """The row numbers in use, in order: those that ``queries=None`` answers for.

        Examples
        --------
        >>> Index([[5], [6]]).ids
        array([0, 1])
        """
        return self._store.forest.ids()

    @property
    def nbytes(self) -> int:
        """The memory that the index holds.

        Examples
        --------
        >>> round(Index(np.random.default_rng(0).random((100_000, 3))).nbytes / 1e6)
        3
        """
        return sum(member.nbytes for member in self._store.forest.members)

    @property
    def plan(self) -> Plan:
        """The algorithm in use, and why. Under "auto" it can change as queries arrive.

        Examples
        --------
        >>> print(Index([[0, 0], [1, 1]]).plan)
        kd_tree: few dimensions
        """
        members = self._store.forest.members
        return members[0].part.planner.plan if members else Plan("brute", "there are no points")

    def with_options(self, p: float | None = None, threads: int | None = None) -> "Index":
        """Return a view of the same points under another Minkowski `p` or thread count.

        Examples
        --------
        >>> Index([[3, 4]]).with_options(p=1).query([[0, 0]])[0]
        array([[7.]])
        """
        view = Index.__new__(Index)
        view._store, view._space, view._settings = self._store, self._space, self._settings
        if p is not None and p != self._space.p:
            view._space = self._space.with_power(p)
            view._settings = view._settings._replace(
                metric=view._space.metric(self._store.typical_size)
            )
        if threads is not None:
            view._settings = view._settings._replace(
                threads=checks.whole_number(threads, "threads")
            )
        return view

    def query(
        self,
        queries: ArrayLike | None = None,
        k: int = 1,
        *,
        max_distance: ArrayLike = math.inf,
        where: ArrayLike | None = None,
        different: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> tuple[Array, Array]:
        """Find each query's `k` nearest points.

        Parameters
        ----------
        queries : array of shape (m, d), optional
            None asks for each stored point's neighbours, leaving out the point itself.
        k : int
            At most the number of points.
        max_distance : float or array of shape (m,)
            Points farther than this are not found.
        where : boolean array, optional
            The rows that may be found, with an entry for each row number ever given.
        different : (stored_labels, query_labels), optional
            Whole numbers. A query does not find the rows that have its own label.

        Returns
        -------
        distances, indices : float64 and int64 arrays of shape (m, k)
            A slot with no neighbour holds ``inf`` and int64's maximum.

        Examples
        --------
        >>> Index([[0], [1], [5]]).query([[0.5]], k=2, where=[True, False, True])
        (array([[0.5, 4.5]]), array([[0, 2]]))
        """
        k = checks.whole_number(k, "k")
        forest, table, count = self._begin(queries)
        if k > forest.size - (queries is None):
            others = " other than the query itself" if queries is None else ""
            available = max(forest.size - (queries is None), 0)
            raise ValueError(f"k is {k}, but the index has only {available} points{others}")
        limits = checks.one_or_each(max_distance, count, "max_distance", "query")
        kept = NO_BYTES if where is None else checks.row_mask(where, forest.next_id)
        labels = query_labels = NO_INT32
        if different is not None:
            labels = checks.label_codes(different[0], forest.next_id, "rows ever stored")
            query_labels = checks.label_codes(different[1], count, "queries")
        if count * k > 1 << 20:
            require_memory(16 * count * k, f"{k:,} neighbours for each of {count:,} queries")
        out = Neighbours.empty(count, k)
        for start, stop, batch in self._batches(forest, table, count, limits, k, query_labels):
            forest.nearest(self._settings, batch, out.select(start, stop), kept, labels)
        return out.distances.reshape(count, k), out.rows.reshape(count, k)

    def count_within(self, queries: ArrayLike | None, radius: ArrayLike) -> Array:
        """Count the points within `radius`, one number or one for each query, edge included.

        Examples
        --------
        >>> Index([[0], [1], [5]]).count_within([[0], [9]], 1)
        array([2, 0])
        """
        forest, table, count = self._begin(queries)
        return self._count(
            forest, table, count, checks.one_or_each(radius, count, "radius", "query")
        )

    def within(self, queries: ArrayLike | None, radius: ArrayLike) -> tuple[Array, Array, Array]:
        """Find the points within `radius`, one number or one for each query, edge included.

        Returns
        -------
        distances, indices, offsets : arrays
            Query i's neighbours are at ``offsets[i]:offsets[i + 1]``, nearest first.

        Examples
        --------
        >>> Index([[0], [1], [5]]).within([[1], [9]], 1)
        (array([0., 1.]), array([1, 0]), array([0, 2, 2]))
        """
        forest, table, count = self._begin(queries)
        limits = checks.one_or_each(radius, count, "radius", "query")
        offsets = np.zeros(count + 1, np.int64)
        self._count(forest, table, count, limits, listing=True).cumsum(out=offsets[1:])
        out = Neighbours.empty(count, 0, offsets)
        mean = int(offsets[-1]) // max(count, 1)
        for start, stop, batch in self._batches(forest, table, count, limits, mean):
            if offsets[start] < offsets[stop]:
                forest.nearest(self._settings, batch, out.select(start, stop))
        return out.distances, out.rows, offsets

    def _pairs(
        self, queries: Array, radius: ArrayLike, later_only: bool, digest: Callable[[Array], Digest]
    ) -> list[Digest] | None:
        """Stream the pairs within `radius` through `digest`, or return None if there is no tree."""
        forest, table, count = self._begin(queries)
        tree = forest.members[0].part.planner.searcher if forest.is_plain else None
        if not isinstance(tree, Tree):
            return None
        limits, digests = checks.one_or_each(radius, count, "radius", "query"), []
        metric, _, threads = self._settings
        for start, _, batch in self._batches(forest, table, count, limits, 0):
            digests += stream_pairs(tree, metric, batch, start, later_only, digest, threads)
        return digests

    def _begin(self, queries: ArrayLike | None) -> tuple[Forest, Array | None, int]:
        """Check the queries, and fix the version of the points that answers them."""
        if queries is None:
            forest = self._store.for_queries(len(self), self._settings)
            return forest, None, forest.size
        table = self._space.table(queries, "queries", self._settings.threads)
        return self._store.for_queries(len(table), self._settings), table, len(table)

    def _count(
        self,
        forest: Forest,
        table: Array | None,
        count: int,
        limits: Array,
        *,
        listing: bool = False,
    ) -> Array:
        counts, total = np.full(count, -1 if table is None else 0), 0
        for start, stop, batch in self._batches(forest, table, count, limits, 0):
            forest.count_into(self._settings, batch, counts[start:stop])
            if listing and (total := total + int(counts[start:stop].sum())) > 1 << 20:
                require_memory(16 * total, f"the {total:,} or more neighbours within the radius")
        return counts

    def _batches(
        self,
        forest: Forest,
        table: Array | None,
        count: int,
        limits: Array,
        k: int,
        labels: Array = NO_INT32,
    ) -> Iterable[tuple[int, int, Queries]]:
        """Return the queries in batches that need little memory to find `k` neighbours each."""
        space, own = self._space, forest.ids() if table is None else NO_INT64

        def batch(start: int, stop: int) -> tuple[int, int, Queries]:
            if table is None:
                values = forest.coordinates(own[start:stop])
            else:
                values = space.embed(table[start:stop], "queries", self._settings.threads, start)
            queries = Queries(kernel_ready(values, np.float64), limits, own, labels)
            return start, stop, queries if stop - start == count else queries.of_batch(start, stop)

        needed = count * (8 * space.dimensions + 24 + (0 if forest.is_plain else 48 * k))
        if 0 < needed <= _BATCH_BYTES:
            return [batch(0, count)]
        size = count // (needed // _BATCH_BYTES + 1) + 1
        return (batch(start, min(start + size, count)) for start in range(0, count, size))

    def add(self, points: ArrayLike) -> Array:
        """Store more points, and return their row numbers. A number is never given twice.

        Examples
        --------
        >>> Index([[0], [1]]).add([[5], [6]])
        array([2, 3])
        """
        store = self._store
        with store.writing():
            stored = self._to_store(points, store.forest.size, self._settings.threads)
            ids = np.arange(store.forest.next_id, store.forest.next_id + len(stored))
            if len(stored):
                store.forest = store.forest.added(stored, self._settings)
        return ids

    def remove(self, ids: ArrayLike) -> None:
        """Remove the points with these row numbers. If one is not there, none is removed.

        Examples
        --------
        >>> index = Index([[0], [1]])
        >>> index.remove([0])
        >>> index.query([[0]])
        (array([[1.]]), array([[1]]))
        """
        rows, store = checks.row_numbers(ids), self._store
        with store.writing():
            store.forest = store.forest.without(rows, self._settings)

    def __getstate__(self) -> State:
        forest, (_, algorithm, threads) = self._store.forest, self._settings
        ids = forest.ids()
        points = forest.coordinates(ids) if len(ids) else np.empty((0, self._space.width))
        return Snapshot(self._space, algorithm, threads, points, ids, forest.next_id).to_state()

    def __setstate__(self, state: State) -> None:
        self._space, algorithm, threads, points, ids, next_id = Snapshot.from_state(*state)
        self._fill(points, ids, algorithm, threads)
        self._store.forest = Forest(self._store.forest.members, next_id)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the points and settings to a file, whole or not at all.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Index([[0], [1]]).save(f"{folder}/points.nearkin")
        ...     Index.load(f"{folder}/points.nearkin")
        <Index of 2 points in 1 dimensions, euclidean>
        """
        from nearkin import storage

        settings, arrays = self.__getstate__()
        storage.save(path, "index", {**settings, "threads": None}, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Index":
        """Read an index that `save` wrote. It uses every core of the machine that loads it.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Index([[0], [1]]).save(f"{folder}/points.nearkin")
        ...     len(Index.load(f"{folder}/points.nearkin"))
        2
        """
        from nearkin import storage

        state, index = storage.load(path, "index"), cls.__new__(cls)
        with storage.validating(path):
            index.__setstate__(state)
        return index
