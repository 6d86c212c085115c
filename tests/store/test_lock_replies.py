"""Locks through s3fs, gcsfs and adlfs, against each store's own replies."""

import json

import fsspec
import pytest

from mock_stores import Amazon, Azure, Ceph, Google, Minio, Strict, xml_error
from topicmill import TopicmillError
from topicmill.store import locks
from topicmill.store.location import Location

LOCK = ".out.lock"
DEAD, RIVAL = (json.dumps({"machine": name, "pid": 1}).encode() for name in ("dead", "rival"))
STAY_ON_LOOPBACK = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # or gcsfs asks Google about the bucket's kind
    "GCSFS_NO_TELEMETRY": "true",
    "NO_GCE_CHECK": "true",
}
every_store = pytest.mark.parametrize("kind", [Amazon, Strict, Minio, Ceph, Google, Azure])


@pytest.fixture
def store(kind, monkeypatch):
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0)
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 60)
    for name, value in STAY_ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    if kind is Google:  # the switch is read on import
        assert fsspec.get_filesystem_class("gs").__module__ == "gcsfs.core"
    with kind() as server:
        monkeypatch.setitem(fsspec.config.conf, kind.PROTOCOL, server.options())
        server.place = Location(f"{kind.PROTOCOL}://bucket/out")
        yield server


@every_store
@pytest.mark.parametrize("left", [None, DEAD], ids=["free", "dead"])
def test_a_lock_is_taken_renewed_and_freed(store, left):
    if left:
        store.put(LOCK, left)
    with locks.sole_writer(store.place) as confirm:
        before = store.objects[LOCK]
        confirm()
        assert left != before[0] != store.objects[LOCK][0]
    assert not store.objects


@every_store
@pytest.mark.parametrize("left", [None, DEAD], ids=["free", "dead"])
def test_a_rival_that_gets_in_first_keeps_the_lock(store, left, monkeypatch):
    def overtaken(write):
        """The rival comes just before the first write that would have gone through."""
        before = dict(store.objects)
        reply = write()
        if store.objects == before:
            store.troubles.append(overtaken)
            return reply
        store.put(LOCK, RIVAL)
        store.read = renewing
        monkeypatch.setattr(locks, "EXPIRY_SECONDS", 60)
        return write()

    def renewing(name, query, read=store.read):
        holder = json.loads(store.objects[LOCK][0]) | {"renewal": store.version(LOCK)}
        store.put(LOCK, json.dumps(holder).encode())
        return read(name, query)

    if left:
        store.put(LOCK, left)
    store.troubles.append(overtaken)
    with pytest.raises(TopicmillError, match="is writing"), locks.sole_writer(store.place):
        pass
    assert json.loads(store.objects[LOCK][0])["machine"] == "rival"


@every_store
def test_a_renewal_cannot_undo_a_takeover(store):
    with locks.sole_writer(store.place) as confirm:
        store.troubles.append(lambda write: store.put(LOCK, RIVAL) or write())
        with pytest.raises(TopicmillError, match="taken over"):
            confirm()
    assert store.objects[LOCK][0] == RIVAL


def conflict(write):
    return xml_error(409, "ConditionalRequestConflict")


def repeated(write):
    """As when the client sends it again, because the first reply was lost."""
    write()
    return write()


@pytest.mark.parametrize(
    ("kind", "trouble"),
    [(Amazon, conflict), (Amazon, repeated), (Google, repeated), (Azure, repeated)],
)
def test_a_refusal_with_no_rival_loses_no_lock(store, trouble, caplog):
    store.troubles.append(trouble)
    with caplog.at_level("INFO", "topicmill"), locks.sole_writer(store.place) as confirm:
        store.troubles.append(trouble)
        confirm()
    assert not store.objects and not store.troubles and "waiting" not in caplog.text


@pytest.mark.parametrize("kind", [Amazon])
def test_a_store_that_cannot_renew_is_refused_before_the_work(store):
    store.troubles += [lambda write: write()] + [lambda _: xml_error(501, "NotImplemented")] * 99
    with (
        pytest.raises(TopicmillError, match=r"NotImplemented.\n.*conditional writes"),
        locks.sole_writer(store.place),
    ):
        pytest.fail("the work began")
