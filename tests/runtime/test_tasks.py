import threading

import pytest

from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Threads, is_abandoned


def test_a_failure_ends_running_tasks_and_starts_no_more():
    both_running, started, finished = threading.Barrier(2, timeout=30), [], []

    def task(item):
        started.append(item)
        if both_running.wait() == 0:
            raise ValueError("bad part")
        while not is_abandoned():
            pass
        finished.append(item)

    with pytest.raises(ValueError, match="bad part"):
        run_tasks(Threads(2), "testing", task, range(10))
    assert (len(started), len(finished)) == (2, 1)
