"""Workers in other processes, behind a distributed client."""

import errno
import os
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from functools import cached_property, partial
from itertools import count, cycle
from operator import call
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

from topicmill.errors import Interrupted
from topicmill.runtime.watching import POLL_SECONDS, Watch
from topicmill.runtime.workers import Done, Item, Result, Threads

FAN = 4  # children of a process in the tree
_ATTEMPTS, _TASKS_AHEAD = 10, 2
_MORE_MEMORY = "Give them more memory, and see their logs. The same command will resume."
_NETWORK_ERRORS = errno.ECONNREFUSED, errno.ECONNRESET, errno.EPIPE, errno.EHOSTUNREACH
# Sending a number out and back costs about as much as 20 non-zeros' work on one topic, and a job
# has fixed costs too. A job is sent if these are a small part of it.
MIN_WORK_PER_NUMBER, MIN_WORK = 60, 500_000_000
ALWAYS_SEND = "TOPICMILL_ALWAYS_SEND"


class Cluster:
    """Other processes, which may come and go. Parameters and results bypass the scheduler.

    `connect` is called when the first task is sent, so a small job starts no cluster. `expected`
    is the number of threads that were asked for, not all of which may be here yet.
    """

    shares_memory = False

    def __init__(self, connect: Callable[[], Client], central: Threads, expected: int = 0) -> None:
        self._connect, self.central, self._expected = connect, central, expected

    @cached_property
    def client(self) -> Client:
        return self._connect()

    @cached_property
    def watch(self) -> Watch:
        return Watch(self.client)

    @property
    def count(self) -> int:
        return self._expected or max(1, sum(self.client.nthreads().values()))

    @property
    def threads_each(self) -> int:
        return min(self.watch.threads().values())

    def for_job(self, work: int, message: int) -> "Cluster | Threads":
        pays = work >= max(MIN_WORK, MIN_WORK_PER_NUMBER * message)
        return self if pays or os.environ.get(ALWAYS_SEND) else self.central

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], done: Done | None = None
    ) -> list[Result]:
        """Few tasks are sent ahead, so that a failure soon ends them."""
        calls, results = [partial(function, item) for item in items], dict[int, Result]()
        running: dict[Future, int] = {}
        sent, most = 0, _TASKS_AHEAD * self.count
        try:
            while len(results) < len(calls):
                more = calls[sent : sent + most - len(running)]
                futures = (self._submit(_name(function), call, task) for task in more)
                running.update(zip(futures, count(sent)))
                sent += len(more)
                self.watch.wait(list(running), any)
                ended = [future for future in running if future.done()]
                for future, result in zip(ended, self._gather(ended), strict=True):
                    results[i := running.pop(future)] = result
                    if done:
                        done(i)
        except Exception as failure:  # the others would write into an output being removed
            if not isinstance(failure, Interrupted):
                self.watch.wait(list(running))
            raise
        return [results[i] for i in range(len(calls))]

    def reduce(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[..., Result],
    ) -> Result:
        """Scattered data dies with the worker that holds it, so a job may need sending again."""
        for _ in range(_ATTEMPTS):
            try:
                return self._gather([self._tree(function, items, merge)])[0]
            except (CancelledError, OSError) as error:
                if getattr(error, "errno", None) not in (None, *_NETWORK_ERRORS):
                    raise
                failure = error
                time.sleep(POLL_SECONDS / 2)  # for the scheduler to notice
        raise Interrupted(
            f"the workers were lost {_ATTEMPTS} times in one step: {failure}\n{_MORE_MEMORY}"
        )

    def _tree(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        merge: Callable[..., Result],
    ) -> Future:
        """`function` goes down a tree, once to each process, and the results come up it.

        So this process sends and receives one copy. Left to itself, Dask would queue every task
        on the worker that had the first.
        """
        seats = sorted(
            (seat, home) for home, n in self.watch.threads().items() for seat in range(n)
        )
        dealt: dict[str, list[Item]] = {}
        for item, (_, home) in zip(items, cycle(seats)):
            dealt.setdefault(home, []).append(item)
        homes = list(dealt)
        # The timeout is for a worker that has gone or paused since it was chosen.
        copies = self.client.scatter(
            [function], homes[0], direct=True, hash=False, timeout=POLL_SECONDS
        )
        for i, home in enumerate(homes[1:]):
            copies.append(self._submit("relay", _same, copies[i // FAN], home=home))
        parts = [
            [
                self._submit(_name(function), _apply, copy, partial(_same, item), home=home)
                for item in dealt[home]
            ]
            for home, copy in zip(homes, copies, strict=True)
        ]
        for i, own in reversed(list(enumerate(parts))):
            if len(own) > 1:
                own[:] = [self._submit(_name(merge), merge, *own, home=homes[i])]
            if i:
                parts[(i - 1) // FAN].append(own[0])
        return parts[0][0]

    def _gather(self, futures: list[Future]) -> list[Any]:
        try:
            self.watch.wait(futures)
            return self.client.gather(futures, direct=True)
        except KilledWorker as error:
            raise Interrupted(
                f"workers keep dying on the task {error.task}.\n{_MORE_MEMORY}"
            ) from None
        except MemoryError as error:
            if any(future.status == "error" for future in futures):
                raise MemoryError(f"on a worker. {error}".strip()) from error
            raise

    def _submit(
        self, name: str, function: Callable[..., Any], *arguments: Any, home: str | None = None
    ) -> Future:
        # Only a preference: a task that is pinned to a dead worker waits for ever.
        place: dict[str, Any] = {"workers": [home], "allow_other_workers": True} if home else {}
        with warnings.catch_warnings():  # a matrix in memory has to travel somehow
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, key=f"{name}-{uuid4().hex}", **place)


def _same(value: Item) -> Item:
    return value


def _apply(function: Callable[[Item], Result], item: Callable[[], Item]) -> Result:
    """The item comes wrapped, or Dask would search it for tasks."""
    return function(item())


def _name(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", "task")
