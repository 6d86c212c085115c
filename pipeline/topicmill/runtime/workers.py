"""One interface to Dask's threaded scheduler and to a distributed client."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from operator import call
from typing import Any, Protocol, TypeVar

import dask
import dask.threaded
from dask.task_spec import DataNode, Task

Item = TypeVar("Item")
Result = TypeVar("Result")
Loader = Callable[[], Any]
Selector = Callable[[int], Any]
Visit = Callable[[Any, Any], Result]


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

    def load(self, loaders: Sequence[Loader]) -> Loaded:
        """Have each loader's shard read, to stay where it is until it is visited."""

    def visit(
        self, loaded: Loaded, function: Visit[Result], select: Selector, following: Sequence[Loader]
    ) -> tuple[list[Result], Loaded]:
        """Run `function(shard, select(i))` where shard i is, and load the `following` shards.

        `select` runs in this process.
        """


@dataclass(frozen=True)
class _LoadedHere:
    shards: list[Any]

    def needs(self) -> list[Any]:
        return [shard.needs for shard in self.shards]


class Threads:
    """Dask's threaded scheduler, whose tasks take shards and parameters by reference."""

    shares_memory = True

    def __init__(self, count: int) -> None:
        self.count, self.central = count, self

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        graph = {i: Task(i, function, DataNode(None, item)) for i, item in enumerate(items)}
        if len(graph) <= 1:  # waking a thread can take longer than a small task
            return [task() for task in graph.values()]
        return list(dask.threaded.get(graph, list(graph), num_workers=self.count))

    def load(self, loaders: Sequence[Loader]) -> Loaded:
        return _LoadedHere(self.map(call, loaders))

    def visit(
        self, loaded: Loaded, function: Visit[Result], select: Selector, following: Sequence[Loader]
    ) -> tuple[list[Result], Loaded]:
        shards = loaded.shards

        @wraps(function)
        def visit_then_load(i: int) -> tuple[Any, Any]:  # one task, to wake each thread once
            result = function(shards[i], select(i)) if i < len(shards) else None
            return result, following[i]() if i < len(following) else None

        pairs = self.map(visit_then_load, range(max(len(shards), len(following))))
        results = [result for result, _ in pairs[: len(shards)]]
        return results, _LoadedHere([shard for _, shard in pairs[: len(following)]])
