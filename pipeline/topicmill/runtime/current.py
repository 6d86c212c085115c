"""The workers that the calling code has chosen, or else the default ones."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from dask.system import CPU_COUNT

from topicmill.errors import TopicmillError
from topicmill.runtime.workers import Threads, Workers

_chosen: ContextVar[Workers | None] = ContextVar("workers", default=None)

# Gives the cluster that a batch job has for all its stages, and starts it when first called.
provided: ContextVar[Callable[[], Any] | None] = ContextVar("provided", default=None)


@contextmanager
def using(workers: Workers) -> Iterator[Workers]:
    """Make `workers` what `current_workers` gives."""
    token = _chosen.set(workers)
    try:
        yield workers
    finally:
        _chosen.reset(token)


def current_workers(n_jobs: int | None = None) -> Workers:
    """The active Dask client, or else `n_jobs` threads (None or -1: all cores; -2: all but one)."""
    if n_jobs == 0:
        raise TopicmillError("n_jobs = 0 leaves no thread to work. Use None for all cores.")
    if (chosen := _chosen.get()) is not None:
        return chosen
    n_jobs = n_jobs or -1
    threads = Threads(n_jobs if n_jobs > 0 else max(1, CPU_COUNT + 1 + n_jobs))
    if "distributed" not in sys.modules:  # then there is no client, and the import is slow
        return threads
    from topicmill.runtime.clients import active_cluster

    return active_cluster(threads) or threads
