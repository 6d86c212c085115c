"""What a distributed client's workers are to us: threads of this process, or other processes."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

import distributed
from distributed import Client

from topicmill.runtime.remote import Cluster, RemoteCluster, task_name
from topicmill.runtime.workers import Item, Result, SharedMemory, Threads, Workers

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


class InProcessCluster(Cluster, SharedMemory):
    """A cluster whose workers are threads of this process."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        calls = [partial(function, item) for item in items]
        return call_by_reference(self, calls, task_name(function))


def call_by_reference(
    cluster: Cluster, calls: Sequence[Callable[[], Result]], name: str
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
        futures = cluster.client.map(_call_registered, tickets, key=keys)
        cluster.watch.wait(futures)
        cluster.client.gather(futures)
    finally:
        for key in keys:
            del _calls[key]
    if failures:
        raise failures[0]
    return [results[key] for key in keys]


def _call_registered(ticket: bytes) -> None:
    _calls[ticket.decode()]()
