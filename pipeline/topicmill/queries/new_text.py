"""Read new documents with ingest's readers, and count them against a finished vocabulary."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.corpus.batches import BatchCounter
from topicmill.corpus.source import Paths, Source, locate
from topicmill.errors import TopicmillError
from topicmill.models.data.timeline import Times
from topicmill.settings.formats import IN_MEMORY
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.dates import parse_times
from topicmill.sources.formats import Plan
from topicmill.sources.parts import WHEN, CountBatch, Fields, Notes, Part, TextBatch, batched
from topicmill.text.vectorizer import Vectorizer, regrouped
from topicmill_kernels.text.spans import offsets_of
from topicmill_kernels.vector.arrays import Offsets

_BLOCK_NNZ, _BLOCK_ROWS = 2_000_000, 50_000
_MIN_STOP_SHARE, _MIN_TO_JUDGE = 0.15, 20  # of prose in the model's own language


@dataclass(frozen=True)
class Counted:
    """Documents in the source's order. `words` counts all but stop words, known or not.

    `unknown` counts the words outside the vocabulary, in columns that the reader numbers.
    """

    fields: list[Fields]
    counts: sparse.csr_matrix
    words: Offsets
    seems_foreign: NDArray[np.bool_]
    unknown: sparse.csr_matrix | None = None

    @property
    def known(self) -> Offsets:
        return np.diff(offsets_of(self.counts.data)[self.counts.indptr])

    def is_covered(self, least: float) -> NDArray[np.bool_]:
        """Whether enough words are known. Another language shares many by chance, so needs more."""
        needed = np.where(self.seems_foreign, max(least, min(3 * least, 0.6)), least) * self.words
        return self.known >= np.maximum(needed, 1)

    @classmethod
    def joined(cls, parts: Sequence[Counted]) -> Counted:
        if len(parts) == 1:
            return parts[0]
        unknown = [part.unknown for part in parts if part.unknown is not None]
        for matrix in unknown:
            matrix.resize(matrix.shape[0], unknown[-1].shape[1])
        return cls(
            [fields for part in parts for fields in part.fields],
            sparse.vstack([part.counts for part in parts], format="csr"),
            np.concatenate([part.words for part in parts]),
            np.concatenate([part.seems_foreign for part in parts]),
            sparse.vstack(unknown, format="csr") if unknown else None,
        )


@dataclass(frozen=True)
class _Texts:
    """A part that is only strings, which needs none of a table's machinery."""

    texts: Sequence[str]

    @property
    def size(self) -> int:
        return sum(map(len, self.texts))

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        return batched((text, {}) for text in self.texts)


def plan_for(source: Any, settings: IngestSettings, workers: int) -> Plan:
    """Strings are always texts here. Files are `Path`s or `Paths`."""
    source = [source] if isinstance(source, str) else source
    is_small = isinstance(source, list | tuple) and 0 < len(source) <= 100
    if is_small and not isinstance(source, Paths) and all(type(text) is str for text in source):
        return Plan(IN_MEMORY, [_Texts(source)])
    if not isinstance(source, os.PathLike | Paths | dict | bytes) and _is_list(source):
        # No path has a newline, so ingest's rule takes each of these for a text.
        source = [f"{item}\n" if isinstance(item, str) else item for item in source]
    found = locate(source, settings)
    if not isinstance(found, Source):
        raise TopicmillError(
            f"{found} is already counted. `topicmill export MODEL shares --corpus CORPUS` "
            "gives its documents' shares."
        )
    return found.plan(settings, workers)


def _is_list(source: Any) -> bool:
    return hasattr(source, "__iter__") and not hasattr(source, "columns")


@dataclass(frozen=True)
class Reader:
    """How to count a plan's parts. If `unknown` is a dict, it numbers the unknown words."""

    counter: BatchCounter
    time_column: str | None
    unknown: dict[str, int] | None = None

    @classmethod
    def of(
        cls, plan: Plan, settings: IngestSettings, unknown: dict[str, int] | None = None
    ) -> Reader:
        return cls(BatchCounter.of(plan, settings), plan.time_column, unknown)

    def blocks(self, part: Part, vectorizer: Vectorizer) -> Iterator[Counted]:
        """The part's documents, in blocks of bounded size."""
        pending: list[Counted] = []
        for batch in part.read(Notes()):
            pending.append(self._count(batch, vectorizer))
            entries = sum(counted.counts.nnz for counted in pending)
            if entries >= _BLOCK_NNZ or sum(len(c.words) for c in pending) >= _BLOCK_ROWS:
                yield Counted.joined(pending)
                pending = []
        if pending:
            yield Counted.joined(pending)

    def times(self, counted: Counted, kind: str) -> Times | None:
        """The documents' own times, for a model whose times are of that `kind`."""
        if kind == "order" and self.counter.format.is_wiki:
            return Times.of([fields["page"] for fields in counted.fields], kind)
        if self.time_column is None or kind == "order":
            return None
        values = [fields.get(WHEN) for fields in counted.fields]
        return Times.of(parse_times(values, self.time_column, self.counter.settings.date_order))

    def _count(self, batch: TextBatch | CountBatch, vectorizer: Vectorizer) -> Counted:
        tokenizer = vectorizer.tokenizer(
            len(batch.texts.data) if isinstance(batch, TextBatch) else 0
        )
        rows, cut, _ = self.counter.count(batch, tokenizer)
        by_word, keys = vectorizer.by_word(rows, tokenizer)
        given = batch.fields if isinstance(batch, TextBatch) else [{}] * len(cut.owners)
        fields = self._of_pieces(given, cut.owners)
        terms = vectorizer.terms(keys)
        is_word = (terms >= 0) | np.array([key not in vectorizer.stop_keys for key in keys], bool)
        unknown = None
        if self.unknown is not None:
            columns = np.full(len(keys), -1, np.int32)
            for word in np.flatnonzero(is_word & (terms < 0)).tolist():
                columns[word] = self.unknown.setdefault(keys[word], len(self.unknown))
            unknown = regrouped(by_word, columns, len(self.unknown))
        words = by_word @ is_word.astype(np.int64)
        lacks_stop_words = words > (1 - _MIN_STOP_SHARE) * (by_word @ np.ones(len(keys)))
        foreign = lacks_stop_words & (words >= _MIN_TO_JUDGE) & bool(vectorizer.stop_keys)
        return Counted(fields, regrouped(by_word, terms, len(vectorizer)), words, foreign, unknown)

    def _of_pieces(self, fields: list[Fields], owners: Offsets) -> list[Fields]:
        """Only what results show, and the times."""
        is_split = self.counter.settings.split != "none"
        places = (np.arange(len(owners)) - owners.searchsorted(owners)).tolist()
        kept = []
        for owner, place in zip(owners.tolist(), places, strict=True):
            row = fields[owner]
            kept.append({name: row[name] for name in ("id", "title", WHEN) if name in row})
            if "id" in row:
                kept[-1] |= {"id": f"{row['id']}#{place}" if is_split else row["id"]}
                kept[-1]["page"] = row["id"]
        return kept


def read_all(
    source: Any,
    vectorizer: Vectorizer,
    settings: IngestSettings,
    limit: tuple[int, str],
    unknown: dict[str, int] | None = None,
) -> Counted:
    """All of a source's documents. `limit` is how many it may have, and what to say otherwise."""
    plan, blocks = plan_for(source, settings, 1), list[Counted]()
    reader = Reader.of(plan, settings, unknown)
    for block in (block for part in plan.parts for block in reader.blocks(part, vectorizer)):
        blocks.append(block)
        if sum(len(counted.words) for counted in blocks) > limit[0]:
            raise TopicmillError(limit[1])
    if not blocks:
        raise TopicmillError("the source has no documents.")
    return Counted.joined(blocks)


def names_of(fields: Sequence[Fields], first: int = 0) -> tuple[list[str], list[str]]:
    """Each document's id, or else its place in the source from `first`; and its title."""
    ids = [str(first + i if row.get("id") is None else row["id"]) for i, row in enumerate(fields)]
    return ids, ["" if row.get("title") is None else str(row["title"]) for row in fields]
