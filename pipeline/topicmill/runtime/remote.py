"""Workers behind a distributed client."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import distributed
from distributed import Client, Future

from topicmill.runtime.workers import Item, Result, Threads, visit_here

_ATTEMPTS = 4
_calls: dict[str, Callable[[], None]] = {}


def active_cluster(central: Threads) -> "Cluster | None":
    """The default client, unless this is one of its tasks: waiting there could starve the rest."""
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return Cluster(distributed.default_client(), central)
        except ValueError:
            return None
    return None


@dataclass(frozen=True)
class _Preloaded:
    loaders: Sequence[Callable[[], Any]]
    shards: list[Future]
    needs: list[Future]


class Cluster:
    """Tasks go through the client's scheduler; large arrays go straight to and from workers."""

    def __init__(self, client: Client, central: Threads) -> None:
        self.client, self.central = client, central
        members = getattr(client.cluster, "workers", {}).values()
        self.shares_memory = bool(members) and all(
            isinstance(member, distributed.Worker) for member in members
        )

    @property
    def count(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        calls = [partial(function, item) for item in items]
        if self.shares_memory:
            return call_by_reference(self.client, calls, _name(function))
        return self.client.gather(self._submit(_name(function), _call, calls), direct=True)

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        return tuple(self.client.compute(list(collections), sync=True))

    def preload(self, loaders: Sequence[Callable[[], Any]]) -> Any:
        if self.shares_memory:
            return loaders
        shards = self._submit("load_shard", _call, loaders)
        return _Preloaded(loaders, shards, self._submit("needs", attrgetter("needs"), shards))

    def visit(
        self, shards: Any, select: Callable[[Any], Item], function: Callable[[Any, Item], Result]
    ) -> list[Result]:
        if self.shares_memory:
            calls = [partial(visit_here, load, select, function) for load in shards]
            return call_by_reference(self.client, calls, _name(function))
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._visit_remotely(shards, select, function)
            except (CancelledError, OSError):  # scattered data dies with the worker that holds it
                shards = self.preload(shards.loaders)
        return self._visit_remotely(shards, select, function)

    def _visit_remotely(
        self,
        loaded: _Preloaded,
        select: Callable[[Any], Item],
        function: Callable[[Any, Item], Result],
    ) -> list[Result]:
        selections = self.central.map(select, self.client.gather(loaded.needs, direct=True))
        # A task runs where its largest input is, so scattering these also spreads the tasks.
        parameters = self.client.scatter(selections, direct=True, hash=False)
        results = self._submit(_name(function), function, loaded.shards, parameters)
        return self.client.gather(results, direct=True)

    def _submit(self, name: str, function: Callable[..., Any], *columns: Any) -> list[Future]:
        return self.client.map(function, *columns, key=name, pure=False)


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


def _call(function: Callable[[], Result]) -> Result:
    return function()


def _name(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "func", function), "__name__", "task")
