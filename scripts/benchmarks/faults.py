"""Kill a run's driver or a worker with SIGKILL at random moments, and check what it ends with.

    python scripts/inject_faults.py CONFIG.toml --work SCRATCH --kills 50

A trial kills once in each stage, and runs the same command again whenever the driver died. Trials
take turns: threads; worker processes; and threads that --overwrite an earlier run.
"""

import argparse
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path

import psutil

from topicmill.store.location import Location
from topicmill.store.manifests import read_manifest
from topicmill.store.shares import StoredShares
from topicmill.store.verification import outputs_below, verify

STAGES = "corpus", "lda", "ctm", "dtm", "lda.shares"
MODES = {"threads": [], "processes": ["--processes"], "overwrite": ["--overwrite"]}
PATIENCE_SECONDS = 600


def results(output):
    """What must be the same for any two runs of one config."""
    assert not any(
        v.faults or not v.is_finished for v in map(verify, outputs_below(Location(output)))
    )
    found = {stage: read_manifest(f"{output}/{stage}.zarr")["fingerprint"] for stage in STAGES[:4]}
    for kind in STAGES[1:4]:
        shares = StoredShares(f"{output}/{kind}.shares.zarr")
        found[f"{kind} shares"] = hashlib.sha256(shares[...].data).hexdigest()
    return found | {"report": (Location(output) / "report.html").exists()}


@contextmanager
def interruptible():
    """A shell starts background jobs with SIGINT ignored. Children inherit that, but no handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


class Run:
    def __init__(self, config, output, flags, log=None):
        self.output, self.log = Location(output), log or Path(f"{output}.log")
        self.words = sys.executable, "-m", "topicmill", "run", config, "-o", output, *flags
        self.ending = ".partial" if "--overwrite" in flags else ""
        self.start()

    def start(self):
        settings = os.environ | {"TOPICMILL_CHECKPOINT_SECONDS": "0.1"}
        with open(self.log, "a") as log, interruptible():
            self.driver = psutil.Popen(
                self.words, stdout=log, stderr=log, env=settings, process_group=0
            )

    def reach(self, stage):
        """Wait until that stage has begun, or the run has ended, and give the time."""
        later = [
            self.output / f"{name}.zarr{self.ending}" for name in STAGES[STAGES.index(stage) :]
        ]
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.driver.poll() is None and not any(map(Location.exists, later)):
            assert time.monotonic() < deadline, f"the run hangs; see {self.log}"
            time.sleep(0.005 if self.output.is_local else 0.2)  # or else the store serves only us
        return time.monotonic()

    def kill(self, rng, *, worker):
        """Whether there was anything left to kill."""
        with suppress(psutil.NoSuchProcess):
            family = self.driver.children(recursive=True) if self.driver.poll() is None else None
            workers = [child for child in family or () if "spawn_main" in str(child.cmdline())]
            if worker and workers:
                rng.choice(workers).kill()
                return True
            if not worker and family is not None:
                self.driver.kill()
                self.driver.wait()
                assert not survivors(family), "workers outlived their driver"
                self.start()
                return True
        return False

    def finish(self):
        try:
            assert self.driver.wait(PATIENCE_SECONDS) == 0, self.log.read_text()[-3000:]
        finally:
            if self.driver.poll() is None:
                self.driver.kill()
        return time.monotonic()


def survivors(processes, seconds=30):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (left := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def stage_seconds(config, output, flags):
    """Of an undisturbed run."""
    run = Run(config, output, flags)
    times = [*map(run.reach, STAGES), run.finish()]
    return dict(zip(STAGES, (end - start for start, end in pairwise(times)), strict=True))


def trial(config, output, mode, seconds, rng):
    """Kill once in each stage of `seconds`, at up to so long after its start. Gives the kills."""
    run, kills = Run(config, output, ["--workers", "2", *MODES[mode]]), []
    for stage, longest in seconds.items():
        run.reach(stage)
        time.sleep(rng.uniform(0, longest))
        worker = mode == "processes" and rng.random() < 0.8
        if run.kill(rng, worker=worker):
            kills.append((stage, "worker" if worker else "driver"))
    run.finish()
    return kills


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--work", type=Path, required=True, help="an empty folder")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    seconds = {
        mode: stage_seconds(args.config, args.work / mode, ["--workers", "2", *MODES[mode]])
        for mode in ("threads", "processes")
    }
    seconds["overwrite"], expected = seconds["threads"], results(args.work / "threads")
    other = ["--max-terms", "500", "--passes", "1"]
    words = [
        sys.executable,
        "-m",
        "topicmill",
        "run",
        args.config,
        "-o",
        args.work / "other",
        *other,
    ]
    subprocess.run(words, check=True, capture_output=True)
    rng, kills = random.Random(args.seed), []
    for number in count():
        if len(kills) >= args.kills:
            break
        mode, output = list(MODES)[number % len(MODES)], args.work / f"trial-{number}"
        if mode == "overwrite":
            shutil.copytree(args.work / "other", output)
        kills += trial(args.config, output, mode, seconds[mode], rng)
        assert results(output) == expected, f"{output} differs from an undisturbed run"
        print(f"trial {number} ({mode}): the same, after {len(kills)} kills in all", flush=True)
        shutil.rmtree(output)
    for (stage, victim), times in sorted(Counter(kills).items()):
        print(f"{stage:12} {victim:8} {times}")


if __name__ == "__main__":
    main()
