"""What the workers run. Everything here takes and returns NumPy arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.engine.merge import merge_nearest
from nearkin.index import MISSING, Index
from nearkin.learn import Neighbours, average, encode_labels
from nearkin.learn.labels import Labels

Array = NDArray[Any]
Nearest = tuple[Array, Array]  # distances, row numbers
Fetched = tuple[Array, Array]  # flat positions among the neighbours, and those rows' targets


@dataclass(frozen=True)
class Block:
    """One block's index, or ``None`` if it has no rows, and about how much memory it takes."""

    index: Index | None
    nbytes: int

    def __sizeof__(self) -> int:
        """Tell Dask the size, so that it counts the memory and brings queries to the block."""
        return self.nbytes


def build(points: Array, number: int, options: dict[str, Any]) -> Block:
    """Index one block of the points."""
    if not len(points):
        return Block(None, 0)
    try:
        return Block(Index(points, **options), points.nbytes + 8 * len(points))
    except ValueError as error:
        raise ValueError(f"{error} (in block {number} of the points)") from None


def count_rows(block: Block) -> int:
    """Return how many rows a block holds."""
    return 0 if block.index is None else len(block.index)


def search(
    block: Block, first_row: int, queries: Array, chunk: int, k: int, max_distance: float | Array
) -> Nearest:
    """Find up to k neighbours in a block that has rows, numbered as in the whole array."""
    assert block.index is not None
    try:
        found = block.index.query(queries, min(k, len(block.index)), max_distance=max_distance)
    except ValueError as error:
        raise ValueError(f"{error} (in chunk {chunk} of the queries)") from None
    distances, rows = found
    return distances, np.add(rows, first_row, out=rows, where=rows != MISSING)


def merge(k: int, *parts: Nearest) -> Nearest:
    """Keep the k nearest of several answers, or all of them while they are fewer."""
    return merge_nearest(parts, min(k, sum(rows.shape[1] for _, rows in parts)))


def fetch(targets: Array, first_row: int, rows: Array) -> Fetched:
    """Look up the neighbours that fall in one block of the targets."""
    flat = rows.ravel()
    positions = np.flatnonzero((flat >= first_row) & (flat < first_row + len(targets)))
    return positions, targets[flat[positions] - first_row]


def _gathered(shape: tuple[int, ...], parts: tuple[Fetched, ...]) -> tuple[Array, Array]:
    """Return the fetched targets, and for each neighbour the place of its own among them."""
    positions, targets = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    places = np.empty(shape, np.int64)
    places.ravel()[positions] = np.arange(len(positions))
    return targets, places


def classify(weights: Any, distances: Array, *parts: Fetched) -> Array:
    """Return each query's winning label. Classes that no neighbour has cannot affect it."""
    labels, places = _gathered(distances.shape, parts)
    if not len(distances):
        return labels
    classes, codes = encode_labels(labels)
    neighbours, k = Neighbours.from_table(distances, places), distances.shape[1]
    winners = Labels(codes).predict(neighbours, neighbours.weigh(weights, k), np.array([k]))
    return np.asarray(classes[winners[:, 0]])


def regress(weights: Any, distances: Array, *parts: Fetched) -> Array:
    """Return each query's mean."""
    values, places = _gathered(distances.shape, parts)
    return average(distances, places, values, weights=weights)[0] if len(distances) else np.empty(0)
