"""Seeded inputs. Each call with the same arguments gives the same points."""

import numpy as np

from benchmarks.results import Array, Bench

CLOUDS = {"Kinect": "cloud_kinect_table", "room": "cloud_room_scan", "Autzen": "cloud_autzen"}


def uniform(rows: int, dimensions: int = 3, seed: int = 0) -> Array:
    """Points in the unit cube."""
    return np.random.default_rng(seed).random((rows, dimensions))


def gaussian(rows: int, dimensions: int, seed: int = 0) -> Array:
    """Points from a standard normal distribution."""
    return np.random.default_rng(seed).standard_normal((rows, dimensions))


def clustered(rows: int, dimensions: int = 3, seed: int = 0) -> Array:
    """Points around 200 centres, of unequal weight and spread, that every seed shares."""
    layout, rng = np.random.default_rng(12345), np.random.default_rng(seed)
    centres = layout.random((200, dimensions))
    # Centres drift apart as dimensions are added, so the clusters widen to keep touching.
    spreads = layout.lognormal(np.log(0.003 * dimensions), 0.5, 200)
    cluster = rng.choice(200, rows, p=layout.dirichlet(np.ones(200)))
    points = rng.standard_normal((rows, dimensions))
    points *= spreads[cluster, None]
    points += centres[cluster]
    return points


def surface(rows: int, dimensions: int, seed: int = 0) -> Array:
    """A curved three-dimensional surface lying in more dimensions."""
    return np.asarray(np.sin(uniform(rows, 3, seed) @ gaussian(3, dimensions, seed=12345)))


def places(rows: int, seed: int = 0) -> Array:
    """Latitudes and longitudes in degrees, around 3,000 cities whose sizes follow Zipf's law."""
    layout, rng = np.random.default_rng(12345), np.random.default_rng(seed)
    cities = layout.uniform((-50, -175), (65, 175), (3000, 2))
    sizes = 1 / np.arange(1, 3001)
    return cities[rng.choice(3000, rows, p=sizes / sizes.sum())] + rng.normal(0, 0.3, (rows, 2))


def jittered(points: Array) -> Array:
    """The points, each moved by normal noise of 1% of the cloud's widest standard deviation."""
    noise = gaussian(*points.shape) * 0.01 * points.std(axis=0).max()
    return np.asarray(points + noise, points.dtype)


def standardised(points: Array) -> Array:
    """The points with mean 0 and standard deviation 1 in each column."""
    return np.asarray((points - points.mean(axis=0)) / points.std(axis=0))


def mnist(bench: Bench) -> tuple[Array, Array]:
    """MNIST's 60,000 training images and 10,000 test images, as bytes."""
    return bench.load("mnist", "X_train"), bench.load("mnist", "X_test")
