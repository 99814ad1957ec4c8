"""Class labels: their codes, their weights, and the vote among a query's neighbours."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.engine.groups import Groups
from nearkin.learn.arrays import Floats, Integers, offsets_of, owners_of, select_runs
from nearkin.learn.election import Ballots, Classes, elect
from nearkin.learn.neighbours import Neighbours
from nearkin.limits import require_memory


def encode_labels(labels: ArrayLike) -> tuple[NDArray[Any], Integers]:
    """Number the distinct labels in sorted order.

    Parameters
    ----------
    labels
        One label for each row, of any one type that can be sorted.

    Returns
    -------
    classes, codes
        The distinct labels, and each row's position among them.

    Examples
    --------
    >>> encode_labels(["pear", "fig", "pear"])
    (array(['fig', 'pear'], dtype='<U4'), array([1, 0, 1]))
    """
    labels = np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(f"labels must be 1-D, not of shape {labels.shape}")
    if labels.dtype == object:
        return _encode_objects(labels)
    if labels.dtype.kind in "iu" and len(labels) and 0 <= labels.min() <= labels.max() < 2**16:
        small = labels.astype(np.int64, copy=False)
        used = np.bincount(small) > 0
        return np.flatnonzero(used).astype(labels.dtype), (np.cumsum(used) - 1)[small]
    classes = np.sort(np.unique(labels, sorted=False))
    if (classes != classes).any():
        raise ValueError(f"the label in row {np.argmax(labels != labels)} is missing")
    return classes, np.searchsorted(classes, labels).astype(np.int64, copy=False)


def _encode_objects(labels: NDArray[np.object_]) -> tuple[NDArray[np.object_], Integers]:
    """Hash Python objects, which is far quicker than sorting them all."""
    items = labels.tolist()
    try:
        classes = sorted(set(items))
        if any(label is None or label != label for label in classes):
            raise TypeError("a label is missing")
    except TypeError as error:
        raise ValueError(f"labels must be of one type, with none missing: {error}") from None
    code_of = {label: code for code, label in enumerate(classes)}
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    return np.fromiter(classes, object, len(classes)), codes


class Labels:
    """The class of each training row, arranged for voting.

    ``groups`` must be given when the neighbours' indices name groups of rows.
    """

    def __init__(
        self,
        codes: ArrayLike,
        class_count: int | None = None,
        class_weight: str | ArrayLike | None = None,
        groups: Groups | None = None,
    ) -> None:
        codes = np.asarray(codes)
        if codes.ndim != 1 or codes.dtype.kind not in "iub" or not len(codes) or codes.min() < 0:
            raise ValueError("class codes must be integers from 0 up, as encode_labels gives")
        self.codes = codes.astype(np.int64)
        sizes = np.bincount(self.codes, minlength=class_count or 0)
        if class_count is not None and len(sizes) > class_count:
            raise ValueError(f"class code {len(sizes) - 1} is beyond the {class_count} classes")
        self.class_count = len(sizes)
        self.classes = Classes(sizes, *_class_weights(class_weight, sizes))
        self.groups = groups
        self.cost = 1  # the most ballots that one neighbour can cast
        if groups is not None:
            pairs = groups.of_row * self.class_count + self.codes
            pairs, self._tally_sizes = np.unique(pairs, return_counts=True)
            tally_groups, self._tally_codes = np.divmod(pairs, self.class_count)
            self._tally_offsets = offsets_of(np.bincount(tally_groups))
            self.cost = int(np.diff(self._tally_offsets).max())

    def predict(self, neighbours: Neighbours, weights: Floats, ks: Integers) -> Integers:
        """Return the winner for each query and each of the ascending ks; -1 if nobody voted."""
        return elect(self._ballots(neighbours, weights), self.classes, ks, np.empty((0, 0)))

    def vote(self, neighbours: Neighbours, weights: Floats, k: int) -> tuple[Integers, Floats]:
        """Return each query's winner, and each class's part of its votes."""
        require_memory(8 * neighbours.query_count * self.class_count, "the class probabilities")
        probabilities = np.zeros((neighbours.query_count, self.class_count))
        ballots = self._ballots(neighbours, weights)
        winners = elect(ballots, self.classes, np.array([k]), probabilities)[:, 0]
        if neighbours.shared:  # lift the winner of a tie by one rounding, so that argmax agrees
            tied = np.flatnonzero((probabilities.argmax(axis=1) != winners) & (winners >= 0))
            probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return winners, probabilities

    def _ballots(self, neighbours: Neighbours, weights: Floats) -> Ballots:
        distances, indices, offsets, sizes, shared, left_out = neighbours
        own = np.full(neighbours.query_count, -1) if left_out is None else self.codes[left_out]
        if self.groups is None:
            return Ballots(distances, self.codes[indices], offsets, sizes, weights, shared, own)

        # A group casts one ballot for each class among its rows.
        tallies, lengths = select_runs(self._tally_offsets, indices)
        codes, sizes = self._tally_codes[tallies], self._tally_sizes[tallies]
        offsets = offsets_of(lengths)[offsets]
        if left_out is not None:
            owners = owners_of(offsets)
            in_own_group = np.repeat(indices, lengths) == self.groups.of_row[left_out][owners]
            sizes -= in_own_group & (codes == own[owners])
        distances, weights = np.repeat(distances, lengths), np.repeat(weights, lengths)
        return Ballots(distances, codes, offsets, sizes, weights, shared, own)


def _class_weights(class_weight: str | ArrayLike | None, sizes: Integers) -> tuple[Floats, Floats]:
    """Return each class's weight, and what it would be with one of its rows left out."""
    if class_weight is None:
        return np.ones(len(sizes)), np.ones(len(sizes))
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise ValueError(f"class_weight must be 'balanced' or numbers, not {class_weight!r}")
        return 1 / np.maximum(sizes, 1), 1 / np.maximum(sizes - 1, 1)
    weights = np.array(class_weight, np.float64)
    if weights.shape != sizes.shape or not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError(f"class_weight needs a positive number for each of {len(sizes)} classes")
    return weights, weights
