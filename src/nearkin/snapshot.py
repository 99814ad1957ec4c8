"""An index as plain settings and arrays, for pickles and files. The tree is not kept."""

from typing import Any, NamedTuple

import numpy as np

from nearkin import checks
from nearkin.engine.arrays import Array
from nearkin.space import Space

State = tuple[dict[str, Any], dict[str, Array]]


class Snapshot(NamedTuple):
    """All that is needed to build an index again. The points are as the engine sees them."""

    space: Space
    algorithm: str
    threads: int | None
    points: Array
    ids: Array
    next_id: int

    def to_state(self) -> State:
        """Return settings that JSON can hold, and arrays."""
        settings = {
            "metric": self.space.name,
            "p": repr(self.space.p),
            "dimensions": self.space.dimensions,
            "algorithm": self.algorithm,
            "threads": self.threads,
            "next_id": self.next_id,
        }
        arrays = {
            "points": self.points,
            "ids": None if len(self.ids) == self.next_id else self.ids,
            "feature_weights": self.space.weights,
            "boxsize": self.space.periods,
        }
        return settings, {name: array for name, array in arrays.items() if array is not None}

    @staticmethod
    def from_state(settings: dict[str, Any], arrays: dict[str, Array]) -> "Snapshot":
        """Check what `to_state` gave, as it may have come from anywhere."""
        name, threads, next_id = settings["metric"], settings["threads"], settings["next_id"]
        space = Space.checked(
            name,
            float(settings["p"]) if name == "minkowski" else None,
            checks.whole_number(settings["dimensions"], "dimensions"),
            arrays.get("feature_weights"),
            arrays.get("boxsize"),
        )
        points = checks.real_array(arrays["points"], "points")
        ids = checks.row_numbers(arrays["ids"]) if "ids" in arrays else np.arange(len(points))
        if points.shape != (len(ids), space.width):
            raise ValueError("the points do not match the settings")
        lowest, highest = (ids[0], ids[-1]) if len(ids) else (0, -1)
        if type(next_id) is not int or lowest < 0 or not highest < next_id < 2**62:
            raise ValueError("the row numbers do not match the settings")
        threads = None if threads is None else checks.whole_number(threads, "threads")
        checks.check_values(points, "points", threads)
        return Snapshot(space, settings["algorithm"], threads, points, ids, next_id)
