"""A polite client of a web server that has dumps: it names itself, backs off, and resumes."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from topicmill.errors import Interrupted, TopicmillError, without_credentials
from topicmill.settings.releases import FetchSettings

CONNECTIONS = 2  # Wikimedia's limit
ATTEMPTS, FIRST_WAIT, LONGEST_WAIT = 8, 1.0, 900.0
_TIMEOUT_SECONDS, _LONGEST_LISTING, _PIECE = 60, 64 << 20, 1 << 16
_PASSING = (408, 429, 500, 502, 503, 504)
GIVE_CONTACT = "Give your email or URL with --contact, or as contact in the config's [fetch]."
_WAYS_OUT = {
    403: f"Wikimedia may block a User-Agent that has no working contact.\n{GIVE_CONTACT}",
    404: "It may have dropped this dump.\nTry again later, or choose another --mirror or --dump.",
}

Result = TypeVar("Result")
log = logging.getLogger("topicmill")


@dataclass(frozen=True)
class Listed:
    """A file of a dump. `checksum` is like "sha1:ab12…"; `size` is 0 where the listing has none."""

    name: str
    checksum: str
    size: int = 0


class _Setback(Exception):
    def __init__(self, cause: str, wait: float = 0.0, *, gained: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.gained = wait, gained


class Mirror:
    """Each request has a connection of its own, so there are no more than there are threads."""

    def __init__(self, settings: FetchSettings) -> None:
        self._root, self.stopped = settings.mirror, threading.Event()
        contact = f"; {settings.contact}" if settings.contact else ""
        self._headers = {
            "User-Agent": f"topicmill/{version('topicmill')} (dumps for topic models{contact}) "
            + requests.utils.default_user_agent(),
            "Accept-Encoding": "identity",
        }

    def __str__(self) -> str:
        return without_credentials(self._root)

    def text(self, path: str) -> str | None:
        """A listing, or None if there is no such file."""

        def attempt() -> str | None:
            with self._request("GET", path, (200, 404)) as response:
                content = bytearray()
                for piece in response.iter_content(_PIECE):
                    content += piece
                    if len(content) > _LONGEST_LISTING:
                        raise TopicmillError(f"{self}/{path} is too long to be a listing.")
                return content.decode(errors="replace") if response.ok else None

        return self._persist(path, attempt)

    def has(self, path: str) -> bool:
        def attempt() -> bool:
            with self._request("HEAD", path, (200, 404)) as response:
                return response.ok

        return self._persist(path, attempt)

    def size(self, path: str) -> int:
        def attempt() -> int:
            with self._request("HEAD", path, (200,)) as response:
                return int(response.headers.get("Content-Length", 0))

        return self._persist(path, attempt)

    def download(self, path: str, file: Listed, to: Path, advance: Callable[[int], None]) -> None:
        """Complete the file at `to`, from where an earlier try left it, and check it."""
        algorithm, _, expected = file.checksum.partition(":")
        for is_second_try in False, True:
            self._persist(path, lambda: self._continue(path, file, to, advance))
            with open(to, "rb") as stored:
                if hashlib.file_digest(stored, algorithm).hexdigest() == expected:
                    return
            advance(-to.stat().st_size)
            to.unlink()
            if not is_second_try:
                log.warning("%s fails its checksum: fetching it again", file.name)
        raise TopicmillError(
            f"{self}/{path} does not match its listed {algorithm} checksum, twice over.\n"
            "Try again later, or choose another --mirror."
        )

    def _continue(self, path: str, file: Listed, to: Path, advance: Callable[[int], None]) -> None:
        with open(to, "ab") as out:
            if (had := out.tell()) and had == file.size:
                return
            wanted = {"Range": f"bytes={had}-"} if had else {}
            try:
                with self._request("GET", path, (200, 206, 416), wanted) as response:
                    if response.status_code == 416:  # nothing is left, and the checksum will tell
                        return
                    if response.status_code == 200:  # the server ignores Range
                        advance(-had)
                        out.seek(out.truncate(0))
                    for piece in response.iter_content(_PIECE):
                        advance(out.write(piece))
                        if self.stopped.is_set():
                            raise Interrupted("the download was stopped.")
                        if 0 < file.size < out.tell():
                            return
                if out.tell() < file.size:
                    raise _Setback("the connection closed early")
            except _Setback as setback:
                setback.gained = out.tell() > had
                raise
            out.flush()
            os.fsync(out.fileno())

    @contextmanager
    def _request(
        self, method: str, path: str, statuses: tuple[int, ...], headers: dict | None = None
    ) -> Iterator[requests.Response]:
        try:
            with requests.request(
                method,
                f"{self._root}/{path}",
                headers=self._headers | (headers or {}),
                stream=True,
                timeout=_TIMEOUT_SECONDS,
            ) as response:
                if response.status_code in _PASSING:
                    raise _Setback(f"status {response.status_code}", _retry_after(response))
                if (status := response.status_code) not in statuses:
                    way_out = _WAYS_OUT.get(status, "Check it, or choose another --mirror.")
                    raise TopicmillError(f"{self}/{path} answers with status {status}. {way_out}")
                yield response
        except requests.RequestException as error:  # whose text may quote credentials
            raise _Setback(type(error).__name__) from None

    def _persist(self, path: str, attempt: Callable[[], Result]) -> Result:
        failures = 0
        while True:
            try:
                return attempt()
            except _Setback as setback:
                failures = 1 if setback.gained else failures + 1
                wait = max(setback.wait, FIRST_WAIT * 2 ** (failures - 1))
                if failures < ATTEMPTS and wait <= LONGEST_WAIT:
                    log.info("%s/%s: %s; trying again in %.0f s", self, path, setback, wait)
                    if not self.stopped.wait(wait):
                        continue
                raise Interrupted(
                    f"{self}/{path} cannot be fetched: {setback}.\n"
                    "The same command will resume. You may choose another --mirror."
                ) from None


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0.0
