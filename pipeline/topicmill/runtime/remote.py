"""Workers behind a distributed client."""

import uuid
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter, call
from typing import Any

import distributed
from distributed import Client, Future

from topicmill.runtime.workers import Item, Loaded, Loader, Result, SharedMemory, Threads, Workers

_ATTEMPTS = 4
_calls: dict[str, Callable[[], None]] = {}


def active_cluster(central: Threads) -> Workers | None:
    """The default client, unless this is one of its tasks: waiting there could starve the rest."""
    with suppress(ValueError):
        distributed.get_worker()
        return None
    try:
        return cluster_of(distributed.default_client(), central)
    except ValueError:
        return None


def cluster_of(client: Client, central: Threads) -> "InProcessCluster | RemoteCluster":
    members = getattr(client.cluster, "workers", {}).values()
    if members and all(isinstance(member, distributed.Worker) for member in members):
        return InProcessCluster(client, central)
    return RemoteCluster(client, central)


class _Cluster:
    def __init__(self, client: Client, central: Threads) -> None:
        self.client, self.central = client, central

    @property
    def count(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        return tuple(self.client.compute(list(collections), sync=True))


class InProcessCluster(_Cluster, SharedMemory):
    """A cluster whose workers are threads of this process."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        calls = [partial(function, item) for item in items]
        return call_by_reference(self.client, calls, _name(function))


@dataclass(frozen=True)
class _LoadedRemotely:
    client: Client
    loaders: Sequence[Loader]
    shards: list[Future]
    outlines: list[Future]

    def needs(self) -> list[Any]:
        return self.client.gather(self.outlines, direct=True)


class RemoteCluster(_Cluster):
    """Other processes. Tasks go through the scheduler; parameters and results go straight."""

    shares_memory = False

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        calls = [partial(function, item) for item in items]
        return self.client.gather(self._submit(_name(function), call, calls), direct=True)

    def load(self, loaders: Sequence[Loader]) -> Loaded:
        shards = self._submit("load_shard", call, loaders)
        outlines = self._submit("needs", attrgetter("needs"), shards)
        return _LoadedRemotely(self.client, loaders, shards, outlines)

    def visit(
        self,
        loaded: Loaded,
        function: Callable[[Any, Item], Result],
        select: Callable[[int], Item],
        following: Sequence[Loader],
    ) -> tuple[list[Result], Loaded]:
        selections = self.central.map(select, range(len(loaded.shards)))
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                # A task runs where its largest input is, so this also deals out the tasks.
                arguments = self.client.scatter(selections, direct=True, hash=False)
                results = self._submit(_name(function), function, loaded.shards, arguments)
                coming = self.load(following)
                return self.client.gather(results, direct=True), coming
            except (CancelledError, OSError):  # scattered data dies with the worker that holds it
                if not attempts_left:
                    raise
        raise AssertionError("unreachable")

    def _submit(self, name: str, function: Callable[..., Any], *columns: Any) -> list[Future]:
        with warnings.catch_warnings():  # a matrix in memory has to travel somehow
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.map(function, *columns, key=name, pure=False) if columns[0] else []


def call_by_reference(
    client: Client, calls: Sequence[Callable[[], Result]], name: str
) -> list[Result]:
    """Run `calls` as tasks on workers in this process, with nothing pickled either way."""
    keys = [f"{name}-{uuid.uuid4().hex}" for _ in calls]
    results: dict[str, Result] = {}
    failures: list[BaseException] = []

    def run(key: str, call: Callable[[], Result]) -> None:
        try:
            results[key] = call()
        except Exception as failure:  # raised below; the worker would log it with a traceback
            failures.append(failure)

    _calls.update({key: partial(run, key, call) for key, call in zip(keys, calls, strict=True)})
    try:
        tickets = [key.encode() for key in keys]  # as text, Dask would read them as dependencies
        client.gather(client.map(_call_registered, tickets, key=keys))
    finally:
        for key in keys:
            del _calls[key]
    if failures:
        raise failures[0]
    return [results[key] for key in keys]


def _call_registered(ticket: bytes) -> None:
    _calls[ticket.decode()]()


def _name(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", "task")
