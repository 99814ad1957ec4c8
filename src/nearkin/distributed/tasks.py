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
    """The index of one block of the points."""

    index: Index

    def __sizeof__(self) -> int:
        """Tell Dask the size, so that it counts the memory and brings queries to the block."""
        return self.index.nbytes


def build(points: Array, number: int, options: dict[str, Any]) -> Block:
    """Index one block of the points."""
    try:
        return Block(Index(points, **options))
    except ValueError as error:
        raise ValueError(f"{error} (in block {number} of the points)") from None


def count_rows(block: Block) -> int:
    """Return how many rows a block holds."""
    return len(block.index)


def search(
    block: Block,
    first_row: int,
    queries: Array,
    chunk: int,
    k: int,
    max_distance: float | Array,
    scouted: Nearest | None,
) -> Nearest:
    """Find up to k neighbours in a block that has rows, numbered as in the whole array.

    ``scouted`` is another block's answer: nothing beyond its k-th neighbour can matter.
    """
    if scouted is not None and scouted[0].shape[1] == k:
        max_distance = np.minimum(scouted[0][:, -1], max_distance)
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
