"""A scheduler and two workers that share a disk and nothing else: each has its own network."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.faults import results

HUB = "10.77.0.1"


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """Three namespaces, joined by a bridge in the first. None has a way out."""
    names = [f"topicmill-{os.getpid()}-{i}" for i in range(3)]
    with ExitStack() as stack:
        try:
            for name in names:
                ip("netns", "add", name)
                stack.callback(ip, "netns", "delete", name)
                ip("-n", name, "link", "set", "lo", "up")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces cannot be made")
        hub = "-n", names[0], "link"
        ip(*hub, "add", "eth0", "type", "bridge")
        for i, name in enumerate(names):
            if i:
                ip(*hub, "add", f"to{i}", "type", "veth", "peer", "eth0", "netns", name)
                ip(*hub, "set", f"to{i}", "master", "eth0", "up")
            ip("-n", name, "address", "add", f"10.77.0.{i + 1}/24", "dev", "eth0")
            ip("-n", name, "link", "set", "eth0", "up")
        yield [["ip", "netns", "exec", name, sys.executable, "-m"] for name in names]


def test_workers_on_other_networks(hosts, reference, tmp_path):
    address, quiet = f"tcp://{HUB}:8786", ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(host, program, *words, ready):
            command = [*host, f"distributed.cli.dask_{program}", *words, *quiet]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            assert any(ready in line for line in process.stderr)

        start(hosts[0], "scheduler", "--host", HUB, ready="Scheduler at")
        for host in hosts[1:]:
            start(host, "worker", address, "--no-nanny", "--nthreads", "2", ready="Registered to")
        run = "topicmill", "run", reference.config, "-o", tmp_path, "--scheduler", address
        subprocess.run([*hosts[0], *run], check=True, timeout=300)
    assert results(tmp_path) == reference.results
