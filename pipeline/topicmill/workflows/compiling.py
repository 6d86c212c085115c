"""On a first run, another process compiles training's kernels while this one ingests."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from dask.system import CPU_COUNT

from topicmill.runtime.progress import log
from topicmill_kernels.jit import awaits_compiling
from topicmill_kernels.models.collapsed import collapsed_e_step


@contextmanager
def compiling_meanwhile(cores: int | None) -> Iterator[None]:
    if (cores or CPU_COUNT) < 2 or not awaits_compiling(collapsed_e_step):
        yield
        return
    log.info("compiling the kernels, which happens once")
    with subprocess.Popen([sys.executable, "-m", __name__], stderr=subprocess.DEVNULL) as helper:
        try:
            yield
            helper.wait()
        finally:
            helper.kill()


def _train_on_little() -> None:
    from topicmill import DTM

    counts = np.random.default_rng(0).poisson(0.3, (60, 60))
    DTM(3, passes=1, n_jobs=1).fit(counts, times=np.arange(60) % 2)


if __name__ == "__main__":
    _train_on_little()
