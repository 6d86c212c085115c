"""One interface to Dask's threaded scheduler and to a distributed client."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import dask
import dask.threaded
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task

from topicmill.errors import TopicmillError

Item = TypeVar("Item")
Result = TypeVar("Result")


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

    def preload(self, loaders: Sequence[Callable[[], Any]]) -> Any:
        """Name the shards of a coming `visit`. Remote workers start to read them."""

    def visit(
        self, shards: Any, select: Callable[[Any], Item], function: Callable[[Any, Item], Result]
    ) -> list[Result]:
        """Run `function(shard, select(shard.needs))` where each shard is; `select` runs here."""


class Threads:
    """Dask's threaded scheduler, on its own threads or on a given pool."""

    shares_memory = True

    def __init__(self, count: int, pool: Executor | None = None) -> None:
        self.count = count
        self._options = {"pool": pool} if pool else {"num_workers": count}

    @property
    def central(self) -> "Threads":
        return self

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        graph = {i: Task(i, function, DataNode(None, item)) for i, item in enumerate(items)}
        return list(dask.threaded.get(graph, list(graph), **self._options)) if graph else []

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        return dask.compute(*collections, scheduler="threads", **self._options)

    def preload(self, loaders: Sequence[Callable[[], Any]]) -> Any:
        return loaders

    def visit(
        self, shards: Any, select: Callable[[Any], Item], function: Callable[[Any, Item], Result]
    ) -> list[Result]:
        return self.map(lambda load: visit_here(load, select, function), shards)


def visit_here(
    load: Callable[[], Any], select: Callable[[Any], Item], function: Callable[[Any, Item], Result]
) -> Result:
    shard = load()
    return function(shard, select(shard.needs))


_chosen: ContextVar[Workers | None] = ContextVar("workers", default=None)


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
    from topicmill.runtime.remote import active_cluster

    return active_cluster(threads) or threads
