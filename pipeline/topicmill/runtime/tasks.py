"""Run one step's tasks, showing progress, and skipping those that a journal has."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, cast

from topicmill.runtime.progress import log, progress
from topicmill.runtime.stopping import stop_if_requested
from topicmill.runtime.workers import Item, Result, Workers
from topicmill.store.journal import Entry, Journal

if TYPE_CHECKING:
    from topicmill.runtime.cluster import Cluster

_current = threading.local()


@dataclass(frozen=True)
class Resumption(Generic[Result]):
    """Where tasks' results are kept, and how they become arrays and results again."""

    journal: Journal
    pack: Callable[[Result], Entry]
    unpack: Callable[[Entry], Result]

    def results(self, n_tasks: int) -> dict[int, Result]:
        names = set(self.journal.entries())
        entries = {i: self.journal.read(str(i)) for i in range(n_tasks) if str(i) in names}
        return {i: self.unpack(entry) for i, entry in entries.items() if entry is not None}


class _Recorded:
    """A task that writes its result to the journal."""

    def __init__(self, function: Callable[[Any], Any], resumption: Resumption[Any]) -> None:
        self.func = getattr(function, "func", function)  # Dask names tasks by this
        self._function, self._resumption = function, resumption

    def __call__(self, numbered: tuple[int, Any]) -> Any:
        result = self._function(numbered[1])
        if not is_abandoned():  # or else it may have been cut short
            self._resumption.journal.write(str(numbered[0]), self._resumption.pack(result))
        return result


def is_abandoned() -> bool:
    """Whether the step that this task belongs to has failed or been interrupted."""
    step = getattr(_current, "step", None)
    return step is not None and step.stopped


def run_tasks(
    workers: Workers,
    label: str,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    megabytes: Sequence[float] | None = None,
    resumption: Resumption[Result] | None = None,
) -> list[Result]:
    """As `workers.map`. Progress is in `megabytes` of each item, or else in items."""
    results = resumption.results(len(items)) if resumption else {}
    if results:
        log.info("%s: resuming, with %d of %d parts done", label, len(results), len(items))
    left = [i for i in range(len(items)) if i not in results]
    weights = [megabytes[i] if megabytes else 1 for i in left]
    tasks: list[Any] = [(i, items[i]) if resumption else items[i] for i in left]
    task: Any = _Recorded(function, resumption) if resumption else function
    with progress(label, sum(weights), "MB" if megabytes else "parts") as advance:
        if workers.shares_memory:
            watched = _Watched(task, advance)
            try:
                found = workers.map(watched, zip(tasks, weights, strict=True))
            finally:
                watched.stop()
        else:
            found = [None] * len(tasks)
            for i, found[i] in cast("Cluster", workers).as_finished(task, tasks):
                advance(weights[i])
    results.update(zip(left, found, strict=True))
    return [results[i] for i in range(len(items))]


class _Watched:
    """A task in this process. Once one fails, no more start."""

    def __init__(self, function: Callable[[Any], Any], advance: Callable[[float], None]) -> None:
        self.func = getattr(function, "func", function)  # Dask names tasks by this
        self._function, self._advance = function, advance
        self._changed, self._running, self.stopped = threading.Condition(), 0, False

    def __call__(self, weighted: tuple[Any, float]) -> Any:
        with self._changed:
            if self.stopped:
                return None
            self._running += 1
        _current.step, succeeded = self, False
        try:
            stop_if_requested()
            result = self._function(weighted[0])
            succeeded = True
            return result
        finally:
            _current.step = None
            with self._changed:
                self._running -= 1
                self.stopped |= not succeeded
                self._advance(weighted[1])
                self._changed.notify_all()

    def stop(self) -> None:
        """Wait for running tasks, which would otherwise write into an output being removed."""
        with self._changed:
            self.stopped = True
            self._changed.wait_for(lambda: not self._running)
