"""The cluster that a command runs on: embedded and closed to the network, or the user's own."""

import logging
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security, get_worker, secede

from topicmill.errors import TopicmillError
from topicmill.runtime.clients import InProcessCluster, cluster_of
from topicmill.runtime.current import provided, using
from topicmill.runtime.remote import RemoteCluster
from topicmill.runtime.workers import Threads
from topicmill.settings.compute import ComputeSettings

LOOPBACK = "127.0.0.1"
DASK_CONFIG: dict[str, object] = {
    # Workers that are cancelled or run out of time count against the tasks that they held.
    "distributed.scheduler.allowed-failures": 10,
    # The nanny's default returns freed memory at once, which slows NumPy's temporaries.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # Both of these take the GIL from running tasks many times a second.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Compiling a kernel holds the GIL, which is no sign of a stuck worker.
    "distributed.admin.tick.limit": "1h",
    # With no routes the HTTP ports serve nothing, and start-up imports much less.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def cluster(
    compute: ComputeSettings, *, processes: bool
) -> Iterator[InProcessCluster | RemoteCluster]:
    """Start or join a cluster, and make it what `current_workers` gives.

    `processes` is what suits the stage, if the user has not said: true if its tasks hold the GIL.
    """
    if start := provided.get():
        with using(workers := start()):
            yield workers
        return
    cores = compute.workers or CPU_COUNT
    if compute.processes is not None:
        processes = compute.processes
    opened = _join(compute.scheduler) if compute.scheduler else _embed(cores, processes)
    with opened as client:
        workers = cluster_of(client, Threads(cores))
        try:
            with using(workers):
                yield workers
        except KeyboardInterrupt:  # the waits that this abandons would each log a traceback
            logging.getLogger("asyncio").setLevel(logging.CRITICAL)
            raise


def run_chain(
    workers: InProcessCluster | RemoteCluster, stages: Mapping[str, Callable[[], None]]
) -> None:
    """Run `stages` as a chain of Dask tasks, each of which hands its own work to `workers`.

    On a remote cluster the chain stays in this process, which outlives any worker.
    """
    embedded = isinstance(workers, InProcessCluster)
    last = None
    for name, stage in stages.items():
        last = dask.delayed(_stage)(
            stage, workers.count if embedded else None, last, dask_key_name=f"{name}-{uuid4().hex}"
        )
    if embedded:
        workers.compute(last)
    else:
        dask.compute(last, scheduler="synchronous")


def _stage(stage: Callable[[], None], n_threads: int | None, _previous: None) -> None:
    if n_threads is None:
        return stage()
    secede()  # frees this task's thread, since it mostly waits
    # A trip through the scheduler takes as long as a small E-step, so use the worker's pool itself.
    with using(Threads(n_threads, pool=get_worker().executor)):
        return stage()


def _join(address: str) -> Client:
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise TopicmillError(
            f"no Dask scheduler answers at {address}: {error}\n"
            "Start one there, or leave out --scheduler to use this machine."
        ) from None


@contextmanager
def _embed(cores: int, processes: bool) -> Iterator[Client]:
    with (
        dask.config.set(DASK_CONFIG),
        LocalCluster(
            n_workers=cores if processes else 1,
            threads_per_worker=1 if processes else cores,
            processes=processes,
            memory_limit=None,
            silence_logs=logging.CRITICAL,
            # Every address is named: the defaults listen on all interfaces or probe the network.
            protocol="tls",
            security=Security.temporary(),  # or else any user of this machine could run code as us
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
        ) as local,
        Client(local) as client,
    ):
        if processes:
            client.run(_ignore_interrupts)
        yield client


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process of a terminal, but it is this one's parent that closes it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
