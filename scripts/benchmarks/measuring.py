"""Time a command, and find the peak of the memory that all its processes hold together.

python scripts/measuring.py topicmill run configs/enwiki.toml
"""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str
    status: int


def measured(words, *, check=True, **options):
    """Resident memory is summed, so pages that processes share count more than once."""
    started, peak, seen, ended = time.perf_counter(), 0, set(), threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(min(max((time.perf_counter() - started) / 50, 0.03), 0.5)):
            with suppress(psutil.Error):
                family = {root, *root.children(recursive=True)}
                peak = max(peak, sum(process.memory_info().rss for process in family))
                seen.update(family)

    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen(list(map(str, words)), stdout=output, **options) as root:
            threading.Thread(target=watch, daemon=True).start()
            status = root.wait()
        seconds = time.perf_counter() - started
        ended.set()
        for orphan in list(seen):
            with suppress(psutil.Error):
                orphan.kill()
        if check and status:
            raise subprocess.CalledProcessError(status, words)
        output.seek(0)
        return Measured(seconds, peak / 1e9, output.read(), int(status))


if __name__ == "__main__":
    result = measured(sys.argv[1:])
    print(f"{result.output}{result.seconds:.1f} s, peak {result.gigabytes:.2f} GB")
