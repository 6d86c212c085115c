"""Distributed clients: the user's own, or one on a local cluster that is closed to the network."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dask
from distributed import Client, LocalCluster, Security, default_client, get_worker

from topicmill.errors import Interrupted, TopicmillError

LOOPBACK = "127.0.0.1"
_ATTEMPTS = 3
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


def active_client() -> Client | None:
    """The default client, unless this is one of its tasks: waiting there could starve the rest."""
    with suppress(ValueError):
        get_worker()
        return None
    with suppress(ValueError):
        return default_client()
    return None


def joined(address: str) -> Client:
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise TopicmillError(
            f"no Dask scheduler answers at {address}: {error}\n"
            "Start one there, or leave out --scheduler to use this machine."
        ) from None


@contextmanager
def local_processes(cores: int) -> Iterator[Client]:
    with dask.config.set(DASK_CONFIG), _started(cores) as local, Client(local) as client:
        client.run(_ignore_interrupts, on_error="ignore")
        yield client


def _started(cores: int, attempts: int = _ATTEMPTS) -> LocalCluster:
    try:
        return LocalCluster(
            n_workers=cores,
            threads_per_worker=1,
            memory_limit=None,
            silence_logs=logging.CRITICAL,
            # Every address is named: the defaults listen on all interfaces or probe the network.
            protocol="tls",
            security=Security.temporary(),  # or else any user of this machine could run code as us
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
        )
    except RuntimeError as error:  # Dask replaces a worker that dies only once it has started
        if attempts == 1:
            raise Interrupted(f"the worker processes keep dying as they start: {error}") from None
        return _started(cores, attempts - 1)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process of a terminal, but it is this one's parent that closes it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
