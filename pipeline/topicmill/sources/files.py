"""A source file on any file system, as a stream of bytes or of text."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import IO, Any

from fsspec import AbstractFileSystem

from topicmill.errors import Interrupted, TopicmillError
from topicmill.sources.parts import LONGEST_RECORD

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAGIC = {b"BZh": "bz2", b"\x1f\x8b": "gz", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zst"}
_OPENERS: dict[str, Any] = {"bz2": bz2.open, "gz": gzip.open, "xz": lzma.open, "zst": zstd.open}
_BOMS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_HEAD_BYTES = 1 << 18


class Truncated(TopicmillError):
    """A file that stops early, which the user may choose to accept."""


@dataclass(frozen=True)
class SourceFile:
    """`name` is for messages, and has no credentials. `size` is 0 if the server does not say.

    `tag` is its store's name for this content, such as an ETag, if the store gives one.
    """

    fs: AbstractFileSystem
    path: str
    name: str
    size: int
    version: str = ""
    encoding: str | None = None
    tag: str | None = None

    def truncated(self, place: str) -> Truncated:
        return Truncated(
            f"{self.name} ends {place}: the file is incomplete.\n"
            "Fetch it again, or pass --allow-truncated to keep a dump's whole pages."
        )

    def corrupt(self, place: str, cause: str) -> TopicmillError:
        return TopicmillError(f"{self.name} is corrupt {place}: {cause}.\nFetch or make it again.")

    def content_hash(self) -> str:
        """A tag spares the download. It is only sure to tell apart the versions of one name."""
        if self.tag:
            return f"{self.name} {self.size} {self.tag}"
        content = hashlib.sha256()
        with reaching(self.name), self._open() as stored:
            while block := stored.read(1 << 20):
                content.update(block)
        return content.hexdigest()

    def read(self, start: int, stop: int) -> bytes:
        """Stored bytes."""
        stop = min(stop, self.size)
        with reaching(self.name):
            data = self.fs.cat_file(self.path, start=start, end=stop) if start < stop else b""
        if len(data) != max(0, stop - start):
            raise TopicmillError(f"{self.name} changed size while it was read, at byte {start:,}.")
        return data

    @cached_property
    def compression(self) -> str | None:
        with reaching(self.name), self._open() as stored:
            start = stored.read(6)
        return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)

    @cached_property
    def splits(self) -> bool:
        """Whether a reader can start anywhere: not in gzip, xz or zstd, nor in other encodings."""
        if self.compression not in (None, "bz2") or self.size < 4:
            return False
        with reaching(self.name), self.fs.open(self.path, "rb", cache_type="none") as stored:
            try:
                stored.seek(1)
                stored.read(1)
            except ValueError:  # a web server that ignores Range
                return False
        return _encoding(_head(self), self.encoding) == "utf-8"

    def head(self) -> str:
        """The first text, to recognise the file by. Its faults are reported when it is read."""
        data = _head(self)
        return data.decode(_encoding(data, self.encoding), "replace")

    def chunks(self, size: int = 1 << 20) -> Iterator[tuple[bytes, int]]:
        """The decompressed bytes from the start, each with how far the stored file was read."""
        opener = _OPENERS.get(self.compression or "")
        with reaching(self.name), self._open() as stored:
            read = opener(stored).read1 if opener else stored.read
            try:
                while data := read(size):
                    yield data, stored.tell()
            except EOFError:
                place = f"inside its {self.compression} stream at byte {stored.tell():,}"
                raise self.truncated(place) from None
            except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                if not self.compression or getattr(error, "errno", None):
                    raise
                raise self.corrupt(f"before byte {stored.tell():,}", str(error)) from None

    def text(self) -> Iterator[tuple[str, int]]:
        """As `chunks`, decoded: by its byte-order mark, or else by the encoding given or UTF-8."""
        decoder, encoding, lines, place = None, "", 1, 0
        for data, place in self.chunks():
            encoding = encoding or _encoding(data, self.encoding)
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            try:
                text = decoder.decode(data)
            except UnicodeError as error:
                lines += data.count(b"\n", 0, getattr(error, "start", 0))
                raise self.not_text(f"in line {lines:,}", encoding) from None
            if "\0" in text:
                raise self.not_text(f"near line {lines:,}", encoding)
            lines += text.count("\n")
            yield text, place
        if decoder and decoder.getstate()[0]:
            raise self.truncated(f"inside a character at byte {place:,}")

    def lines(self) -> Iterator[str]:
        """Lines with their endings, of any of the three kinds."""
        pending: list[str] = []
        size = 0
        for text, _ in self.text():
            pending.append(text)
            size += len(text)
            if "\n" in text or "\r" in text:
                *whole, rest = io.StringIO("".join(pending), newline="").readlines()
                yield from whole
                pending, size = [rest], len(rest)
            elif size > LONGEST_RECORD:
                raise TopicmillError(f"{self.name} has a line of over {LONGEST_RECORD >> 20} MB.")
        yield from io.StringIO("".join(pending), newline="")

    def not_text(self, place: str, encoding: str = "utf-8") -> TopicmillError:
        return TopicmillError(
            f"{self.name} is not {encoding.upper()} text {place}.\n"
            "Name its encoding: --encoding cp1252 is what Windows and Excel use in the West."
        )

    def _open(self) -> IO[bytes]:
        streaming = {"block_size": 0} if "http" in self.fs.protocol else {}
        return self.fs.open(self.path, "rb", **streaming)


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """A file system's own errors may quote the URL, credentials and all."""
    try:
        yield
    except TopicmillError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        status = f" {status}" if (status := getattr(error, "status", None)) else ""
        raise Interrupted(f"{name} cannot be read: {cause}{status}.") from None


@lru_cache(maxsize=2)  # not on the file, with which it would be sent to every worker
def _head(file: SourceFile) -> bytes:
    data = b""
    try:
        for chunk, _ in file.chunks(_HEAD_BYTES):
            data += chunk
            if len(data) >= _HEAD_BYTES:
                break
    except Truncated:
        if not data:
            raise
    return data


def _encoding(start: bytes, given: str | None) -> str:
    return next((name for bom, name in _BOMS.items() if start.startswith(bom)), given or "utf-8")
