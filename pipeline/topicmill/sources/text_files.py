"""Plain text, with a document in each file."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from topicmill.errors import TopicmillError
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import LONGEST_RECORD, WHEN, Fields, Notes, TextBatch, batched

_COMPRESSION = re.compile(r"\.(bz2|gz|xz|zst)$", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]{1,8}$", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)([12]\d{3})(-\d\d-\d\d)?(?!\d)")


def unpacked_name(path: str) -> str:
    return _COMPRESSION.sub("", path)


def common_folder(files: list[SourceFile]) -> str:
    """With its last slash."""
    common = os.path.commonprefix([file.name for file in files])  # noqa: RUF071 (URLs too)
    return common[: common.rfind("/") + 1]


@dataclass(frozen=True)
class TextFilesPart:
    """A file's id is its path below `root`, which ends in a slash, and its title is its name."""

    files: list[SourceFile]
    root: str
    is_dated: bool = False  # by a year or an ISO date in each name

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        return batched(map(self._document, self.files))

    def _document(self, file: SourceFile) -> tuple[str, Fields]:
        chunks, size = [], 0
        for chunk, _ in file.text():
            chunks.append(chunk)
            size += len(chunk)
            if size > LONGEST_RECORD:
                raise TopicmillError(
                    f"{file.name} has over {LONGEST_RECORD >> 20} MB of text, which is more than a "
                    "document may be. Cut it into several files, or save it as JSON Lines."
                )
        text = "".join(chunks)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        name = unpacked_name(file.name.removeprefix(self.root)).encode(errors="replace").decode()
        title = _EXTENSION.sub("", name.rpartition("/")[2])
        fields: Fields = {"id": name, "title": title}
        if self.is_dated:
            found = _DATE.search(title)
            fields[WHEN] = fields["date"] = found and found[1] + (found[2] or "-01-01")
        return text, fields
