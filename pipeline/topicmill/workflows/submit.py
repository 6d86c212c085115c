"""Send a run's driver to a batch system."""

import math
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

from dask.utils import parse_bytes

from topicmill.corpus.origin import Origin, Paths, locate
from topicmill.errors import TopicmillError
from topicmill.runtime.batch_cluster import WORKER_CONFIG, remove_keys
from topicmill.runtime.progress import log
from topicmill.settings.run import RunSettings, wiki_of
from topicmill.sources.ranges import COMPRESSION_RATIO
from topicmill.store.location import Location
from topicmill.store.locks import sole_writer
from topicmill.workflows.estimates import Estimate
from topicmill.workflows.fetching import Downloads
from topicmill.workflows.jobs import DRIVER_SCRIPT, JobState, Order, driver_log

_HEADROOM = 1.25
_LONGEST_POLL_SECONDS = 30


def sized(order: Order, settings: RunSettings) -> Order:
    """`order` with its jobs' memory settled. Reports the estimates, and refuses a full disk."""
    for path in order.config, order.output:
        if Location.shown(path) != path:
            raise TopicmillError(
                f"{Location.shown(path)} has credentials in its URL, which a job's script would "
                "keep. Give them in the environment or in the storage's own settings file."
            )
    batch, (estimate, download) = order.batch, _estimate(order, settings)
    wanted = {"driver_memory": estimate.driver_memory(0 if batch.jobs else batch.driver_cores)}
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
    command = [sys.executable, "-m", "topicmill.cli.driver", str(folder)]
    found = {DRIVER_SCRIPT: order.system.driver_script(command, str(batch.driver_memory))}
    if batch.jobs:
        worker = sys.executable, "job1", "tls://DRIVER:PORT", str(batch.memory)
        found["worker.sh"] = order.system.worker_script(*worker, folder / WORKER_CONFIG)
    return found


def active_job(folder: Path) -> str | None:
    """The driver that is queued or running from this folder."""
    order, state = Order.read(folder), JobState.read(folder)
    if order is None or state is None or state.outcome:
        return None
    queued = order.system.queued()
    return state.job if queued is None or state.job in queued else None


def submit(order: Order) -> str:
    """The driver's job id."""
    folder = order.folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    with sole_writer(Location(folder / DRIVER_SCRIPT)):
        if job := active_job(folder):
            raise TopicmillError(f"job {job} is already on this run. Let it finish, or cancel it.")
        remove_keys(folder)  # of a driver that was killed
        order.write()
        (folder / DRIVER_SCRIPT).write_text(scripts(order)[DRIVER_SCRIPT], "utf-8")
        job = order.system.submit(folder / DRIVER_SCRIPT)
        JobState(job).write(folder)
    return job


def wait(folder: Path) -> None:
    """Until the driver, or its successor, ends. An error if it failed."""
    started = time.monotonic()
    while active_job(folder) or active_job(folder):  # twice, in case it requeued in between
        time.sleep(min(1 + (time.monotonic() - started) / 50, _LONGEST_POLL_SECONDS))
    state = JobState.read(folder)
    assert state is not None
    if state.outcome != "finished":
        raise TopicmillError(
            f"job {state.job} did not finish: {state.outcome or 'it was killed, or never began.'}\n"
            f"Its log is {driver_log(folder, state)}."
        )


def _estimate(order: Order, settings: RunSettings) -> tuple[Estimate, int]:
    """With the bytes that are still to be downloaded."""
    if wiki := wiki_of(settings.source):
        downloads = Downloads(wiki, settings.fetch, settings.output)
        dump = downloads.sized(downloads.chosen(newest=order.overwrite or order.refresh))
        size = COMPRESSION_RATIO * sum(file.size for file in dump.files)
        lacking = sum(file.size for file in downloads.lacking(dump))
        return Estimate.of(settings, size, is_dump=True), lacking
    origin = locate(Paths(settings.source), settings.ingest)
    if not isinstance(origin, Origin):
        return Estimate.of(settings, 6 * origin.manifest["tokens"], is_dump=False), 0
    return Estimate.of(settings, origin.text_bytes, is_dump=origin.format == "dump"), 0
