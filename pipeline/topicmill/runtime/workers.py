"""One interface to Dask's threaded scheduler and to a distributed client."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from operator import call
from typing import Any, Protocol, TypeVar

import dask
import dask.threaded
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task

from topicmill.errors import TopicmillError

Item = TypeVar("Item")
Result = TypeVar("Result")
Loader = Callable[[], Any]


class Loaded(Protocol):
    """Shards that workers hold or are reading."""

    @property
    def shards(self) -> list[Any]: ...

    def needs(self) -> list[Any]:
        """Each shard's `needs` attribute, which says what part of a model to send it."""


class Workers(Protocol):
    """Somewhere to run tasks. Results never depend on which, or on how many."""

    @property
    def count(self) -> int:
        """How many tasks can run at once."""

    @property
    def shares_memory(self) -> bool:
        """Whether tasks run in this process, and so can read its arrays without copies."""

    @property
    def central(self) -> "Threads":
        """Threads of this process, for work on arrays that live here."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `function` to each item as a task, keeping their order."""

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        """Compute Dask collections."""

    def load(self, loaders: Sequence[Loader]) -> Loaded:
        """Have each loader's shard read, to stay where it is until it is visited."""

    def visit(
        self,
        loaded: Loaded,
        function: Callable[[Any, Item], Result],
        select: Callable[[int], Item],
        following: Sequence[Loader],
    ) -> tuple[list[Result], Loaded]:
        """Run `function(shard, select(i))` where shard i is, and load the `following` shards.

        `select` runs in this process.
        """


@dataclass(frozen=True)
class _LoadedHere:
    shards: list[Any]

    def needs(self) -> list[Any]:
        return [shard.needs for shard in self.shards]


class SharedMemory:
    """Workers in this process, which pass shards and parameters by reference."""

    shares_memory = True

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        raise NotImplementedError

    def load(self, loaders: Sequence[Loader]) -> Loaded:
        return _LoadedHere(self.map(call, loaders))

    def visit(
        self,
        loaded: Loaded,
        function: Callable[[Any, Item], Result],
        select: Callable[[int], Item],
        following: Sequence[Loader],
    ) -> tuple[list[Result], Loaded]:
        shards = loaded.shards

        @wraps(function)
        def visit_then_load(i: int) -> tuple[Any, Any]:  # one task, to wake each thread once
            result = function(shards[i], select(i)) if i < len(shards) else None
            return result, following[i]() if i < len(following) else None

        pairs = self.map(visit_then_load, range(max(len(shards), len(following))))
        results = [result for result, _ in pairs[: len(shards)]]
        return results, _LoadedHere([shard for _, shard in pairs[: len(following)]])


class Threads(SharedMemory):
    """Dask's threaded scheduler, on its own threads or on a given pool."""

    def __init__(self, count: int, pool: Executor | None = None) -> None:
        self.count = count
        self._options = {"pool": pool} if pool else {"num_workers": count}

    @property
    def central(self) -> "Threads":
        return self

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        graph = {i: Task(i, function, DataNode(None, item)) for i, item in enumerate(items)}
        if len(graph) <= 1:  # waking a thread can take longer than a small task
            return [task() for task in graph.values()]
        return list(dask.threaded.get(graph, list(graph), **self._options))

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        return dask.compute(*collections, scheduler="threads", **self._options)


_chosen: ContextVar[Workers | None] = ContextVar("workers", default=None)

# Gives the cluster that a batch job has for all its stages, and starts it when first called.
provided: ContextVar[Callable[[], Any] | None] = ContextVar("provided", default=None)


@contextmanager
def using(workers: Workers) -> Iterator[Workers]:
    """Make `workers` what `current_workers` gives."""
    token = _chosen.set(workers)
    try:
        yield workers
    finally:
        _chosen.reset(token)


def current_workers(n_jobs: int | None = None) -> Workers:
    """The active Dask client, or else `n_jobs` threads (None or -1: all cores; -2: all but one)."""
    if n_jobs == 0:
        raise TopicmillError("n_jobs = 0 leaves no thread to work. Use None for all cores.")
    if (chosen := _chosen.get()) is not None:
        return chosen
    n_jobs = n_jobs or -1
    threads = Threads(n_jobs if n_jobs > 0 else max(1, CPU_COUNT + 1 + n_jobs))
    if "distributed" not in sys.modules:  # then there is no client, and the import is slow
        return threads
    from topicmill.runtime.clients import active_cluster

    return active_cluster(threads) or threads
