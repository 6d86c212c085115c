"""Wait for a distributed client's workers, but not for work that would never start."""

import threading
import time
from collections.abc import Callable, Iterable
from itertools import count

from dask.utils import format_bytes
from distributed import Client, Future, Scheduler

from topicmill.errors import Interrupted
from topicmill.runtime.progress import log
from topicmill.runtime.stopping import stop_if_requested

POLL_SECONDS, STALL_SECONDS = 1.0, 30.0


class Watch:
    """A worker pauses near its memory limit, and stays so unless a running task frees some."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._reported: set[str] = set()

    def wait(self, futures: list[Future], until: Callable[[Iterable[bool]], bool] = all) -> None:
        """Until `all` or `any` have ended.

        Dask's own `wait` times out by an exception, whose cycles would keep the callers' arrays.
        """
        moved, changed = time.monotonic(), threading.Event()
        for future in futures:
            future.add_done_callback(lambda _: changed.set())
        while futures and not until(future.done() for future in futures):
            if not changed.wait(POLL_SECONDS):
                self.threads()
                self._client.run_on_scheduler(_place_stranded_tasks)
                moved = self._last_moved(moved)
            changed.clear()

    def threads(self) -> dict[str, int]:
        """Each running worker's, as soon as there is one."""
        client, moved = self._client, time.monotonic()
        for waited in count():
            if threads := client.sync(client.scheduler.ncores_running):
                break
            stop_if_requested()
            if not waited:
                log.info("waiting for a worker")
            moved = self._last_moved(moved)
            time.sleep(POLL_SECONDS / 4)
        return threads

    def _last_moved(self, before: float) -> float:
        """Now, unless a worker is paused and none has a task running. An error if that lasts."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        paused = {
            address: f"the worker {address} has paused, with "
            f"{format_bytes(facts['metrics'].get('memory', 0))} of memory in use and a limit of "
            f"{format_bytes(facts['memory_limit'] or 0)}"
            for address, facts in workers.items()
            if facts["status"] == "paused"
        }
        for address in paused.keys() - self._reported:
            log.warning("%s", paused[address])
            self._reported.add(address)
        tasks = (facts["metrics"].get("task_counts", {}) for facts in workers.values())
        if not paused or any(counts.get("executing") for counts in tasks):
            return time.monotonic()
        if time.monotonic() - before > STALL_SECONDS:
            raise Interrupted(
                f"{next(iter(paused.values()))}, and the work cannot go on.\n"
                "Raise the workers' --memory-limit, and the same command will resume."
            )
        return before


def _place_stranded_tasks(dask_scheduler: Scheduler) -> None:
    """Once there has been no worker at all, Dask takes a task's preferred one for a requirement."""
    stranded = [task.key for task in dask_scheduler.unrunnable if task.loose_restrictions]
    dask_scheduler.transitions(dict.fromkeys(stranded, "processing"), "topicmill-stranded")
