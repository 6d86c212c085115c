"""Send a run's driver to a batch system."""

import math
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

from dask.utils import parse_bytes

from topicmill.corpus.source import Paths, Source, locate
from topicmill.errors import TopicmillError
from topicmill.runtime.batch_cluster import WORKER_CONFIG, WORKER_SCRIPT
from topicmill.runtime.progress import log
from topicmill.sources.ranges import COMPRESSION_RATIO
from topicmill.sources.wikimedia import Dump
from topicmill.store.location import Location
from topicmill.store.locks import sole_writer
from topicmill.workflows.batch.estimates import Estimate
from topicmill.workflows.batch.job_files import DRIVER_MODULE, holding_keys
from topicmill.workflows.batch.jobs import DRIVER_SCRIPT, STATE, JobState, Order, driver_log
from topicmill.workflows.config import RunSettings, wiki_of
from topicmill.workflows.fetching import Downloads

_HEADROOM = 1.25
_LONGEST_POLL_SECONDS = 30


def settled(order: Order, settings: RunSettings, dump: Dump | None = None) -> Order:
    """`order` with its dump and its jobs' sizes. Reports estimates, and refuses a full disk."""
    for path in order.config, order.output:
        if Location.shown(path) != path:
            raise TopicmillError(
                f"{Location.shown(path)} has credentials in its URL, which a job's script would "
                "keep. Give them in the environment or in the storage's own settings file."
            )
    if wiki := wiki_of(settings.source):
        downloads = Downloads(wiki, settings.fetch, settings.output)
        dump = dump or downloads.chosen(newest=order.overwrite or order.refresh)
        order = order if downloads.lacking(dump) else replace(order, dump=dump.date)
        estimate, download = _estimate_dump(settings, downloads, dump)
    else:
        estimate, download = _estimate_files(settings), 0
    batch = order.batch
    if batch.jobs is None:
        batch = batch.model_copy(update={"jobs": estimate.jobs(batch.cores, batch.driver_cores)})
        minutes = math.ceil(estimate.seconds / 60)
        log.info("estimate: %d minutes of one core's work, so %d worker jobs", minutes, batch.jobs)
    wanted = {"driver_memory": estimate.driver_memory(batch.driver_cores, ingests=not batch.jobs)}
    if batch.jobs:
        wanted["memory"] = estimate.worker_memory(batch.processes, batch.cores)
    for name, size in wanted.items():
        given, whose = getattr(batch, name), "each worker job" if name == "memory" else "the driver"
        log.info("estimate: %.1f GB of memory for %s", size / 1e9, whose)
        if given is None:
            batch = batch.model_copy(update={name: f"{math.ceil(_HEADROOM * size / 2**30)}GiB"})
        elif parse_bytes(given) < size:
            log.warning("%s = %s is below that, so the job may be killed", name, given)
    disk, place = estimate.disk + download, Location(order.output)
    log.info("estimate: %.1f GB of disk at the peak", disk / 1e9)
    if place.is_local:
        nearest = next(p for p in (Path(place.path), *Path(place.path).parents) if p.exists())
        free, is_begun = shutil.disk_usage(nearest).free, (place / "corpus.zarr").exists()
        if disk > 2 * free and not is_begun:
            raise TopicmillError(
                f"{nearest} has only {free / 1e9:,.1f} GB free. Choose a larger disk."
            )
        if disk > free:
            log.warning("%s has only %.1f GB free", nearest, free / 1e9)
    return replace(order, batch=batch)


def scripts(order: Order) -> dict[str, str]:
    """By file name. The driver writes the workers' own, once it knows its address."""
    batch, folder = order.batch, order.folder
    command = [sys.executable, "-m", DRIVER_MODULE, str(folder)]
    found = {DRIVER_SCRIPT: order.system.driver_script(command, str(batch.driver_memory))}
    if batch.jobs:
        worker = sys.executable, "job1", "tls://DRIVER:PORT", str(batch.memory)
        found[WORKER_SCRIPT] = order.system.worker_script(*worker, folder / WORKER_CONFIG)
    return found


def active_job(folder: Path) -> str | None:
    """The driver that is queued or running from this folder."""
    order, state = Order.read(folder), JobState.read(folder)
    return state.job if order and state and state.in_queue(order.system) else None


def submit(order: Order) -> str:
    """The driver's job id."""
    folder = order.folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    with sole_writer(Location(folder / DRIVER_SCRIPT)):
        if old := active_job(folder):
            raise TopicmillError(f"job {old} is already on this run. Let it finish, or cancel it.")
        with holding_keys(folder):
            order.write()
            (folder / STATE).unlink(missing_ok=True)  # or the new driver could take it for its own
            Location(folder / DRIVER_SCRIPT).write(scripts(order)[DRIVER_SCRIPT].encode())
        job = order.system.submit(folder / DRIVER_SCRIPT)
        JobState(job.id, cluster=job.cluster).write(folder)
    return job.id


def wait(folder: Path) -> None:
    """Until the driver, or its successor, ends. An error if it failed."""
    started = time.monotonic()
    while active_job(folder) or active_job(folder):  # twice, in case it requeued in between
        time.sleep(min(1 + (time.monotonic() - started) / 50, _LONGEST_POLL_SECONDS))
    state = JobState.read(folder)
    assert state is not None
    if state.outcome != "finished":
        cause = state.outcome or "it never began, or was killed, perhaps for want of memory."
        raise TopicmillError(
            f"job {state.job} did not finish: {cause}\nIts log is {driver_log(folder, state)}."
        )


def _estimate_dump(settings: RunSettings, downloads: Downloads, dump: Dump) -> tuple[Estimate, int]:
    """With the bytes that are still to be downloaded."""
    downloads.require_own(dump)
    dump = downloads.sized(dump)
    size = COMPRESSION_RATIO * sum(file.size for file in dump.files)
    lacking = sum(file.size for file in downloads.lacking(dump))
    return Estimate.of(settings, size, is_dump=True), lacking


def _estimate_files(settings: RunSettings) -> Estimate:
    found = locate(Paths(settings.source), settings.ingest)
    if not isinstance(found, Source):
        return Estimate.of(settings, 6 * found.manifest["tokens"], is_dump=False)
    return Estimate.of(settings, found.text_bytes, is_dump=found.format.is_wiki)
