"""A scheduler in this process, and worker jobs that are replaced when they end. All speak TLS."""

import json
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import dask
from distributed import Client, LocalCluster, Security

from topicmill.errors import Interrupted, TopicmillError
from topicmill.runtime import stopping
from topicmill.runtime.batch_systems import BatchSystem, Job
from topicmill.runtime.clients import DASK_CONFIG, LOOPBACK
from topicmill.runtime.progress import log

KEYS, WORKER_SCRIPT = "keys", "worker.sh"
WORKER_CONFIG = f"{KEYS}/dask.json"
KEY_FILES = f"{KEYS}/run.crt", f"{KEYS}/run.key", WORKER_CONFIG
QUEUE_SECONDS = 15.0  # between questions to the batch system, while a job has no worker
_MAX_FAILURES = 3  # in a row, for each job


@contextmanager
def batch_cluster(system: BatchSystem, memory: str) -> Iterator[Client]:
    settings = system.settings
    config = {k: v for k, v in DASK_CONFIG.items() if not (settings.dashboard and "routes" in k)}
    with (
        dask.config.set(config),
        _keys(system.folder) as security,
        LocalCluster(
            n_workers=0,
            protocol="tls",
            security=security,
            host=None if settings.interface else settings.host or socket.gethostname(),
            interface=settings.interface,
            silence_logs=logging.CRITICAL,
            dashboard_address=settings.dashboard or f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": bool(settings.dashboard)},
        ) as local,
        Client(local) as client,
        _WorkerJobs(system, local, memory),
    ):
        yield client


def remove_keys(folder: Path) -> None:
    for name in KEY_FILES:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # it is gone, or holds something else
        (folder / KEYS).rmdir()


@contextmanager
def _keys(folder: Path) -> Iterator[Security]:
    """A key and certificate that are this run's alone, where only their owner can read them."""
    remove_keys(folder)
    (folder / KEYS).mkdir(0o700)
    try:
        fresh = Security.temporary().get_tls_config_for_role("worker")
        certificate, key, _ = paths = [folder / name for name in KEY_FILES]
        tls = {"ca-file": str(certificate), "worker": {"cert": str(certificate), "key": str(key)}}
        # Dask cannot free what our tasks hold, so pausing a worker would be for ever.
        memory = dict.fromkeys(("target", "spill", "pause", "terminate"), False)
        config: dict = {
            "distributed": {
                "comm": {"require-encryption": True, "tls": tls},
                "worker": {"memory": memory},
            }
        }
        dask.config.set(DASK_CONFIG, config=config)
        contents = fresh["cert"], fresh["key"], json.dumps(config, ensure_ascii=False)
        for path, content in zip(paths, contents, strict=True):
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(content.encode())
        roles = {
            f"tls_{role}_{part}": str(path)
            for role in ("client", "scheduler", "worker")
            for part, path in (("cert", certificate), ("key", key))
        }
        yield Security(require_encryption=True, tls_ca_file=str(certificate), **roles)
    finally:
        remove_keys(folder)


class _WorkerJobs:
    """Keeps the wanted number of jobs in the queue. dask-jobqueue's clusters replace none."""

    def __init__(self, system: BatchSystem, local: LocalCluster, memory: str) -> None:
        self._system, self._local, self._memory = system, local, memory
        self._wanted = system.settings.jobs or 0
        self._jobs: dict[str, Job] = {}  # by their workers' name
        self._arrived: set[str] = set()
        self._numbers, self._failures = count(1), 0
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> None:
        try:
            self._top_up()
        except BaseException:
            self._system.cancel(list(self._jobs.values()))
            raise
        self._keeper.start()

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._keeper.join()
        self._system.cancel(list(self._jobs.values()))

    def _keep(self) -> None:
        asked = 0.0
        while not self._closed.wait(0.5):
            present = {str(name).partition("-")[0] for name in list(self._local.scheduler.aliases)}
            if present - self._arrived:
                self._arrived, self._failures = self._arrived | present, 0
            absent = self._jobs.keys() - present
            is_short = len(self._jobs) < self._wanted
            if (absent or is_short) and time.monotonic() > asked + QUEUE_SECONDS:
                asked = time.monotonic()
                self._replace_ended(absent)

    def _replace_ended(self, absent: set[str]) -> None:
        queued = self._system.queued([self._jobs[name] for name in absent])
        cause = f"Their logs are in {self._system.folder}."
        for name in absent if queued is not None else ():
            if self._jobs[name] not in (queued or ()):
                log.info("worker job %s has ended", self._jobs.pop(name))
                self._failures += name not in self._arrived
        if self._failures < _MAX_FAILURES * self._wanted:
            try:
                self._top_up()
            except (TopicmillError, OSError) as error:  # such as a full queue, which may pass
                log.warning("%s", error)
                self._failures += 1
        elif not self._jobs:
            stopping.request(Interrupted(f"worker jobs keep ending before they connect. {cause}"))

    def _top_up(self) -> None:
        system, address = self._system, self._local.scheduler_address
        while len(self._jobs) < self._wanted:
            name, script = f"job{next(self._numbers)}", system.folder / WORKER_SCRIPT
            config = system.folder / WORKER_CONFIG
            script.write_text(
                system.worker_script(sys.executable, name, address, self._memory, config), "utf-8"
            )
            self._jobs[name] = system.submit(script)
            log.info("submitted worker job %s", self._jobs[name])
