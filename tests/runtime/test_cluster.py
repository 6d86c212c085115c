import io
import logging
import sys

import psutil
import pytest
from distributed import Client, Security

from topicmill.runtime import progress
from topicmill.runtime.current import workers_for
from topicmill.settings.compute import ComputeSettings


def test_a_local_cluster_starts_with_its_first_task_and_on_loopback_only():
    before = psutil.Process().children(recursive=True)
    with workers_for(ComputeSettings(workers=1), processes=True) as workers:
        assert workers.count == 1 and psutil.Process().children(recursive=True) == before
        assert workers.map(abs, [-1, -2]) == [1, 2]
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_a_local_cluster_refuses_a_client_without_its_key():
    with workers_for(ComputeSettings(workers=1), processes=True) as workers:
        address = workers.client.scheduler.address
        assert address.startswith("tls://")
        with pytest.raises((OSError, RuntimeError)):
            Client(address, security=Security.temporary(), timeout=1, set_as_default=False)


def test_progress_is_log_lines_off_a_terminal(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with caplog.at_level(logging.INFO), progress.progress("work", 10, "pages") as advance:
        advance(4)
    assert "work: 4 of 10 pages" in caplog.text and "pages/s" in caplog.text


def test_progress_is_a_bar_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_bars", True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("work", 10, "pages") as advance:
        advance(4)
    assert all(part in terminal.getvalue() for part in ("━", "4 of 10 pages", "left"))
