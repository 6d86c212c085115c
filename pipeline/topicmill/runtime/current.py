"""The workers that a command or the calling code has chosen, or else the default ones."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from dask.system import CPU_COUNT

from topicmill.errors import TopicmillError
from topicmill.runtime.workers import Threads, Workers
from topicmill.settings.compute import ComputeSettings

_chosen: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def using(workers: Workers) -> Iterator[Workers]:
    """Make `workers` what `current_workers` and `workers_for` give."""
    token = _chosen.set(workers)
    try:
        yield workers
    except KeyboardInterrupt:  # a client's abandoned waits would each log a traceback
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
        raise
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
    from topicmill.runtime.clients import active_client
    from topicmill.runtime.cluster import Cluster

    if (client := active_client()) is None:
        return threads
    return Cluster(lambda: client, threads)


@contextmanager
def workers_for(compute: ComputeSettings, *, processes: bool = False) -> Iterator[Workers]:
    """Those that a command's settings ask for, unless some are chosen already, as in a batch job.

    `processes` is what suits the stage, if the user has not said: true if its tasks hold the GIL.
    """
    processes = processes if compute.processes is None else compute.processes
    with ExitStack() as stack:
        workers = _chosen.get() or Threads(compute.workers or CPU_COUNT)
        if _chosen.get() is None and (compute.scheduler or processes):
            from topicmill.runtime.clients import joined, local_processes
            from topicmill.runtime.cluster import Cluster

            cores = workers.count
            if compute.scheduler:
                client = stack.enter_context(joined(compute.scheduler))
                workers = Cluster(lambda: client, Threads(cores))
            else:
                workers = Cluster(
                    lambda: stack.enter_context(local_processes(cores)), Threads(cores), cores
                )
        yield stack.enter_context(using(workers))
