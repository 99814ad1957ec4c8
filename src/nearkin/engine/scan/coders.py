"""Fits coders to a sample of the points. Any coder is correct; a good one discards more."""

from collections.abc import Iterator

import numpy as np

from nearkin.engine.arrays import Array
from nearkin.engine.metrics import Metric
from nearkin.engine.norms import L1, L2, Screen
from nearkin.engine.scan.codes import MOST_AXES, Coder, Matrix

_OUTWARD = 1 + 1e-6


def _reach(values: Array) -> float:
    """Return a magnitude that covers nearly all the values that are not zero, and no outlier."""
    sizes = np.abs(values[values != 0][:: values.size // 16384 + 1])
    if not len(sizes):
        return 0.0
    sizes.sort()
    return float(min(sizes[-1 - len(sizes) // 2000], 8 * sizes[-1 - len(sizes) // 10]))


def _allowance(screen: Screen, width: int, each: float) -> float:
    return float(width ** (1 / screen.p) * each)


def byte_coder(screen: Screen, dimensions: int, highest: float) -> Coder:
    """Return the coder that leaves rows of bytes as they are."""
    width = min(dimensions, MOST_AXES)
    zero = 128 if highest > 127 else 64  # small values leave queries a finer grid
    centre, allowance = np.full(width, float(zero)), _allowance(screen, width, 2.0**-14)
    top = 2 * zero - 1
    return Coder(
        screen, centre, np.ones(width), 256.0, None, width, zero, top, _OUTWARD, allowance, True
    )


def grid_coder(metric: Metric, sample: Array) -> Coder | None:
    """Return a coder with a byte for each axis, or None if the sample has no usable extent."""
    sample = sample[:, :MOST_AXES]
    width = sample.shape[1]
    few = np.sort(sample[:: len(sample) // 64 + 1], axis=0).astype(np.float64)
    scales = np.ones(width) if metric.scales is None else metric.scales[:width]
    with np.errstate(all="ignore"):
        centre = few[len(few) // 8] / 2 + few[-1 - len(few) // 8] / 2
        reach = _reach((sample - centre) * scales)
        factors = scales * (127 / np.float64(reach))
    if not (1e-290 < reach < 1e290 and np.abs(centre).max() < 1e290 and factors.max() < 1e300):
        return None
    gain, allowance = 127 / reach * _OUTWARD, _allowance(metric.screen, width, 2.0**-14)
    return Coder(metric.screen, centre, factors, 256.0, None, width, 128, 255, gain, allowance)


def _orthonormal(columns: Array) -> Array:
    """Return nearly orthonormal columns that span the same space, faster than QR does."""
    gram = columns.T.astype(np.float64) @ columns
    gram[np.diag_indices_from(gram)] += gram.trace() * 1e-12 + 1e-30
    return np.asarray(columns @ np.linalg.inv(np.linalg.cholesky(gram)).T, np.float32)


def _principal_matrices(vectors: Array, widths: list[int]) -> Iterator[tuple[Array, float]]:
    """Yield bases of the directions of most variance, by subspace iteration (Halko et al., 2011).

    Each is turned at random within its span, so that one grid suits all its coordinates.
    """
    random = np.random.default_rng(0)
    vectors = vectors - vectors.mean(axis=0)
    basis = random.standard_normal((vectors.shape[1], widths[-1]), np.float32)
    for _ in range(2):
        basis = _orthonormal(vectors.T @ (vectors @ basis))
    projected = vectors @ basis
    variances, turns = np.linalg.eigh(projected.T @ projected)
    for width in widths:
        if variances[-width:].sum() > 0.7 * np.vdot(vectors, vectors):
            turn = _orthonormal(random.standard_normal((width, width)))
            matrix = basis @ (turns[:, -width:] @ turn)
            # No eigenvalue of M M' is above its largest absolute row sum (Gershgorin).
            yield matrix, np.abs(matrix.T.astype(np.float64) @ matrix).sum(axis=1).max() ** 0.5


def _summing_matrices(vectors: Array, widths: list[int]) -> Iterator[tuple[Array, float]]:
    """Yield matrices that add up axes which rise and fall together.

    Each axis goes into one sum, so by the triangle inequality no L1 length grows.
    """
    matrix = np.eye(vectors.shape[1], dtype=np.float32)
    sums = vectors - vectors.mean(axis=0)
    products = sums.T @ sums
    while len(products) > 1.5 * widths[0]:
        # Rounding can leave the variance of a sum below zero. Every pair must stay eligible.
        spread = np.sqrt(np.maximum(products.diagonal(), 0)) + 1e-10
        likeness = (products / spread / spread[:, None]).clip(-1, 1)
        partner = np.arange(len(products))
        np.fill_diagonal(likeness, -np.inf)
        for axis in np.argsort(-spread):
            if partner[axis] == axis and likeness[axis, other := likeness[axis].argmax()] > -2:
                partner[axis], partner[other] = other, axis
                likeness[:, axis] = likeness[:, other] = -np.inf
        first = np.flatnonzero(np.arange(len(partner)) <= partner)
        second, paired = partner[first], partner[first] != first
        matrix = matrix[:, first] + matrix[:, second] * paired
        products = products[:, first] + products[:, second] * paired
        products = products[first] + products[second] * paired[:, None]
        if len(products) <= widths[-1]:
            yield matrix, 1.0


def _picking_matrices(vectors: Array, widths: list[int]) -> Iterator[tuple[Array, float]]:
    """Yield matrices that keep the axes of most variance."""
    order = np.argsort(-vectors.var(axis=0))
    for width in widths:
        yield np.eye(len(order), dtype=np.float32)[:, order[:width]], 1.0


def reducing_coders(grid: Coder, sample: Array) -> Iterator[Coder]:
    """Yield coders like `grid` with at most a third as many bytes, for a trial to choose among."""
    axes = len(grid.centre)
    widths = sorted({min(384, axes // share // 16 * 16) for share in (12, 6, 3)} - {0})
    with np.errstate(over="ignore"):
        vectors = (
            ((sample[:, :axes] - grid.centre) * grid.factors).clip(-256, 256).astype(np.float32)
        )
    reduce = {L2: _principal_matrices, L1: _summing_matrices}.get(
        type(grid.screen), _picking_matrices
    )
    for matrix, norm in reduce(vectors, widths):
        width = matrix.shape[1]
        shift = vectors.mean(axis=0) if isinstance(grid.screen, L2 | L1) else np.zeros(axes)
        reach = _reach((vectors[::4] - shift) @ matrix)
        if reach < 1e-6:
            continue
        zoom = 127 / reach
        # A float32 sum of d products is within (d + 2) / 2**24 of the sum of their magnitudes.
        clip = float(np.abs(vectors - shift).max()) * zoom
        each = (axes + 8) * 2.0**-24 * clip * float(np.abs(matrix).sum(axis=0).max()) * 1.01
        yield grid._replace(
            centre=grid.centre + shift / grid.factors,
            factors=grid.factors * zoom,
            first_clip=clip,
            matrix=Matrix.pack(matrix),
            width=width,
            gain=grid.gain * zoom * float(norm) * _OUTWARD,
            allowance=_allowance(grid.screen, width, each),
        )
