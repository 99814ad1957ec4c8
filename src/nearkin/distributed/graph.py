"""The task graphs behind ``DaskIndex``'s lazy arrays."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import getitem
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import annotate
from dask.blockwise import optimize_blockwise
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from distributed import futures_of

from nearkin.distributed import tasks

_FAN_IN = 8  # answers to a merge: wider holds more in one worker's memory, narrower adds levels


def _optimise(graph: HighLevelGraph, keys: list[Any], **_: Any) -> HighLevelGraph:
    wanted = list(flatten(keys))
    fused: HighLevelGraph = optimize_blockwise(graph, wanted)
    return fused.cull(set(wanted))


class _PlacedArray(da.Array):
    """A Dask array that skips the last step of optimising, which forgets where tasks should run."""

    __dask_optimize__ = staticmethod(_optimise)


_lazy: Callable[..., da.Array] = _PlacedArray


def _name(step: str) -> str:
    return f"nearkin_{step}-{uuid4().hex}"


def _layer(*steps: Task) -> dict[Any, Task]:
    return {task.key: task for task in steps}


def _beside_their_blocks(
    blocks: Sequence[Delayed], searches: Sequence[Any]
) -> AbstractContextManager[None]:
    """Ask for each search, keyed (name, chunk, block), to run where its block is.

    Left alone, Dask may copy the block to the queries' worker if that is less busy. The wish is
    loose, so that the searches outlive a lost worker.
    """
    futures = futures_of(blocks)
    if not futures:
        return nullcontext()
    holders = futures[0].client.who_has(futures)
    places = {key: list(holders.get(blocks[key[2]].key, ())) for key in searches}
    return annotate(workers=places.get, allow_other_workers=True)


def _merge_tree(name: str, chunk: int, k: int, answers: list[Task]) -> list[Task]:
    """Return the tasks that merge the answers, the root last."""
    merges: list[Task] = []
    while len(answers) > 1 or not merges:
        groups = [answers[start : start + _FAN_IN] for start in range(0, len(answers), _FAN_IN)]
        answers = [
            Task((name, chunk, number), tasks.merge, k, *(answer.ref() for answer in group))
            for number, group in enumerate(groups, len(merges))
        ]
        merges += answers
    return merges


def nearest(
    blocks: Sequence[Delayed],
    first_rows: Sequence[int],
    queries: da.Array,
    k: int,
    max_distance: float | da.Array,
    scouting: bool,
) -> tuple[da.Array, da.Array]:
    """Return the distances and rows of the neighbours, in the same chunks as the queries.

    With ``scouting``, each chunk visits one block first. No neighbour can be farther than the k-th
    found there, which spares the other blocks about a third of their work.
    """
    search, merge = _name("search"), _name("merge")
    chunks, answers = queries.numblocks[0], []
    searches: dict[Any, Task] = {}
    merges: dict[Any, Task] = {}

    def visit(chunk: int, number: int, scouted: TaskRef | None) -> Task:
        block, rows = TaskRef(blocks[number].key), TaskRef((queries.name, chunk, 0))
        limit: Any = max_distance
        if isinstance(max_distance, da.Array):
            limit = TaskRef((max_distance.name, chunk))
        arguments = block, first_rows[number], rows, chunk, k, limit, scouted
        return Task((search, chunk, number), tasks.search, *arguments)

    for chunk in range(chunks):
        scout = chunk * max(len(blocks) // chunks, 1) % len(blocks)
        scouted = TaskRef((search, chunk, scout)) if scouting else None
        visits = [visit(chunk, i, None if i == scout else scouted) for i in range(len(blocks))]
        tree = _merge_tree(merge, chunk, k, visits)
        searches |= _layer(*visits)
        merges |= _layer(*tree)
        answers.append(tree[-1].ref())

    inputs: list[Any] = [*blocks, queries]
    if isinstance(max_distance, da.Array):
        inputs.append(max_distance)
    with _beside_their_blocks(blocks, list(searches)):
        searched = HighLevelGraph.from_collections(search, searches, inputs)

    def half(step: str, position: int, dtype: type) -> da.Array:
        name = _name(step)
        picks = (Task((name, i, 0), getitem, both, position) for i, both in enumerate(answers))
        layers = {**searched.layers, merge: merges, name: _layer(*picks)}
        needs = {**searched.dependencies, merge: {search}, name: {merge}}
        return _lazy(HighLevelGraph(layers, needs), name, (queries.chunks[0], (k,)), dtype)

    return half("distances", 0, np.float64), half("rows", 1, np.int64)


def predictions(
    predict: Callable[..., tasks.Array],
    distances: da.Array,
    rows: da.Array,
    targets: da.Array,
    dtype: Any,
) -> da.Array:
    """Send the neighbours' row numbers to each block of targets, and predict from what returns."""
    fetch, name = _name("fetch"), _name("predict")
    first_rows = np.cumsum([0, *targets.chunks[0][:-1]]).tolist()
    layer: dict[Any, Task] = {}
    for chunk in range(rows.numblocks[0]):
        wanted = TaskRef((rows.name, chunk, 0))
        parts = [
            Task((fetch, chunk, i), tasks.fetch, TaskRef((targets.name, i)), first, wanted)
            for i, first in enumerate(first_rows)
        ]
        inputs = TaskRef((distances.name, chunk, 0)), *(part.ref() for part in parts)
        layer |= _layer(*parts, Task((name, chunk), predict, *inputs))
    arrays: list[Any] = [distances, rows, targets]
    graph = HighLevelGraph.from_collections(name, layer, arrays)
    return _lazy(graph, name, (rows.chunks[0],), dtype)
