"""A local path or an fsspec URL."""

import os
import re

import fsspec
from fsspec.implementations.local import LocalFileSystem

from topicmill.errors import TopicmillError

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


class Location:
    """The file system that holds `url`, and the path there. It prints without credentials."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self._given = os.fspath(url).rstrip("/") or os.fspath(url)
        try:
            self.fs, path = fsspec.core.url_to_fs(self._given)
        except (ImportError, ValueError) as error:
            raise TopicmillError(f"{self} cannot be opened: {error}") from None
        self.path: str = path.rstrip("/") or path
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
        return _CREDENTIALS.sub("", url).partition("?")[0] if "://" in url else url
