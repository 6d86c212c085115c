"""A step's E-steps, as one task for each thread, and the sum of their statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Selector
from topicmill.models.counts import units_for
from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import Part, divide
from topicmill.models.training.learner import Learner
from topicmill.models.training.memory import max_tables
from topicmill.models.training.schedule import Step
from topicmill.runtime.progress import Advance
from topicmill.runtime.workers import Workers, is_abandoned, joined_dicts
from topicmill_kernels.models.shards import Block, SufficientStatistics, add_rows, link
from topicmill_kernels.vector.arrays import Buffers, Floats, Ints, Offsets, aligned, padded

_MIN_WORK = 500_000  # non-zeros times padded topics, below which a task costs more than it saves
_WHOLE_TABLE_FROM = 20  # non-zeros for each term, with which a task meets nearly all of them

Own = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class _Task:
    """Parts, each with the learner's own state for it. They count into one table of `shape`.

    Unless that is the `whole` table, there is one part, which uses as many rows as it has terms.
    """

    parts: list[tuple[Part, Own]]
    shape: tuple[int, int]
    is_whole: bool


@dataclass(frozen=True)
class _Sum:
    """Expected counts for some `rows`, other statistics, and each part's own state by its start."""

    rows: Ints
    counts: Ints
    statistics: Any
    own: dict[int, Own]


class ESteps:
    """Takes each step where it is fastest: on the workers, or on this process's threads."""

    def __init__(self, learner: Learner, documents: Documents, workers: Workers) -> None:
        self._learner, self._documents, self._workers = learner, documents, workers
        self._units, self._shape = units_for(documents.frequencies), learner.model.sstats_shape
        self._max_tables = max_tables(*self._shape)
        self._stack = aligned(0, self._shape[1], dtype=np.int32)

    def take(self, step: Step, advance: Advance) -> tuple[Block, Offsets]:
        """The step's expected counts, and its other statistics."""
        model = self._learner.model
        work = step.entries * padded(model.n_topics)
        workers = self._workers.for_job(work, model.size)
        n_tasks = min(workers.count, max(1, work // _MIN_WORK))
        run = partial(e_step, self._learner.selector(step), self._units, bool(model.timeline))
        if workers.shares_memory:
            tasks = self._tasks(step, min(n_tasks, self._max_tables), portable=False)
            starts = np.cumsum([0, *(task.shape[0] for task in tasks)])
            if starts[-1] > len(self._stack):  # kept between steps, since fresh pages are slow
                n_rows = min(starts[-1] * 3 // 2, len(tasks) * self._shape[0])
                self._stack = aligned(n_rows, self._shape[1], dtype=np.int32)
            counts = self._stack
            sums = workers.map(
                lambda i: run(tasks[i], counts[starts[i] :], advance), range(len(tasks))
            )
        else:
            tasks = self._tasks(step, n_tasks, portable=True)
            sums = [total := workers.reduce(run, tasks, add_sums)]
            counts, starts = (
                np.require(total.counts, requirements="W"),
                np.array([0, len(total.rows)]),
            )
            for part, own in (pair for task in tasks for pair in task.parts):
                for array, returned in zip(own, total.own[part.start], strict=True):
                    np.copyto(array, returned)
            advance(len(step.documents))
        first, following = np.full(self._shape[0], -1, np.int32), np.empty(starts[-1], np.int32)
        block = Block(counts, first, following, self._units)
        for own_sum, start in zip(sums, starts.tolist(), strict=False):
            link(own_sum.rows, start, block)
        return block, np.asarray(sum(own_sum.statistics for own_sum in sums))

    def _tasks(self, step: Step, n_tasks: int, *, portable: bool) -> list[_Task]:
        documents, (n_rows, width), tasks = self._documents, self._shape, []
        for run in divide(documents.offsets, step.documents, n_tasks):
            parts = [
                (documents.part(piece, portable=portable), self._learner.own(piece))
                for piece in documents.pieces(run)
            ]
            nnz = documents.nnz(run)
            is_whole = (
                bool(documents.timeline) or len(parts) > 1 or nnz > _WHOLE_TABLE_FROM * n_rows
            )
            tasks.append(_Task(parts, (n_rows if is_whole else min(n_rows, nnz), width), is_whole))
        return tasks


def e_step(
    select: Selector,
    units: Floats,
    has_slices: bool,
    task: _Task,
    room: Ints | None = None,
    advance: Advance = lambda _: None,
) -> _Sum:
    """With no `room` to count in, this is another process's task, which may be run again."""
    counts = aligned(*task.shape, dtype=np.int32) if room is None else room[: task.shape[0]]
    rows, own = np.arange(len(counts) * task.is_whole, dtype=np.int32), {}
    statistics: Any = 0
    buffers = Buffers()
    counts[: len(rows) * (room is not None)] = 0
    for part, arrays in task.parts:
        own[part.start] = tuple(array.copy() for array in arrays) if room is None else arrays
        shards = part.shards(buffers, renumbered=has_slices or not task.is_whole)
        for shard in takewhile(lambda _: not is_abandoned(), shards):
            if not task.is_whole:
                rows = shard.rows
                counts[: len(rows)] = 0
            sstats = SufficientStatistics(counts[: len(rows)], units[shard.rows])
            statistics += select(shard).e_step(shard, sstats, *own[part.start])
        advance(len(part.slices))
        if is_abandoned():
            break
    return _Sum(rows, counts[: len(rows)], statistics, own)


def add_sums(*parts: _Sum) -> _Sum:
    rows, places = _union([part.rows for part in parts])
    counts = aligned(len(rows), parts[0].counts.shape[1], dtype=np.int32)
    for part, at in zip(parts, places, strict=True):
        add_rows(np.require(part.counts, requirements="W"), at, counts)
    statistics = sum(part.statistics for part in parts)
    return _Sum(rows, counts, statistics, joined_dicts(*(part.own for part in parts)))


def _union(parts: Sequence[Ints]) -> tuple[Ints, list[Ints]]:
    """All the rows of sorted `parts`, and where each part's are among them."""
    is_used = np.zeros(1 + max(int(part.max(initial=0)) for part in parts), bool)
    for part in parts:
        is_used[part] = True
    places = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
    return np.flatnonzero(is_used).astype(np.int32), [places[part] for part in parts]
