"""Dask clusters on loopback."""

import logging
import signal
import threading
from contextlib import contextmanager

import dask
from distributed import LocalCluster

from topicmill.runtime.clients import DASK_CONFIG


@contextmanager
def small_cluster(n_workers=1, processes=False):
    with (
        dask.config.set(DASK_CONFIG | {"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=processes,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            memory_limit="1TB",
        ) as local,
    ):
        relief = threading.Timer(60, local.close)  # so that a hang is a failure
        relief.start()
        try:
            yield local
        finally:
            relief.cancel()


def die_once(mark, item):
    if not mark.exists():
        mark.touch()
        signal.raise_signal(signal.SIGKILL)
    return item
