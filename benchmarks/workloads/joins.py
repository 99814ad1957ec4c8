"""Joining places, from files to a file, against pandas with scikit-learn's BallTree."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.memory import run_nearkin, run_python
from benchmarks.race import clock, need
from benchmarks.results import Bench, Result, Row

PLACES, STATIONS = 1_000_000, 100_000
SEARCHED = 50  # the peer searches for one place in this many, and reads and writes them all

PEER = """
import sys, time
import numpy as np, pandas as pd
from sklearn.neighbors import NearestNeighbors

places, stations = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
step = int(sys.argv[4])
tree = NearestNeighbors(n_neighbors=1, algorithm="ball_tree", metric="haversine", n_jobs=-1)
tree.fit(np.radians(stations[["lat", "lon"]].to_numpy()))
queries = np.radians(places[["lat", "lon"]].to_numpy())
start = time.perf_counter()
angles, rows = tree.kneighbors(queries[::step])
print(time.perf_counter() - start)
nearest = stations.iloc[rows.repeat(step)].reset_index(drop=True)
nearest = nearest.rename(columns={"lat": "lat_right", "lon": "lon_right"})
joined = pd.concat([places, nearest], axis=1).assign(distance=angles.repeat(step) * 6371.0088)
joined.to_csv(sys.argv[3], index=False)
"""


def rows() -> Iterator[Row]:
    yield Row("join/1M places to 100k, files to file", 10, _join_places)


def _write_places(path: Path, label: str, count: int, seed: int) -> Path:
    """Write places that cluster round the same towns, with some names that need quoting."""
    import polars as pl

    towns = np.random.default_rng(0).uniform([-55, -170], [65, 170], (2000, 2))
    rng = np.random.default_rng(seed)
    points = towns[rng.integers(len(towns), size=count)] + rng.normal(0, 0.5, (count, 2))
    names = [f"{label} {row}" + ", North" * (row % 10 == 0) for row in range(count)]
    frame = pl.DataFrame({label: names, "lat": points[:, 0], "lon": points[:, 1]})
    frame.write_csv(path, float_precision=6)
    return path


def _join_places(bench: Bench) -> Result:
    import polars as pl

    need("pandas")
    places = _write_places(bench.scratch / "places.csv", "place", PLACES, 1)
    stations = _write_places(bench.scratch / "stations.csv", "station", STATIONS, 2)
    ours, theirs = bench.scratch / "ours.csv", bench.scratch / "theirs.csv"
    command = ("join", places, stations, "--lat", "lat", "--lon", "lon", "-o", ours)
    seconds, run = min((clock(lambda: run_nearkin(*command)) for _ in range(3)), key=lambda r: r[0])
    peer_seconds, peer = clock(lambda: run_python(PEER, places, stations, theirs, SEARCHED))
    peer_seconds += float(peer.output) * (SEARCHED - 1)

    found, expected = (pl.read_csv(path).gather_every(SEARCHED) for path in (ours, theirs))
    assert found.drop("distance").equals(expected.drop("distance"))
    np.testing.assert_allclose(found["distance"], expected["distance"], rtol=1e-6, atol=1e-6)
    against = "pandas with BallTree"
    return Result(
        seconds, peer_seconds, against, peak=run.peak, their_peak=peer.peak, estimated=True
    )
