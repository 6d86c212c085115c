"""The driver's job: the run itself, on worker jobs, until it is done or its time is up."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from topicmill.errors import Interrupted, explained
from topicmill.runtime import stopping
from topicmill.runtime.batch_cluster import batch_cluster, remove_keys
from topicmill.runtime.cluster import Cluster
from topicmill.runtime.current import using
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Threads
from topicmill.settings.batch import margin_of, seconds_of
from topicmill.settings.compute import ComputeSettings
from topicmill.workflows.batch.job_files import holding_keys
from topicmill.workflows.batch.jobs import DRIVER_SCRIPT, STOPPED, JobState, Order
from topicmill.workflows.config import RunSettings, overridden, read_config


class OutOfTime(Interrupted):
    pass


def drive(order: Order, work: Callable[[RunSettings], None]) -> None:
    """Do `work`, and record how it ended."""
    ending = threading.Lock()  # taken by whichever thread ends the job

    def give_up() -> None:
        """A task that cannot be cut is still running. This is as safe as being killed."""
        if ending.acquire(blocking=False):
            try:
                remove_keys(order.folder)  # its workers end when they lose the scheduler
                _requeue(order)
            finally:
                os._exit(0)

    with ExitStack() as keys:
        keys.enter_context(holding_keys(order.folder))
        if (state := JobState.read(order.folder)) and state.outcome:
            log.info("driver: the batch system has started this job again")
            replace(state, outcome=None).write(order.folder)
        try:
            with _deadline(order.batch.driver_walltime, give_up), _worker_jobs(order):
                work(_settings_of(order))
        except BaseException as error:
            ending.acquire()
            keys.close()  # for the next driver, which may start at once
            if isinstance(error, OutOfTime):
                return _requeue(order)
            is_stopped = isinstance(error, KeyboardInterrupt)
            _record(order, STOPPED if is_stopped else explained(error) or str(error))
            raise
    ending.acquire()
    _record(order, "finished")


def _settings_of(order: Order) -> RunSettings:
    compute = ComputeSettings(workers=order.batch.driver_cores)
    chosen = {"output": order.output, "compute": compute}
    fetch = {"dump": order.dump} if order.dump else {}
    return RunSettings.parse(overridden(read_config(order.config), chosen | {"fetch": fetch}))


@contextmanager
def _deadline(walltime: str, give_up: Callable[[], None]) -> Iterator[None]:
    """Stop shortly before the walltime, or when told by SIGUSR1 or SIGUSR2 that it is near."""
    margin = margin_of(walltime)
    last = threading.Timer(margin * 2 / 3, give_up)
    warned = threading.Lock()

    def warn(*_: Any) -> None:
        if warned.acquire(blocking=False):
            stopping.request(OutOfTime("the job's time is nearly up."))
            last.start()

    first = threading.Timer(seconds_of(walltime) - margin, warn)
    first.daemon = last.daemon = True
    for number in signal.SIGUSR1, signal.SIGUSR2:
        signal.signal(number, warn)
    for number in signal.SIGINT, signal.SIGTERM:  # a cancel or a preemption
        signal.signal(number, signal.default_int_handler)
    first.start()
    log.info("driver: started, with %s to run", walltime)
    try:
        yield
    finally:
        first.cancel()
        last.cancel()


@contextmanager
def _worker_jobs(order: Order) -> Iterator[None]:
    """They are asked for when a stage first needs them, and so not during a download."""
    with ExitStack() as stack:
        if (batch := order.batch).jobs:
            jobs = batch_cluster(order.system, str(order.batch.memory))
            central, expected = Threads(batch.driver_cores), batch.jobs * batch.cores
            stack.enter_context(
                using(Cluster(lambda: stack.enter_context(jobs), central, expected))
            )
        yield


def _requeue(order: Order) -> None:
    state = JobState.read(order.folder) or JobState("")
    if state.requeues >= order.batch.requeues:
        cause = f"its time ran out after {state.requeues} requeues. Submit it again to resume."
        _record(order, cause)
        raise Interrupted(cause)
    job = order.system.submit(order.folder / DRIVER_SCRIPT)
    JobState(job.id, state.requeues + 1, cluster=job.cluster).write(order.folder)
    log.info("driver: out of time; job %s will resume", job)


def _record(order: Order, outcome: str) -> None:
    state = JobState.read(order.folder) or JobState("")
    replace(state, outcome=outcome or "it failed.").write(order.folder)
