"""Run one step's tasks, showing progress, and skipping those that a journal has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from topicmill.runtime.progress import log, progress
from topicmill.runtime.stopping import stop_if_requested
from topicmill.runtime.workers import Item, Result, Workers, is_abandoned
from topicmill.store.journal import Entry, Journal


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

        def done(i: int) -> None:
            advance(weights[i])
            stop_if_requested()

        stop_if_requested()
        results.update(zip(left, workers.map(task, tasks, done), strict=True))
    return [results[i] for i in range(len(items))]
