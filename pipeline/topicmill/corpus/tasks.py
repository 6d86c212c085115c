"""Run one step's tasks, showing progress."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from topicmill.runtime.progress import progress
from topicmill.runtime.workers import Item, Result, Workers

_ROUNDS_BETWEEN_REPORTS = 8
_current = threading.local()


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
) -> list[Result]:
    """As `workers.map`. Progress is in `megabytes` of each item, or else in items."""
    weights = megabytes or [1] * len(items)
    with progress(label, sum(weights), "MB" if megabytes else "parts") as advance:
        if workers.shares_memory:
            watched = _Watched(function, advance)
            try:
                return workers.map(watched, zip(items, weights, strict=True))
            finally:
                watched.stop()
        results: list[Result] = []
        step = _ROUNDS_BETWEEN_REPORTS * workers.count
        for start in range(0, len(items), step):
            results += workers.map(function, items[start : start + step])
            advance(sum(weights[start : start + step]))
        return results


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
