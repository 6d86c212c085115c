"""Each model on one thread, and on an ordinary Dask scheduler with one-thread workers.

    python scripts/benchmark_cluster.py CORPUS SCRATCH [--kinds lda ctm dtm] [--workers 2]

Times are of whole commands, with the settings of configs/enwiki.toml. The cluster is started
beforehand, afresh for each model. Memory is the peak of all processes' resident sizes together.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from topicmill.store.manifests import read_manifest

FLAGS = {"lda": ["--passes", 3], "ctm": [], "dtm": ["--passes", 2, "--slices", 20]}
QUIET = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def dask_cluster(n_workers):
    """Gives its address and its processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:

        def start(program, *words, ready):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *words, *QUIET]
            process = stack.enter_context(psutil.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            next(line for line in process.stderr if ready in line)
            return process

        address = f"tcp://127.0.0.1:{port}"
        started = [start("scheduler", "--port", str(port), ready="Scheduler at")]
        for _ in range(n_workers):
            started.append(start("worker", address, "--nthreads", "1", ready="Registered to"))
        yield address, [*started, *(child for own in started for child in own.children())]


def measured(words, others=()):
    """Seconds, the command's share of the processor time, and the peak of memory."""
    before, peak, started = cpu_seconds(others), 0, time.monotonic()
    command = [sys.executable, "-m", "topicmill", *map(str, words)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):
                own = cpu_seconds([driver])
                peak = max(peak, sum(p.memory_info().rss for p in (driver, *others)))
            time.sleep(0.05)
        if driver.returncode:
            sys.exit(driver.stderr.read().decode())
    return time.monotonic() - started, own / (own + cpu_seconds(others) - before), peak


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("scratch", type=Path, help="a new folder, for the models")
    parser.add_argument("--kinds", nargs="+", choices=FLAGS, default=list(FLAGS))
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--lda", type=Path, help="a model to start from, if lda is left out")
    args = parser.parse_args()
    args.scratch.mkdir()
    print("model  one thread   cluster  ratio  driver  memory")
    for kind in args.kinds:
        alone, sent = args.scratch / kind, args.scratch / f"{kind}-sent"
        start = (
            ["-k", args.topics] if kind == "lda" else ["--init", args.lda or args.scratch / "lda"]
        )
        words = "train", kind, args.corpus, *FLAGS[kind], *start, "-o"
        one, _, _ = measured([*words, alone, "--workers", 1])
        with dask_cluster(args.workers) as (address, processes):
            many, share, peak = measured([*words, sent, "--scheduler", address], processes)
        if read_manifest(alone)["fingerprint"] != read_manifest(sent)["fingerprint"]:
            sys.exit(f"the {kind} models differ")
        shutil.rmtree(sent)
        row = f"{one:9.1f} s {many:7.1f} s {one / many:6.2f} {share:7.1%} {peak / 1e9:4.1f} GB"
        print(f"{kind:5} {row}", flush=True)


if __name__ == "__main__":
    main()
