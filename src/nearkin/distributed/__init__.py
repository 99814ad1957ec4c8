"""An index spread over a Dask cluster, for more points than one machine can hold.

Each block of points gets an ``Index`` on its worker. Every chunk of queries goes to every block,
and the answers are merged as a tree::

    queries ─┬─ block 0 ─┐
             ├─ block 1 ─┴─ merge ─┐
             ├─ block 2 ─┐         ├─ merge ── neighbours ── labels of those rows ── vote
             └─ block 3 ─┴─ merge ─┘

When there is work enough, a chunk visits one block first, and its neighbours there limit the search
of the others. ``index`` checks the input, ``graph`` lays out the tasks, and ``tasks`` is what
the workers run. Scheduling, networking and recovery from a lost worker are Dask's.
"""

from importlib.util import find_spec

if find_spec("dask") is None or find_spec("distributed") is None:
    raise ImportError("nearkin.distributed needs Dask: pip install 'nearkin[dask]'")

from nearkin.distributed.index import DaskIndex

__all__ = ["DaskIndex"]
