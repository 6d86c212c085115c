"""The one driver: shard E-steps on the workers, a reduce, a central M-step, checkpoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Learner, Parameters, State
from topicmill.models.documents import Documents
from topicmill.models.memory import most_shards
from topicmill.models.schedule import Check, History, Step, blocks_of, plan
from topicmill.models.shards import Needs, Shard, divide
from topicmill.models.validation import Completion
from topicmill.runtime.progress import log, progress
from topicmill.runtime.workers import Loaded, Loader, Workers
from topicmill_kernels.lanes import Floats, Ints, Offsets, aligned, padded
from topicmill_kernels.shards import UNITS, Block, Tally, link

# Entries times padded topics, below which a shard's task costs more than it saves.
_LEAST_WORK = 500_000


class Checkpoints(Protocol):
    def restore(self, state: State) -> History:
        """Fill `state` from the last checkpoint, if there is one."""

    def offer(self, state: State, history: History) -> None:
        """Save a checkpoint, if one is due."""


def train(
    learner: Learner,
    documents: Documents,
    workers: Workers,
    label: str,
    checkpoints: Checkpoints | None = None,
) -> History:
    """Train until the learner's stopping rule says so."""
    history = checkpoints.restore(learner.state()) if checkpoints else History()
    completion = Completion.for_training(documents, workers.central)
    steps = _steps(learner, documents, workers, history.steps)
    per_pass = len(documents.split.train)
    while history.stopped is None:
        passes = int(history.curve[-1].passes) if history.curve else 0
        with progress(f"{label}, pass {passes + 1}", per_pass, "documents") as advance:
            for step in steps:
                advance(len(step.documents))
                history = replace(history, steps=step.index + 1, visited=step.seen + step.entries)
                if step.check:
                    perplexity = completion.perplexity(learner.model, workers.central)
                    curve = (*history.curve, Check(step.passes, perplexity))
                    history = replace(history, curve=curve)
                    history = replace(history, stopped=learner.stopping.reason(history))
                    log.info("%s: %.3g passes, perplexity %.1f", label, step.passes, perplexity)
                if checkpoints and history.stopped is None:
                    checkpoints.offer(learner.state(), history)
                if history.stopped or step.documents.stop == documents.split.train.stop:
                    break
    return history


def take_pass(learner: Learner, documents: Documents, workers: Workers) -> History:
    """Train for one pass, with no checks."""
    if not documents.entries(documents.split.train):
        return History()
    last = next(step for step in _steps(learner, documents, workers, 0) if step.passes >= 1)
    return History(last.index + 1, last.seen + last.entries, stopped="took one pass")


def _steps(learner: Learner, documents: Documents, workers: Workers, first: int) -> Iterator[Step]:
    """Take the learner's steps from the `first` on, yielding each when it is done."""
    reducer = _Reducer(learner, documents, workers)
    loaded = None
    for step, following in pairwise(islice(plan(documents, learner.batching), first, None)):
        loaded = loaded or workers.load(reducer.loaders(step.blocks[0]))
        statistics = []
        for coming in (*step.blocks[1:], following.blocks[0]):
            block, returned, loaded = reducer.e_steps(loaded, step, coming)
            learner.merge(block, step, workers.central)
            statistics += returned
        learner.m_step(np.sum(statistics, axis=0), step, workers.central)
        yield step


@dataclass(frozen=True)
class _Assignment:
    """What a shard's E-step is sent. Only a thread is handed `counts` to tally in."""

    parameters: Parameters
    units: Floats
    width: int
    counts: Ints | None
    own: tuple[NDArray[Any], ...]


def e_step(shard: Shard, assignment: _Assignment) -> tuple[Offsets, tuple[NDArray[Any], ...]]:
    parameters, counts = assignment.parameters, assignment.counts
    if counts is None:
        counts = aligned(len(assignment.units), assignment.width, dtype=np.int32)
    else:
        counts.fill(0)
    statistics = parameters.e_step(shard, Tally(counts, assignment.units), *assignment.own)
    return statistics, (counts, *assignment.own)


class _Reducer:
    """Runs a block's E-steps, and stacks their tallies for the learner to merge."""

    def __init__(self, learner: Learner, documents: Documents, workers: Workers) -> None:
        self._learner, self._documents, self._workers = learner, documents, workers
        self._width = padded(learner.model.n_topics)
        self._most_shards = most_shards(
            learner.model, documents.entries(blocks_of(documents, documents.split.train)[0])
        )
        self._stack = aligned(0, self._width, dtype=np.int32)

    def loaders(self, block: range) -> list[Loader]:
        worth = max(1, self._documents.entries(block) * self._width // _LEAST_WORK)
        n_shards = min(self._workers.count, self._most_shards, worth)
        portable = not self._workers.shares_memory
        parts = divide(self._documents.offsets, block, n_shards)
        return [self._documents.loader(part, portable=portable) for part in parts]

    def e_steps(
        self, loaded: Loaded, step: Step, coming: range
    ) -> tuple[Block, list[Offsets], Loaded]:
        needs, shared = loaded.needs(), self._workers.shares_memory
        block, slots = self._lay_out(needs)
        own = [getattr(self._learner, "own", lambda _: ())(need.documents) for need in needs]

        def assign(i: int) -> _Assignment:
            rows = needs[i].rows
            units = (UNITS / block.tokens.take(rows)).astype(np.float32)
            parameters = self._learner.select(rows, step, shared=shared)
            return _Assignment(parameters, units, self._width, slots[i] if shared else None, own[i])

        def copy_back(i: int) -> None:
            for array, returned in zip((slots[i], *own[i]), results[i][1], strict=True):
                np.copyto(array, returned)

        results, loaded = self._workers.visit(loaded, e_step, assign, self.loaders(coming))
        if not shared:
            self._workers.central.map(copy_back, range(len(slots)))
        return block, [statistics for statistics, _ in results], loaded

    def _lay_out(self, needs: list[Needs]) -> tuple[Block, list[Ints]]:
        n_slots, n_rows = sum(len(need.rows) for need in needs), self._learner.model.n_rows
        if n_slots > len(self._stack):  # kept between steps, since fresh pages are slow
            self._stack = aligned(n_slots * 3 // 2, self._width, dtype=np.int32)
        first, tokens = np.full(n_rows, -1, np.int32), np.zeros(n_rows, np.int64)
        block, slots, start = Block(self._stack, first, np.empty(n_slots, np.int32), tokens), [], 0
        for need in needs:
            link(need.rows, need.tokens, start, block)
            slots.append(self._stack[start : start + len(need.rows)])
            start += len(need.rows)
        return block, slots
