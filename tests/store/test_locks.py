import errno
import fcntl
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.faults import results
from topicmill import TopicmillError
from topicmill.store import locks
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest
from topicmill.store.output import drafting

LEASING = ["no flock", "bucket", "real_bucket"]
HOLDER = """
import errno, fcntl, sys
from topicmill.store import locks
locks.RENEWAL_SECONDS = 0.05
def unsupported(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
if sys.argv[2] == "no flock":
    fcntl.flock = unsupported
with locks.sole_writer(locks.Location(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.05)


def remove_flock(patch, number=errno.ENOSYS):
    def unsupported(*_):
        raise OSError(number, os.strerror(number))

    patch.setattr(fcntl, "flock", unsupported)


@pytest.fixture
def folder(storage, request, tmp_path, monkeypatch):
    if storage == "no flock":
        remove_flock(monkeypatch)
    return request.getfixturevalue(storage) if "bucket" in storage else str(tmp_path)


@pytest.mark.parametrize("storage", ["disk", *LEASING])
def test_a_live_writer_blocks_and_a_killed_one_does_not(storage, folder, caplog):
    place, pipes = Location(f"{folder}/out"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, place.url, storage], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(TopicmillError, match="another process"), locks.sole_writer(place):
            pass
        holder.kill()
    caplog.clear()
    with caplog.at_level("INFO"), locks.sole_writer(place):
        assert "waiting" not in caplog.text
    assert Location(folder).names() == []


def other_machine_takes(folder):
    record = locks.versioned(Location(f"{folder}/.out.lock"))
    while not record.write(json.dumps({"machine": "other", "pid": 1}).encode(), record.read()):
        pass  # its holder renewed it just then


@pytest.mark.parametrize("storage", LEASING)
def test_another_machines_lock_expires(folder, monkeypatch):
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.2)
    other_machine_takes(folder)
    with drafting(f"{folder}/out", "model", {}):
        pass
    assert find_manifest(Location(f"{folder}/out"))["complete"]


@pytest.mark.parametrize("storage", LEASING)
def test_a_writer_that_lost_its_lock_publishes_nothing(folder):
    with pytest.raises(TopicmillError, match="taken over"), drafting(f"{folder}/out", "model", {}):
        other_machine_takes(folder)
    assert not find_manifest(Location(f"{folder}/out"))["complete"]


@pytest.mark.parametrize("storage", ["no flock", "real_bucket"])  # moto's writes are not atomic
def test_of_many_that_race_for_a_lock_one_wins(folder):
    lock, found = Location(f"{folder}/.out.lock"), None
    with ThreadPoolExecutor(3) as pool:
        for turn in range(3):
            contents = [f"{turn} {racer}".encode() for racer in range(3)]
            won = list(pool.map(locks.versioned(lock).write, contents, [found] * 3))
            found = locks.versioned(lock).read()
            assert won == [content == found.content for content in contents] and any(won)
    assert Location(folder).names() == [".out.lock"]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_machines_with_and_without_flock_heed_each_other(tmp_path, monkeypatch, number):
    place = Location(tmp_path / "out")
    with locks.sole_writer(place), monkeypatch.context() as patch:
        remove_flock(patch, number)
        with pytest.raises(TopicmillError, match="without flock"), locks.sole_writer(place):
            pass
    with ExitStack() as held:
        with monkeypatch.context() as patch:
            remove_flock(patch, number)
            held.enter_context(locks.sole_writer(place))
        with pytest.raises(TopicmillError, match="is writing"), locks.sole_writer(place):
            pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("storage", ["no flock", "real_bucket"])
def test_a_whole_run(folder, reference, command, monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.5)
    command("run", reference.config, "-o", f"{folder}/out", "--workers", 1)
    assert results(f"{folder}/out") == reference.results
    assert not [name for name in Location(f"{folder}/out").names() if ".lock" in name]
