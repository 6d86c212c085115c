import json
import subprocess
import sys

import pytest

from topicmill import TopicmillError
from topicmill.store import locks
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest
from topicmill.store.output import drafting

HOLDER = """
import sys
from topicmill.store import locks
locks.RENEWAL_SECONDS = 0.05
with locks.sole_writer(locks.Location(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def quick_renewals(monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.05)


def test_a_live_writer_blocks_and_a_killed_one_does_not(anywhere, caplog):
    place, pipes = (
        Location(f"{anywhere}/out"),
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    with subprocess.Popen([sys.executable, "-c", HOLDER, place.url], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(TopicmillError, match="another process"), locks.sole_writer(place):
            pass
        holder.kill()
    caplog.clear()
    with caplog.at_level("INFO"), locks.sole_writer(place):
        assert "waiting" not in caplog.text
    assert Location(anywhere).names() == []


def other_machines_lock(bucket):
    Location(f"{bucket}/.out.lock").write(json.dumps({"machine": "other", "pid": 1}).encode())


def test_another_machines_lock_expires(bucket, monkeypatch):
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.2)
    other_machines_lock(bucket)
    with drafting(f"{bucket}/out", "model", {}):
        pass
    assert find_manifest(Location(f"{bucket}/out"))["complete"]


def test_a_writer_that_lost_its_lock_publishes_nothing(bucket):
    with pytest.raises(TopicmillError, match="taken over"), drafting(f"{bucket}/out", "model", {}):
        other_machines_lock(bucket)
    assert not find_manifest(Location(f"{bucket}/out"))["complete"]


def test_of_two_that_take_over_a_lock_one_wins(bucket):
    other_machines_lock(bucket)
    lock = Location(f"{bucket}/.out.lock")
    first, second = (locks._Lease(Location(f"{bucket}/out"), lock) for _ in range(2))
    _, version = first._read()
    assert first._write(version) and not second._write(version) and not second._write(None)
