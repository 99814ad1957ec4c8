"""Exact k-nearest-neighbour search, classification and regression.

One search engine sits under several thin faces:

- :class:`Index` searches arrays of points.
- :mod:`nearkin.neighbors` and :mod:`nearkin.spatial` stand in for scikit-learn and SciPy.
- :class:`TableModel`, :func:`join` and :func:`read_table` work on data frames and files.
- :mod:`nearkin.textbook` and :mod:`nearkin.plot` show the algorithm at work.
- :mod:`nearkin.distributed` spreads an index over a Dask cluster.

Each is imported when first used, so a program pays only for the ones it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin.index import Index
    from nearkin.tables.join import join
    from nearkin.tables.model import TableModel
    from nearkin.tables.read import read_table

__all__ = ["Index", "TableModel", "join", "read_table"]
__version__ = "0.1.0"

_HOMES = {
    "Index": "index",
    "TableModel": "tables.model",
    "join": "tables.join",
    "read_table": "tables.read",
}
_FACES = ("distributed", "neighbors", "plot", "spatial", "textbook")


def __getattr__(name: str) -> Any:
    if name in _FACES:
        return import_module(f"nearkin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"nearkin.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_FACES})
