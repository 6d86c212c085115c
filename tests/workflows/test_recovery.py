"""Runs that are changed, killed, interrupted or out of disk."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

import topicmill
from benchmarks import faults as inject_faults
from benchmarks.faults import Run, results, survivors
from ingest_builders import dump, random_pages, saved
from topicmill.cli import guarded
from topicmill.corpus import reading
from topicmill.sources import ranges
from topicmill.store.location import Location
from topicmill.store.manifests import read_manifest


def test_changed_stages_are_named_and_only_they_are_redone(reference, command, tmp_path):
    output = shutil.copytree(reference.output, tmp_path / "out")

    def written():
        return {path.parent.name: path.stat().st_mtime_ns for path in output.glob("*/zarr.json")}

    words, before = ("run", reference.config, "-o", output), written()
    message = command(*words, "--min-df", 9, "--slices", 2, status=1)
    assert "corpus: made with another min_df" in message
    assert "lda: made with another corpus" in message
    assert "dtm: made with another corpus, starting model, slices" in message
    message = command(*words, "--slices", 2, status=1)
    assert message.count("made with another") == 1 and written() == before
    command(*words, "--slices", 2, "--overwrite")
    assert {name for name, _ in written().items() - before.items()} == {
        "dtm.zarr",
        "dtm.shares.zarr",
    }


@pytest.mark.parametrize("kind", ["dump", "table"])
def test_ingest_resumes_with_any_number_of_workers(anywhere, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(ranges, "SMALLEST_PART", 1000)
    monkeypatch.setattr(ranges, "LARGEST_PART", 15_000)
    rows = (
        f'{{"text": "tea {"cake " * (i % 9)}", "date": "{1900 + i % 99}-03-01"}}\n'
        for i in range(999)
    )
    name, content = (
        ("a.xml", dump(random_pages(100, 60))) if kind == "dump" else ("a.jsonl", "".join(rows))
    )
    source, count_part, begun = saved(tmp_path / name, content), reading.count_part, []

    def failing_once(counting, numbered):
        begun.append(numbered[0])
        if len(begun) == 3:
            raise KeyboardInterrupt
        return count_part(counting, numbered)

    expected = topicmill.ingest(source, tmp_path / "whole", max_df=1.0)
    monkeypatch.setattr(reading, "count_part", failing_once)
    with pytest.raises(KeyboardInterrupt):
        topicmill.ingest(source, f"{anywhere}/cut", n_jobs=1, max_df=1.0)
    resumed = topicmill.ingest(source, f"{anywhere}/cut", n_jobs=3, max_df=1.0)
    assert resumed.fingerprint == expected.fingerprint
    assert len(begun) == len(set(begun)) + 1 > 4
    assert "journal" not in Location(resumed.path).names()


@pytest.mark.parametrize("mode", ["threads", "processes"])
def test_kills(reference, tmp_path, mode):
    seconds = {"corpus": 0.3, "lda": 0.5, "dtm": 0.2}
    kills = inject_faults.trial(reference.config, tmp_path / "out", mode, seconds, random.Random(1))
    assert {victim for _, victim in kills} == {
        "driver",
        "worker" if mode == "processes" else "driver",
    }
    assert results(tmp_path / "out") == reference.results


def test_from_s3_to_s3_with_a_killed_driver(reference, bucket, tmp_path):
    Location(f"{bucket}/dump.xml.bz2").write(
        (reference.config.parent / "dump.xml.bz2").read_bytes()
    )
    Location(f"{bucket}/run.toml").write(reference.config.read_bytes())
    run = Run(f"{bucket}/run.toml", f"{bucket}/out", [], tmp_path / "log")
    run.reach("lda")
    assert run.kill(None, worker=False)
    run.finish()
    assert results(f"{bucket}/out") == reference.results
    place = Location(bucket)
    contents = [*place.fs.cat(place.fs.find(place.path)).values(), run.log.read_bytes()]
    assert not any(b"made-up-secret" in content for content in contents)


@pytest.mark.parametrize("flags", [[], ["--processes"]])
def test_ctrl_c_leaves_no_process(reference, tmp_path, flags):
    shutil.copytree(reference.output / "corpus.zarr", tmp_path / "out/corpus.zarr")
    run = Run(reference.config, tmp_path / "out", ["--passes", "100000", *flags])
    while "lda: 1 passes" not in run.log.read_text():
        assert run.driver.poll() is None
        time.sleep(0.01)
    family = run.driver.children(recursive=True)
    assert bool(family) == bool(flags)
    os.killpg(run.driver.pid, signal.SIGINT)  # the group that the run leads, as a terminal would
    try:
        assert run.driver.wait(60) == 130 and not survivors(family)
    finally:
        with suppress(psutil.NoSuchProcess):
            run.driver.kill()
    assert "Traceback" not in run.log.read_text()


def test_ctrl_c_in_a_finalizer_is_not_lost(capsys):
    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def work():
        Unlucky()
        time.sleep(20)

    with inject_faults.interruptible():
        assert guarded(work) == 130
    assert capsys.readouterr().err == "interrupted\n"


@pytest.mark.parametrize(("flags", "expected"), [([], set()), (["--processes"], {"127.0.0.1"})])
def test_every_socket_of_a_local_run_is_on_loopback(reference, tmp_path, flags, expected):
    run, addresses = Run(reference.config, tmp_path / "out", flags), set()
    while run.driver.poll() is None:
        with suppress(psutil.Error):
            for process in run.driver, *run.driver.children(recursive=True):
                ends = (end for s in process.net_connections() for end in (s.laddr, s.raddr))
                addresses |= {end.ip for end in ends if end}
        time.sleep(0.01)
    run.finish()
    assert addresses == expected


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and a way to set the free bytes of the file system that it is."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=50m", "tmpfs", folder]).returncode:
        pytest.skip("a small disk cannot be mounted")

    def leave(free):
        size = shutil.disk_usage(folder).used + free
        subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)

    yield folder, leave
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_keeps_the_last_good_state(reference, command, small_disk):
    disk, leave = small_disk
    words = "run", reference.config, "-o", shutil.copytree(reference.output, disk / "out")
    for free in 0, 20_000, 200_000:
        leave(free)
        assert "the disk is full" in command(*words, "--min-df", 9, "--overwrite", status=1)
        for stage in "corpus", "lda":
            command("verify", disk / f"out/{stage}.zarr")
            assert (
                read_manifest(disk / f"out/{stage}.zarr")["fingerprint"] == reference.results[stage]
            )
    leave(50_000_000)
    command(*words, "--min-df", 9, "--overwrite")
    command("verify", disk / "out")
