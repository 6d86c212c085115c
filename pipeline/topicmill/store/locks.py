"""One writer to an output. A dead writer's lock frees itself."""

import hashlib
import json
import logging
import os
import socket
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import locket
import psutil

from topicmill.errors import Interrupted, TopicmillError
from topicmill.store.location import Location
from topicmill.store.versioned import Version, versioned

RENEWAL_SECONDS, EXPIRY_SECONDS = 5.0, 60.0

log = logging.getLogger("topicmill")


@contextmanager
def sole_writer(place: Location) -> Iterator[Callable[[], None]]:
    """Refuse a second writer. Yields a check, for just before a result is published."""
    lock = place.beside(".{}.lock")
    with (_file_lock if _takes_file_lock(place, lock) else _leased)(place, lock) as confirm:
        yield confirm


def _takes_file_lock(place: Location, lock: Location) -> bool:
    """Machines that share a disk may differ in having flock, and each heeds the other's kind."""
    if not place.is_local or os.path.isdir(lock.path):
        return False
    os.makedirs(folder := os.path.dirname(lock.path), exist_ok=True)
    if _has_flock(folder):
        return True
    if os.path.isfile(lock.path):
        raise TopicmillError(
            f"another process may be writing {place}, and without flock this machine cannot tell.\n"
            f"Let it finish, or if there is none, delete {lock}."
        )
    return False


def _has_flock(folder: str) -> bool:
    """Lustre may be mounted without it, and NFS may have no lock service."""
    if sys.platform == "win32":  # locket uses its own locks
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder, prefix=".") as trial:
        try:
            fcntl.flock(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _taken(place: Location) -> TopicmillError:
    return TopicmillError(f"another process is writing {place}. Let it finish.")


@contextmanager
def _file_lock(place: Location, lock: Location) -> Iterator[Callable[[], None]]:
    """The system frees it when its holder dies."""
    held = locket.lock_file(lock.path, timeout=0)
    with open(lock.path, "ab") as file:
        try:
            held.acquire()
        except locket.LockError:
            raise _taken(place) from None
        if not os.fstat(file.fileno()).st_nlink:  # its holder removed it just now
            held.release()
            raise _taken(place)
    try:
        yield lambda: None
    finally:
        with suppress(OSError):
            os.unlink(lock.path)
        held.release()


@contextmanager
def _leased(place: Location, lock: Location) -> Iterator[Callable[[], None]]:
    lease, released = _Lease(place, lock), threading.Event()

    def keep() -> None:
        while not released.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # the check before publishing has the last word
                lease.renew()

    lease.acquire()
    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        lease.renew()  # storage that cannot do this is refused before the work, not after it
        yield lease.renew
    finally:
        released.set()
        keeper.join()
        with suppress(Exception):  # it expires anyway
            lease.release()


class _Lease:
    """A record that its holder rewrites. One that stays the same for long is a dead writer's.

    Others watch it on their own clock, so machines need not agree on the time.
    """

    def __init__(self, place: Location, lock: Location) -> None:
        self._place, self._record, self._turn = place, versioned(lock), threading.Lock()
        self._holder = {"machine": _machine(), "pid": os.getpid(), "token": uuid.uuid4().hex}

    def acquire(self) -> None:
        while True:
            if found := self._record.read():
                holder = json.loads(found.content)
                if holder.get("machine") != _machine() or _is_alive(holder["pid"]):
                    self._await_expiry(found)
            if self._write(found):
                return

    def renew(self) -> None:
        with self._turn:
            found = self._record.read()
            is_ours = found and json.loads(found.content).get("token") == self._holder["token"]
            if not (is_ours and self._write(found)):
                raise Interrupted(f"another process has taken over {self._place}. Let it finish.")

    def release(self) -> None:
        self.renew()  # so that nobody can take it over before it is gone
        self._record.remove()

    def _await_expiry(self, found: Version) -> None:
        log.info("%s is locked: waiting to see whether its writer is alive", self._place)
        expiry = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < expiry and (now := self._record.read()):
            if now != found:
                raise _taken(self._place)
            time.sleep(RENEWAL_SECONDS / 5)

    def _write(self, over: Version | None) -> bool:
        content = json.dumps(self._holder | {"renewal": uuid.uuid4().hex})
        return self._record.write(content.encode(), over)


def _machine() -> str:
    """Processes that agree on this can see each other's ids. Hashed, to fit in a file's name."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    machine = f"{socket.gethostname()} {psutil.boot_time():.0f} {namespace}"
    return hashlib.sha256(machine.encode()).hexdigest()[:32]


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
