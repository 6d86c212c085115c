"""What one step of a 100-topic LDA costs the driver, the workers and the network.

    python scripts/benchmark_scaling.py CORPUS

The corpus should have 100,000 terms and at least 70 million non-zeros. Workers are processes on
this machine, so bytes and processor times mean something, and wall time does not. From those
figures it then estimates a step's fixed cost on larger clusters.
"""

import logging
import math
import sys
import time
from collections import Counter
from functools import partialmethod
from itertools import islice

import dask
import psutil
from distributed import Client, LocalCluster
from tornado.iostream import IOStream

import topicmill
from topicmill.models.data.documents import StoredDocuments
from topicmill.models.lda.learner import LdaLearner
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training.learner import Setup
from topicmill.models.training.loop import steps_from
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.clients import DASK_CONFIG, LOOPBACK
from topicmill.runtime.cluster import FAN, Cluster
from topicmill.runtime.workers import Threads

SHAPES = (1, 1), (2, 1), (8, 1), (16, 1), (4, 4)  # processes, and their threads
STEPS, STEP_NNZ = 2, 24_000_000
BYTES_PER_SECOND = 1.1e9  # 10-gigabit Ethernet
traffic = Counter()


def count_traffic():
    """This process's, which holds the scheduler too."""

    def counted(stream, original, data):
        size = original(stream, data)
        traffic[original.__name__] += size or 0
        return size

    for name in "write_to_fd", "read_from_fd":
        setattr(IOStream, name, partialmethod(counted, getattr(IOStream, name)))


def readings():
    on_loopback = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    return (
        traffic["write_to_fd"],
        traffic["read_from_fd"],
        on_loopback,
        time.process_time(),
        workers,
    )


def step_costs(documents, workers):
    size = STEP_NNZ * len(documents) // documents.nnz(range(len(documents)))
    settings = LdaSettings(topics=100, batch_size=size)
    steps = steps_from(
        LdaLearner(settings, Setup(documents, None, WarmStart(), workers.central)),
        documents,
        workers,
    )
    next(steps)
    before = readings()
    list(islice(steps, STEPS))
    return [(after - start) / STEPS for after, start in zip(readings(), before, strict=True)]


def main(path):
    documents, costs = StoredDocuments(topicmill.open_corpus(path)), {}
    count_traffic()
    computing = step_costs(documents, Threads(1))[3]
    print(f"one thread, with no cluster: {computing:.2f} s a step")
    print("processes threads    sent received  on the network  driver's time  workers' time")
    for processes, threads in SHAPES:
        addresses = dict.fromkeys(
            ("dashboard_address", "worker_dashboard_address"), f"{LOOPBACK}:0"
        )
        options = {"host": LOOPBACK, "memory_limit": None, "silence_logs": logging.CRITICAL}
        options["scheduler_kwargs"] = {"dashboard": False}
        with (
            dask.config.set(DASK_CONFIG),
            LocalCluster(
                n_workers=processes, threads_per_worker=threads, **options, **addresses
            ) as local,
            Client(local) as client,
        ):
            found = costs[processes, threads] = step_costs(
                documents, Cluster(lambda client=client: client, Threads(1))
            )
        sizes = (f"{size / 1e6:5.0f} MB" for size in found[:3])
        print(
            f"{processes:9} {threads:7}",
            *sizes,
            f"{found[3]:14.2f} s {found[4]:12.2f} s",
            flush=True,
        )
    copy, base = costs[1, 1][0], costs[1, 1][3]
    for_process = max(costs[16, 1][3] - base, 0) / 15
    on_worker = max(costs[16, 1][4] - computing, 0) / 16
    print("estimated fixed cost, with four threads to a process, each across the network:")
    for cores in 16, 64, 256:
        processes = cores // 4
        levels = math.ceil(math.log((FAN - 1) * processes + 1, FAN)) - 1
        network = 2 * copy * (1 + levels * min(FAN, processes - 1)) / BYTES_PER_SECOND
        driver, workers = base + (cores - 1) * for_process, (1 + levels) * on_worker
        parts = f"{network:.2f} network, {driver:.2f} driver, {workers:.2f} on the tree's workers"
        print(f"{cores:4} cores: {network + driver + workers:.2f} s a step ({parts})")


if __name__ == "__main__":
    main(*sys.argv[1:])
