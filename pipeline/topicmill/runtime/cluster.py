"""Workers in other processes, behind a distributed client."""

import errno
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, groupby
from operator import attrgetter, call
from typing import Any

from distributed import Client, Future, KilledWorker

from topicmill.errors import Interrupted
from topicmill.runtime.stopping import stop_if_requested
from topicmill.runtime.watching import POLL_SECONDS, Watch
from topicmill.runtime.workers import Item, Loaded, Loader, Result, Selector, Threads, Visit

FAN = 4  # children of a process in the tree
_ATTEMPTS, _TASKS_AHEAD = 10, 2
_MORE_MEMORY = "Give them more memory, and see their logs. The same command will resume."
_NETWORK_ERRORS = errno.ECONNREFUSED, errno.ECONNRESET, errno.EPIPE, errno.EHOSTUNREACH

Merge = Callable[..., Any]


@dataclass(frozen=True)
class LoadedRemotely:
    """`homes` is the worker that each shard was meant for; `outlines` will hold their needs."""

    cluster: "Cluster"
    shards: list[Future]
    homes: list[str]
    outlines: list[Future]

    def needs(self) -> list[Any]:
        return self.cluster.gather(self.outlines)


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

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        results = dict(self.as_finished(function, list(items)))
        return [results[i] for i in range(len(results))]

    def as_finished(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """Each item's place and result. Few are sent ahead, so that a failure soon ends them."""
        running: dict[Future, int] = {}
        sent, most = 0, _TASKS_AHEAD * self.count
        try:
            while running or sent < len(items):
                stop_if_requested()
                more = [
                    partial(function, item) for item in items[sent : sent + most - len(running)]
                ]
                running.update(zip(self._submit(task_name(function), call, more), count(sent)))
                sent += len(more)
                self.watch.wait(list(running), "FIRST_COMPLETED")
                done = [future for future in running if future.done()]
                yield from zip([running.pop(f) for f in done], self.gather(done), strict=True)
        except Exception as failure:  # the others would write into an output being removed
            if not isinstance(failure, Interrupted):
                self.watch.wait(list(running))
            raise

    def load(self, loaders: Sequence[Loader], merge: Merge | None = None) -> LoadedRemotely:
        """With `merge`, the shards' needs are made one on the workers."""
        threads = self.watch.threads()
        seats = sorted((seat, home) for home, n in threads.items() for seat in range(n))
        homes = sorted(seats[i % len(seats)][1] for i in range(len(loaders)))
        shards = self._deal("load_shard", call, homes, lambda i: (loaders[i],))
        outlines = self._submit("needs", attrgetter("needs"), shards)
        if merge and outlines:
            outlines = [self._reduce(merge, outlines, homes)]
        return LoadedRemotely(self, shards, homes, outlines)

    def visit(
        self, loaded: Loaded, function: Visit[Result], select: Selector, following: Sequence[Loader]
    ) -> tuple[list[Result], Loaded]:
        selections = self.central.map(select, range(len(loaded.shards)))

        def attempt() -> tuple[list[Result], Loaded]:
            arguments = self._scatter(selections)
            results = self._submit(task_name(function), function, loaded.shards, arguments)
            coming = self.load(following)
            return self.gather(results), coming

        return self._persist(attempt)

    def fold(
        self,
        loaded: LoadedRemotely,
        function: Callable[[Any, Any, Item], Result],
        common: Any,
        own: Sequence[Item],
        merge: Merge,
        load_next: Callable[[], LoadedRemotely],
    ) -> tuple[Result, LoadedRemotely]:
        """`merge` of every `function(shard, common, own)`, while the next shards are read.

        `common` goes down a tree, once to each process, and the results come up it, so this
        process sends and receives one copy whatever the number of workers.
        """

        def attempt() -> tuple[Result, LoadedRemotely]:
            homes, present = list(dict.fromkeys(loaded.homes)), self.watch.threads()
            first = next((home for home in homes if home in present), None)
            copies = self._scatter([common], first)
            for i, home in enumerate(homes[1:]):
                copies += self._submit("relay", _same, [copies[i // FAN]], home=home)
            at = dict(zip(homes, copies, strict=True))
            results = self._deal(
                task_name(function),
                function,
                loaded.homes,
                lambda i: (loaded.shards[i], at[loaded.homes[i]], own[i]),
            )
            total, coming = self._reduce(merge, results, loaded.homes), load_next()
            for held in copies, at, results:  # or the workers would keep them until the end
                held.clear()
            return self.gather([total])[0], coming

        return self._persist(attempt)

    def gather(self, futures: list[Future]) -> list[Any]:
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

    def _scatter(self, values: list[Any], home: str | None = None) -> list[Future]:
        """The timeout is for a worker that has gone or paused since it was chosen."""
        return self.client.scatter(values, home, direct=True, hash=False, timeout=POLL_SECONDS)

    def _persist(self, attempt: Callable[[], Result]) -> Result:
        """Scattered data dies with the worker that holds it, so a step may need sending again."""
        for _ in range(_ATTEMPTS):
            self.watch.threads()
            try:
                return attempt()
            except (CancelledError, OSError) as error:
                if getattr(error, "errno", None) not in (None, *_NETWORK_ERRORS):
                    raise
                failure = error
                time.sleep(POLL_SECONDS / 2)  # for the scheduler to notice
        raise Interrupted(
            f"the workers were lost {_ATTEMPTS} times in one step: {failure}\n{_MORE_MEMORY}"
        )

    def _reduce(self, merge: Merge, results: list[Future], homes: list[str]) -> Future:
        """Within each process, and then up the tree."""
        parts: dict[str, list[Future]] = {home: [] for home in homes}
        for home, result in zip(homes, results, strict=True):
            parts[home].append(result)
        nodes = list(parts.items())
        for i, (home, own) in reversed(list(enumerate(nodes))):
            if len(own) > 1:
                own[:] = self._submit(task_name(merge), merge, *([part] for part in own), home=home)
            if i:
                nodes[(i - 1) // FAN][1].append(own[0])
        return nodes[0][1][0]

    def _deal(
        self, name: str, function: Callable[..., Any], homes: list[str], row: Callable[[int], Any]
    ) -> list[Future]:
        futures = []
        for home, places in groupby(range(len(homes)), homes.__getitem__):
            columns = zip(*map(row, places), strict=True)
            futures += self._submit(name, function, *map(list, columns), home=home)
        return futures

    def _submit(
        self, name: str, function: Callable[..., Any], *columns: Any, home: str | None = None
    ) -> list[Future]:
        if not columns[0]:
            return []
        # Only a preference: a task that is pinned to a dead worker waits for ever.
        place: dict[str, Any] = {"workers": [home], "allow_other_workers": True} if home else {}
        with warnings.catch_warnings():  # a matrix in memory has to travel somehow
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.map(function, *columns, key=name, pure=False, **place)


def _same(value: Item) -> Item:
    return value


def task_name(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", "task")
