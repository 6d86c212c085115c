"""What every reader offers: parts of a source, which give batches of documents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.text.spans import Strings

BATCH_BYTES = 1 << 20
LONGEST_RECORD = 256 << 20

# A document's metadata. "id" and "title" are standard, and WHEN holds what dates it.
Fields = dict[str, Any]
WHEN = "\0time"


@dataclass(frozen=True)
class TextBatch:
    """Wikitext, or plain text in which each document ends with a newline."""

    texts: Strings
    fields: list[Fields]


@dataclass(frozen=True)
class CountBatch:
    """Documents that come already counted, as rows over `words`, each of which ends a line."""

    words: Strings
    indptr: NDArray[np.int64]
    terms: NDArray[np.int32]
    counts: NDArray[np.int32]


@dataclass
class Notes:
    """What a reader saw besides its documents."""

    skipped: Counter[str] = field(default_factory=Counter)
    truncated: set[str] = field(default_factory=set)
    has_history: bool = False

    def add(self, other: "Notes") -> None:
        self.skipped += other.skipped
        self.truncated |= other.truncated
        self.has_history |= other.has_history


class Part(Protocol):
    """A task's worth of a source. It is small to pickle, unless the source is in memory."""

    @property
    def size(self) -> int:
        """Its bytes, as stored."""

    def read(self, notes: Notes) -> Iterator[TextBatch | CountBatch]:
        """Its documents, in the source's order."""


def batched(documents: Iterable[tuple[str, Fields]]) -> Iterator[TextBatch]:
    """Group plain texts into batches."""
    texts: list[bytes] = []
    fields: list[Fields] = []
    size = 0
    for text, metadata in documents:
        texts.append(text.encode(errors="replace"))
        fields.append(metadata)
        size += len(texts[-1]) + 100
        if size >= BATCH_BYTES:
            yield TextBatch(Strings.of(texts, b"\n"), fields)
            texts, fields, size = [], [], 0
    if texts:
        yield TextBatch(Strings.of(texts, b"\n"), fields)
