"""One interface to Dask's threaded scheduler and to a distributed client."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol, Self, TypeVar

import dask.threaded
from dask.task_spec import Task

Item = TypeVar("Item")
Result = TypeVar("Result")
Done = Callable[[int], None]

_current = threading.local()


class Workers(Protocol):
    """Somewhere to run tasks. Results never depend on which, or on how many."""

    @property
    def count(self) -> int:
        """How many tasks can run at once."""

    @property
    def threads_each(self) -> int:
        """How many of those share a process."""

    @property
    def shares_memory(self) -> bool:
        """Whether tasks run in this process, and so can read its arrays without copies."""

    @property
    def central(self) -> "Threads":
        """Threads of this process, for work on arrays that live here."""

    def for_job(self, work: int, message: int) -> "Workers":
        """These, or else `central` if sending would cost more than it saves.

        `work` is in non-zeros times topics, and `message` in numbers sent to each process.
        """

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], done: Done | None = None
    ) -> list[Result]:
        """Apply `function` to each item as a task. `done` gets each one's place as it ends."""

    def reduce(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[..., Result],
    ) -> Result:
        """`merge` the results, in any grouping and order. `function` may hold a whole model."""


class Threads:
    """Dask's threaded scheduler, whose tasks take their arguments by reference."""

    shares_memory = True

    def __init__(self, count: int) -> None:
        self.count = self.threads_each = count

    @property
    def central(self) -> Self:
        return self

    def for_job(self, work: int, message: int) -> Self:
        return self

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], done: Done | None = None
    ) -> list[Result]:
        def task(i: int, item: Item) -> Result:
            result = function(item)
            if done:
                done(i)
            return result

        calls = [partial(task, *numbered) for numbered in enumerate(items)]
        if len(calls) <= 1:  # waking a thread can take longer than a small task
            return [call() for call in calls]
        with _TaskGroup() as group:
            graph = {i: Task(i, partial(group.run, call)) for i, call in enumerate(calls)}
            return list(dask.threaded.get(graph, list(graph), num_workers=self.count))

    def reduce(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[..., Result],
    ) -> Result:
        return merge(*self.map(function, items))


def joined_dicts(*parts: dict[Any, Any]) -> dict[Any, Any]:
    """The `merge` that only collects."""
    return {key: value for part in parts for key, value in part.items()}


def is_abandoned() -> bool:
    """Whether the group that this task belongs to has failed or been interrupted."""
    group = getattr(_current, "group", None)
    return group is not None and group.stopped


class _TaskGroup:
    """Tasks in this process. Once one fails, no more start."""

    def __init__(self) -> None:
        self._changed, self._running, self.stopped = threading.Condition(), 0, False

    def run(self, call: Callable[[], Result]) -> Result | None:
        with self._changed:
            if self.stopped:
                return None
            self._running += 1
        _current.group, succeeded = self, False
        try:
            result = call()
            succeeded = True
            return result
        finally:
            _current.group = None
            with self._changed:
                self._running -= 1
                self.stopped |= not succeeded
                self._changed.notify_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Wait for running tasks, which would otherwise write into an output being removed."""
        with self._changed:
            self.stopped = True
            self._changed.wait_for(lambda: not self._running)
