"""A block's E-steps, and the sum of their statistics: on threads, or up a tree of processes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Parameters
from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import Needs, Shard, divide
from topicmill.models.training.learner import Learner
from topicmill.models.training.memory import max_shards
from topicmill.models.training.schedule import Step, blocks_of
from topicmill.runtime.workers import Loader, Workers
from topicmill_kernels.models.shards import UNITS, Block, SufficientStatistics, add_rows, link
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets, aligned, padded

if TYPE_CHECKING:
    from topicmill.runtime.cluster import Cluster

# Entries times padded topics, below which a shard's task costs more than it saves.
_MIN_WORK = 500_000

Own = tuple[NDArray[Any], ...]


def reducer_for(learner: Learner, documents: Documents, workers: Workers) -> _Reducer:
    return (_OnThreads if workers.shares_memory else _InTree)(learner, documents, workers)


class _Reducer:
    def __init__(self, learner: Learner, documents: Documents, workers: Workers) -> None:
        self._learner, self._documents, self._workers = learner, documents, workers
        self._width = padded(learner.model.n_topics)
        self._max_shards = max_shards(
            learner.model, documents.nnz(blocks_of(documents, documents.split.train)[0])
        )
        self._stack = aligned(0, self._width, dtype=np.int32)

    def load(self, block: range) -> Any:
        raise NotImplementedError

    def e_steps(self, loaded: Any, step: Step, coming: range) -> tuple[Block, Offsets, Any]:
        """The expected counts to merge, the other statistics, and `coming`, loaded."""
        raise NotImplementedError

    def _parts(self, block: range) -> list[range]:
        worth = max(1, self._documents.nnz(block) * self._width // _MIN_WORK)
        fitting = self._max_shards if self._workers.shares_memory else worth
        return divide(self._documents.offsets, block, min(self._workers.count, fitting, worth))

    def _loaders(self, parts: list[range]) -> list[Loader]:
        portable = not self._workers.shares_memory
        return [self._documents.loader(part, portable=portable) for part in parts]

    def _block(self, counts: Ints, needs: list[Needs]) -> Block:
        """`counts` holds the statistics of shards with these `needs`, one after another."""
        n_slots, n_rows = sum(len(need.rows) for need in needs), self._learner.model.n_rows
        first, tokens = np.full(n_rows, -1, np.int32), np.zeros(n_rows, np.int64)
        block, start = Block(counts, first, np.empty(n_slots, np.int32), tokens), 0
        for need in needs:
            link(need.rows, need.tokens, start, block)
            start += len(need.rows)
        return block


def _units(tokens: Offsets) -> Floats:
    return (UNITS / tokens).astype(np.float32)


class _OnThreads(_Reducer):
    """Shards read the model itself, and count into one stack."""

    def load(self, block: range) -> Any:
        return self._workers.load(self._loaders(self._parts(block)))

    def e_steps(self, loaded: Any, step: Step, coming: range) -> tuple[Block, Offsets, Any]:
        needs = loaded.needs()
        ends = np.cumsum([0, *(len(need.rows) for need in needs)])
        if ends[-1] > len(self._stack):  # kept between steps, since fresh pages are slow
            self._stack = aligned(ends[-1] * 3 // 2, self._width, dtype=np.int32)
        block = self._block(self._stack, needs)

        def e_step(shard: Shard, i: int) -> Offsets:
            rows, counts = shard.needs.rows, block.counts[ends[i] : ends[i + 1]]
            counts.fill(0)
            sstats = SufficientStatistics(counts, _units(block.tokens.take(rows)))
            parameters = self._learner.select(rows, step, shared=True)
            return parameters.e_step(shard, sstats, *self._learner.own(shard.needs.documents))

        following = self._loaders(self._parts(coming))
        statistics, loaded = self._workers.visit(loaded, e_step, int, following)
        return block, np.sum(statistics, axis=0), loaded


@dataclass(frozen=True)
class _Assignment:
    """What every shard of a block is sent: the parameters and units of all the block's `rows`."""

    parameters: Parameters
    rows: Ints
    units: Floats


@dataclass(frozen=True)
class _Sum:
    """Some shards' expected counts, other statistics, and each one's own state by its start."""

    rows: Ints
    counts: Ints
    statistics: Offsets
    own: dict[int, Own]


class _InTree(_Reducer):
    def load(self, block: range) -> Any:
        parts = self._parts(block)
        return parts, cast("Cluster", self._workers).load(self._loaders(parts), join_needs)

    def e_steps(self, loaded: Any, step: Step, coming: range) -> tuple[Block, Offsets, Any]:
        (parts, shards), cluster = loaded, cast("Cluster", self._workers)
        [needs] = shards.needs()
        own = list(map(self._learner.own, parts))
        next_parts = self._parts(coming)
        parameters = self._learner.select(needs.rows, step, shared=False)
        assignment = _Assignment(parameters, needs.rows, _units(needs.tokens))
        loaders = self._loaders(next_parts)
        total, shards = cluster.fold(
            shards, e_step, assignment, own, add_sstats, lambda: cluster.load(loaders, join_needs)
        )
        for part, arrays in zip(parts, own, strict=True):
            for array, returned in zip(arrays, total.own[part.start], strict=True):
                np.copyto(array, returned)
        counts = np.require(total.counts, requirements="W")
        return self._block(counts, [needs]), total.statistics, (next_parts, shards)


def e_step(shard: Shard, assignment: _Assignment, own: Own) -> _Sum:
    rows, parameters = shard.needs.rows, cast(Any, assignment.parameters)
    places = assignment.rows.searchsorted(rows).astype(np.int32)
    parameters = replace(parameters, topics=parameters.topics._replace(rows=places))
    counts = aligned(len(rows), parameters.topics.table.shape[1], dtype=np.int32)
    own = tuple(array.copy() for array in own)  # the task may be run again
    statistics = parameters.e_step(
        shard, SufficientStatistics(counts, assignment.units[places]), *own
    )
    return _Sum(rows, counts, statistics, {shard.needs.documents.start: own})


def join_needs(*parts: Needs) -> Needs:
    rows, places = _union([part.rows for part in parts])
    tokens = np.zeros(len(rows), np.int64)
    for part, at in zip(parts, places, strict=True):
        tokens[at] += part.tokens
    documents = [part.documents for part in parts]
    return Needs(
        rows, tokens, range(min(d.start for d in documents), max(d.stop for d in documents))
    )


def add_sstats(*parts: _Sum) -> _Sum:
    rows, places = _union([part.rows for part in parts])
    counts = aligned(len(rows), parts[0].counts.shape[1], dtype=np.int32)
    for part, at in zip(parts, places, strict=True):
        add_rows(np.require(part.counts, requirements="W"), at, counts)
    own = {start: arrays for part in parts for start, arrays in part.own.items()}
    return _Sum(rows, counts, np.sum([part.statistics for part in parts], axis=0), own)


def _union(parts: list[Ints]) -> tuple[Ints, list[Ints]]:
    """All the rows of sorted `parts`, and where each part's are among them."""
    is_used = np.zeros(1 + max(int(part.max(initial=0)) for part in parts), bool)
    for part in parts:
        is_used[part] = True
    places = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
    return np.flatnonzero(is_used).astype(np.int32), [places[part] for part in parts]
