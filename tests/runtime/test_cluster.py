import io
import logging
import sys
import threading

import psutil
import pytest
from distributed import Client, Security, get_worker

from topicmill.runtime import progress
from topicmill.runtime.current import current_workers, workers_for
from topicmill.settings.compute import ComputeSettings


@pytest.mark.parametrize("processes", [False, True])
def test_an_embedded_cluster_is_on_loopback_only(processes):
    with workers_for(ComputeSettings(workers=1), processes=processes) as workers:
        assert workers.map(abs, [-1, -2]) == [1, 2]
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_an_embedded_cluster_refuses_a_client_without_its_key():
    with workers_for(ComputeSettings(workers=1), processes=False) as workers:
        address = workers.client.scheduler.address
        assert address.startswith("tls://")
        with pytest.raises((OSError, RuntimeError)):
            Client(address, security=Security.temporary(), timeout=1, set_as_default=False)


def note_where_it_runs(file, name):

    threads = current_workers().map(lambda _: threading.current_thread().name, range(2))
    with open(file, "a") as out:
        print(name, get_worker().address, all("Dask-Default" in t for t in threads), file=out)


def test_a_chain_runs_in_order_on_the_embedded_worker(tmp_path):
    file = tmp_path / "notes"
    stages = {name: lambda name=name: note_where_it_runs(file, name) for name in ("c", "a", "b")}
    with workers_for(ComputeSettings(workers=2), processes=False) as workers:
        run_chain(workers, stages)
        (address,) = workers.client.nthreads()
    assert file.read_text().splitlines() == [f"{name} {address} True" for name in "cab"]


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
