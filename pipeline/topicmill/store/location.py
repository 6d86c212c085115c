"""A local path or an fsspec URL."""

import errno
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import fsspec
from fsspec.implementations.local import LocalFileSystem

from topicmill.errors import TopicmillError, without_credentials

CURRENT = "current"  # a link on a disk; elsewhere, a file that holds what the link would
UNFINISHED = ".partial"
_THROUGH_CURRENT = re.compile(rf"(.*/|){CURRENT}(/.*|)", re.DOTALL)
_POINTER = re.compile(rb"releases/[\w.-]+")
_OBJECT_STORES = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "abfss://")
_FLUSHED_AT_ONCE = 16  # a file system commits the flushes that wait together


class Location:
    """The file system that holds `url`, and the path there. It prints without credentials.

    A path through a refresh's "current" is fixed to the release that it leads to now.
    """

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self._given = _pinned(os.fspath(url).rstrip("/") or os.fspath(url))
        self.fs, self.path = _opened(self._given)
        self.is_local = isinstance(self.fs, LocalFileSystem)
        # Absolute, because a worker has its own current folder.
        self.url = self.path if self.is_local else self._given

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self._given}/{name}")

    def __str__(self) -> str:
        return self.shown(self._given)

    @staticmethod
    def shown(url: str) -> str:
        """`url` without its user, password or query, any of which may be a secret."""
        return without_credentials(url).partition("?")[0] if "://" in url else url

    def beside(self, pattern: str) -> "Location":
        """In the same folder, with this one's name in place of the pattern's {}."""
        folder, _, name = self.url.rpartition("/")
        return Location(f"{folder}/{pattern.format(name)}")

    def exists(self) -> bool:
        return self.fs.exists(self.path)

    def names(self) -> list[str]:
        """What is in this folder, if it is there."""
        try:
            paths = self.fs.ls(self.path, detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths if path != self.path)

    def read(self) -> bytes | None:
        try:
            return self.fs.cat_file(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, content: bytes) -> None:
        """Whole or not at all. There must be no other writer."""
        if not self.is_local:
            self.fs.pipe_file(self.path, content)
            return
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        try:
            with open(self.path + UNFINISHED, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(self.path + UNFINISHED, self.path)
            flush(os.path.dirname(self.path))
        finally:
            with suppress(FileNotFoundError):
                os.unlink(self.path + UNFINISHED)

    def remove(self) -> None:
        if self.exists():
            self.fs.rm(self.path, recursive=True)

    def remove_if_empty(self) -> None:
        """A link to a folder stays, and an object store has no folders to remove."""
        with suppress(OSError):
            if self.is_local:
                os.rmdir(self.path)


def flush_below(folder: str, names: Iterable[str]) -> None:
    """Flush a local folder's place in its parent, and those `names` in it with all below them."""
    paths = [os.path.dirname(folder), folder]
    for name in names:
        for parent, _, files in os.walk(f"{folder}/{name}"):
            paths += [parent, *(f"{parent}/{file}" for file in files)]
    with ThreadPoolExecutor(_FLUSHED_AT_ONCE) as pool:
        list(pool.map(flush, paths))


def flush(path: str) -> None:
    """Wait until a local file's content, or a folder's list of names, is on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EACCES, errno.EBADF):  # not offered there
            raise


def storage_options(url: str) -> dict[str, bool]:
    """An object store's cache of listings would hide what other processes write."""
    return {"use_listings_cache": False} if url.startswith(_OBJECT_STORES) else {}


def pointed_at(folder: str) -> str | None:
    """Where the "current" in `folder` leads, relative to it."""
    fs, path = _opened(f"{folder}{CURRENT}")
    if isinstance(fs, LocalFileSystem):
        target = os.fsencode(os.readlink(path)) if os.path.islink(path) else b""
    else:
        target = fs.cat_file(path, start=0, end=200) if fs.isfile(path) else b""
    return target.decode() if _POINTER.fullmatch(target) else None


def point(folder: str, target: str) -> None:
    """Move the "current" in `folder`, in one step."""
    fs, path = _opened(f"{folder}{CURRENT}")
    if not isinstance(fs, LocalFileSystem):
        fs.pipe_file(path, target.encode())
        return
    with suppress(FileNotFoundError):
        os.unlink(path + UNFINISHED)
    os.symlink(target, path + UNFINISHED)
    os.replace(path + UNFINISHED, path)
    flush(os.path.dirname(path))


def _pinned(url: str) -> str:
    found = None if url.startswith(("http://", "https://")) else _THROUGH_CURRENT.fullmatch(url)
    target = found and not found[1].endswith("://") and pointed_at(found[1])
    return f"{found[1]}{target}{found[2]}" if found and target else url


def _opened(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    try:
        fs, path = fsspec.core.url_to_fs(url, **storage_options(url))
    except (ImportError, ValueError) as error:
        raise TopicmillError(f"{Location.shown(url)} cannot be opened: {error}") from None
    return fs, path.rstrip("/") or path
