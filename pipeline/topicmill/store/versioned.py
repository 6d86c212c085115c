"""A few bytes that are replaced only if nobody has changed them, on each kind of storage."""

import base64
import os
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from topicmill.errors import Interrupted, without_credentials
from topicmill.store.location import UNFINISHED, Location

PAUSES_SECONDS = 0.0, 0.0, 0.1, 0.2, 0.4, 0.8  # before each try at a write


@dataclass(frozen=True)
class Version:
    content: bytes
    tag: str  # the storage's name for it


class Versioned(ABC):
    """Compare-and-swap. No content may be written twice."""

    def __init__(self, place: Location) -> None:
        self._place, self._fs, self._path = place, place.fs, place.path

    @abstractmethod
    def read(self) -> Version | None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def _create(self, content: bytes) -> None:
        """Raise anything if it is there."""

    @abstractmethod
    def _replace(self, content: bytes, tag: str) -> None:
        """Raise anything if its version is not `tag`."""

    def write(self, content: bytes, over: Version | None) -> bool:
        """Create it, or replace the version `over`. False if another writer came first.

        Each store and each client has its own error for a lost race, and some give the same one
        for a write that went through or that is worth another try. So the content decides.
        """
        for pause in PAUSES_SECONDS:
            time.sleep(pause)
            try:
                if over:
                    self._replace(content, over.tag)
                else:
                    self._create(content)
                return True
            except Exception as error:
                cause = error
            if (found := self.read()) != over:
                return found is not None and found.content == content
        refusal = without_credentials(str(cause)).rstrip(".") or type(cause).__name__
        raise Interrupted(
            f"the lock {self._place} cannot be written: {refusal}.\n"
            "Check that you may write there, and that the storage supports conditional writes."
        ) from cause


class _Object(Versioned):
    """Any fsspec file system. One that has no versions replaces on no condition."""

    _TAG = ""

    def read(self) -> Version | None:
        self._fs.invalidate_cache()
        try:  # the tag first: with newer content it fails a write, and with older it would pass
            tag = self._fs.info(self._path).get(self._TAG, "")
            return Version(self._fs.cat_file(self._path), tag)
        except FileNotFoundError:
            return None

    def remove(self) -> None:
        self._fs.rm_file(self._path)

    def _create(self, content: bytes) -> None:
        self._fs.pipe_file(self._path, content, mode="create")

    def _replace(self, content: bytes, tag: str) -> None:
        self._fs.pipe_file(self._path, content)


class _S3Object(_Object):
    _TAG = "ETag"
    _quote = '"'

    def _replace(self, content: bytes, tag: str) -> None:
        try:
            self._fs.pipe_file(self._path, content, IfMatch=tag.replace('"', self._quote))
        except OSError:  # HTTP wants the quotes, but Ceph and Spaces refuse them
            self._quote = "" if self._quote else '"'
            raise


class _GoogleObject(_Object):
    _TAG = "generation"

    def _replace(self, content: bytes, tag: str) -> None:
        # Through the JSON API, since gcsfs's own writes take no condition before 2026.12.
        bucket, _, name = self._path.partition("/")
        url = f"{self._fs.base.removesuffix('storage/v1/')}upload/storage/v1/b/{bucket}/o"
        self._fs.call(
            "POST", url, data=content, uploadType="media", name=name, ifGenerationMatch=tag
        )


class _AzureBlob(_Object):
    _TAG = "etag"

    def _replace(self, content: bytes, tag: str) -> None:
        from azure.core import MatchConditions

        unchanged = MatchConditions.IfNotModified
        self._fs.pipe_file(self._path, content, etag=tag, match_condition=unchanged)


class _Folder(Versioned):
    """On a disk: a folder with one empty file, whose name holds the content, of up to 186 bytes.

    Only one process can rename a file away, or rename a folder to the name of one with files.
    """

    _SUFFIX = ".lease"

    def read(self) -> Version | None:
        with suppress(FileNotFoundError):
            for name in os.listdir(self._path):
                if name.endswith(self._SUFFIX):
                    return Version(base64.urlsafe_b64decode(name.removesuffix(self._SUFFIX)), name)
        return None

    def remove(self) -> None:
        if found := self.read():
            Path(self._path, found.tag).unlink()
        os.rmdir(self._path)

    def _create(self, content: bytes) -> None:
        draft = Path(f"{self._path}.{uuid.uuid4().hex}{UNFINISHED}")
        draft.mkdir()
        try:
            (draft / self._name(content)).touch()
            draft.rename(self._path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _replace(self, content: bytes, tag: str) -> None:
        Path(self._path, tag).rename(Path(self._path, self._name(content)))

    def _name(self, content: bytes) -> str:
        return base64.urlsafe_b64encode(content).decode() + self._SUFFIX


_KINDS: dict[str, type[Versioned]] = {
    "file": _Folder,
    "s3": _S3Object,
    "gs": _GoogleObject,
    "abfs": _AzureBlob,
}


def versioned(place: Location) -> Versioned:
    protocols = [place.fs.protocol] if isinstance(place.fs.protocol, str) else place.fs.protocol
    return next((_KINDS[name] for name in protocols if name in _KINDS), _Object)(place)
