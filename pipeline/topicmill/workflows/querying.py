"""Where queries run."""

from collections.abc import Iterator
from contextlib import contextmanager

from topicmill.runtime.current import current_workers, provided, using
from topicmill.runtime.workers import Workers
from topicmill.settings.compute import ComputeSettings


@contextmanager
def query_workers(compute: ComputeSettings) -> Iterator[Workers]:
    """Dask's threads, unless a cluster is asked for: that starts slower than most queries run."""
    if compute.scheduler or compute.processes or provided.get():
        from topicmill.runtime.cluster import cluster

        with cluster(compute, processes=True) as workers:
            yield workers
    else:
        with using(current_workers(compute.workers)) as threads:
            yield threads
