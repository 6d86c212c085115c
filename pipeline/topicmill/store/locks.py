"""One writer to an output. A dead writer's lock frees itself."""

import errno
import json
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import locket
import psutil

from topicmill.errors import Interrupted, TopicmillError
from topicmill.store.location import Location

RENEWAL_SECONDS, EXPIRY_SECONDS = 5.0, 60.0

log = logging.getLogger("topicmill")


@contextmanager
def sole_writer(place: Location) -> Iterator[Callable[[], None]]:
    """Refuse a second writer. Yields a check, for just before a result is published."""
    lock = place.beside(".{}.lock")
    with (_file_lock if place.is_local else _leased)(place, lock) as confirm:
        yield confirm


def _taken(place: Location) -> TopicmillError:
    return TopicmillError(f"another process is writing {place}. Let it finish.")


@contextmanager
def _file_lock(place: Location, lock: Location) -> Iterator[Callable[[], None]]:
    """The system frees it when its holder dies."""
    os.makedirs(os.path.dirname(lock.path), exist_ok=True)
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
        yield lease.renew
    finally:
        released.set()
        keeper.join()
        with suppress(Exception):  # it expires anyway
            lease.renew()
            lock.fs.rm_file(lock.path)


class _Lease:
    """An object that its holder rewrites. One that stays the same for long is a dead writer's.

    Others watch it on their own clock, so machines need not agree on the time.
    """

    def __init__(self, place: Location, lock: Location) -> None:
        self._place, self._lock, self._turn = place, lock, threading.Lock()
        self._holder = {"machine": _machine(), "pid": os.getpid(), "token": uuid.uuid4().hex}

    def acquire(self) -> None:
        while not self._write(None):
            if (found := self._read()) is None:
                continue
            holder, version = found
            if holder.get("machine") != _machine() or _is_alive(holder["pid"]):
                self._await_expiry(found)
            if self._write(version):
                return

    def renew(self) -> None:
        with self._turn:
            holder, version = self._read() or ({}, "")
            if holder.get("token") != self._holder["token"] or not self._write(version):
                raise Interrupted(f"another process has taken over {self._place}. Let it finish.")

    def _await_expiry(self, found: tuple[dict, str]) -> None:
        log.info("%s is locked: waiting to see whether its writer is alive", self._place)
        expiry = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < expiry and (now := self._read()):
            if now != found:
                raise _taken(self._place)
            time.sleep(RENEWAL_SECONDS / 5)

    def _read(self) -> tuple[dict, str] | None:
        fs, path = self._lock.fs, self._lock.path
        try:
            version = fs.info(path).get("ETag", "")
            return json.loads(fs.cat_file(path)), version
        except FileNotFoundError:
            return None

    def _write(self, over: str | None) -> bool:
        """Create it, or replace the version `over`. False if another writer came first."""
        content = json.dumps(self._holder | {"renewal": uuid.uuid4().hex}).encode()
        condition = {"mode": "create"} if over is None else {}
        if over and "s3" in self._lock.fs.protocol:
            condition = {"IfMatch": over}
        try:
            self._lock.fs.pipe_file(self._lock.path, content, **condition)
        except FileExistsError:
            return False
        except OSError as error:  # as s3fs reports a failed IfMatch
            if over is None or not (
                error.errno == errno.EINVAL or type(error) is FileNotFoundError
            ):
                raise
            return False
        return True


def _machine() -> str:
    """Processes that agree on this can see each other's ids."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{socket.gethostname()} {psutil.boot_time():.0f} {namespace}"


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
