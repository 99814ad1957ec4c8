"""The rows of the benchmark, one module a topic.

A module here has a function ``rows()`` that yields :class:`benchmarks.results.Row`. Listing
rows must be instant: make data and import peers inside each row's own function.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from benchmarks.results import Row

_FIRST = ("nearest", "radius", "calls", "changes", "itself", "footprint")  # the engine's own rows


def all_rows() -> Iterator[Row]:
    """Yield the rows of every module in this package."""
    names = [module.name for module in iter_modules(__path__)]
    for name in dict.fromkeys([*_FIRST, *names]):
        yield from import_module(f"{__name__}.{name}").rows()
