"""Read new documents with ingest's readers, and count them against a finished vocabulary."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.corpus.origin import Origin, Paths, locate
from topicmill.errors import TopicmillError
from topicmill.models.timeline import Times
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.dates import parse_times
from topicmill.sources.formats import Plan
from topicmill.sources.parts import WHEN, Counts, Documents, Fields, Notes, Part, batched
from topicmill.text import pieces
from topicmill.text.markup import plain_text
from topicmill.text.vectorizer import Vectorizer, count_columns
from topicmill.text.word_table import from_lines
from topicmill_kernels.lanes import Offsets
from topicmill_kernels.spans import offsets_of

_BLOCK_ENTRIES, _BLOCK_ROWS = 2_000_000, 50_000
_LEAST_STOP_SHARE, _FEWEST_TO_JUDGE = 0.15, 20  # of prose in the model's own language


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

    def read(self, notes: Notes) -> Iterator[Documents]:
        return batched((text, {}) for text in self.texts)


def plan_for(source: Any, settings: IngestSettings, workers: int) -> Plan:
    """Strings are always texts here. Files are `Path`s or `Paths`."""
    source = [source] if isinstance(source, str) else source
    is_small = isinstance(source, list | tuple) and 0 < len(source) <= 100
    if is_small and not isinstance(source, Paths) and all(type(text) is str for text in source):
        return Plan("table", [_Texts(source)])
    if not isinstance(source, os.PathLike | Paths | dict | bytes) and _is_list(source):
        # No path has a newline, so ingest's rule takes each of these for a text.
        source = [f"{item}\n" if isinstance(item, str) else item for item in source]
    origin = locate(source, settings)
    if not isinstance(origin, Origin):
        raise TopicmillError(
            f"{origin} is already counted. `topicmill export MODEL shares --corpus CORPUS` "
            "gives its documents' shares."
        )
    return origin.plan(settings, workers)


def _is_list(source: Any) -> bool:
    return hasattr(source, "__iter__") and not hasattr(source, "columns")


@dataclass(frozen=True)
class Reader:
    """How to count a plan's parts. If `unknown` is a dict, it numbers the unknown words."""

    settings: IngestSettings
    format: str
    namespaces: tuple[tuple[int, str], ...]
    time_column: str | None
    unknown: dict[str, int] | None = None

    @classmethod
    def of(
        cls, plan: Plan, settings: IngestSettings, unknown: dict[str, int] | None = None
    ) -> Reader:
        namespaces = plan.site.namespaces if plan.site else ()
        return cls(settings, plan.format, namespaces, plan.time_column, unknown)

    def blocks(self, part: Part, vectorizer: Vectorizer) -> Iterator[Counted]:
        """The part's documents, in blocks of bounded size."""
        pending: list[Counted] = []
        for batch in part.read(Notes()):
            pending.append(self._count(batch, vectorizer))
            entries = sum(counted.counts.nnz for counted in pending)
            if entries >= _BLOCK_ENTRIES or sum(len(c.words) for c in pending) >= _BLOCK_ROWS:
                yield Counted.joined(pending)
                pending = []
        if pending:
            yield Counted.joined(pending)

    def times(self, counted: Counted, kind: str) -> Times | None:
        """The documents' own times, for a model whose times are of that `kind`."""
        if kind == "order" and self.format == "dump":
            return Times.of([fields["page"] for fields in counted.fields], kind)
        if self.time_column is None or kind == "order":
            return None
        values = [fields.get(WHEN) for fields in counted.fields]
        return Times.of(parse_times(values, self.time_column, self.settings.date_order))

    def _count(self, batch: Documents | Counts, vectorizer: Vectorizer) -> Counted:
        if isinstance(batch, Counts):
            keys = vectorizer.keys(from_lines(batch.words))
            fields: list[Fields] = [{} for _ in batch.indptr[1:]]
            shape = len(fields), len(keys)
            by_word = sparse.csr_matrix((batch.counts, batch.terms, batch.indptr), shape)
        else:
            is_wiki, settings = self.format == "dump", self.settings
            texts = plain_text(batch.texts, self.namespaces) if is_wiki else batch.texts
            tokens, keys = vectorizer.words(texts)
            cut = pieces.cut(tokens, settings.split, settings.passage_words, is_wiki=is_wiki)
            own = np.arange(len(keys), dtype=np.int32)
            by_word = count_columns(tokens.ids, cut.bounds, own, len(keys))
            fields = self._of_pieces(batch.fields, cut.owners)
        terms = vectorizer.terms(keys)
        is_word = (terms >= 0) | np.array([key not in vectorizer.stop_keys for key in keys], bool)
        unknown = None
        if self.unknown is not None:
            columns = np.full(len(keys), -1, np.int32)
            for word in np.flatnonzero(is_word & (terms < 0)).tolist():
                columns[word] = self.unknown.setdefault(keys[word], len(self.unknown))
            unknown = _regrouped(by_word, columns, len(self.unknown))
        words = by_word @ is_word.astype(np.int64)
        lacks_stop_words = words > (1 - _LEAST_STOP_SHARE) * (by_word @ np.ones(len(keys)))
        foreign = lacks_stop_words & (words >= _FEWEST_TO_JUDGE) & bool(vectorizer.stop_keys)
        return Counted(fields, _regrouped(by_word, terms, len(vectorizer)), words, foreign, unknown)

    def _of_pieces(self, fields: list[Fields], owners: Offsets) -> list[Fields]:
        """Only what results show, and the times."""
        is_split = self.settings.split != "none"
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


def _regrouped(matrix: sparse.csr_matrix, columns: Any, n_columns: int) -> sparse.csr_matrix:
    """Add each column to the one that `columns` names for it; -1 drops it."""
    terms = columns.take(matrix.indices)
    kept = np.flatnonzero((terms >= 0) & (matrix.data > 0))
    entries = matrix.data.take(kept), terms.take(kept), kept.searchsorted(matrix.indptr)
    result = sparse.csr_matrix(entries, shape=(matrix.shape[0], n_columns))
    result.sum_duplicates()
    return result


def names_of(fields: Sequence[Fields], first: int = 0) -> tuple[list[str], list[str]]:
    """Each document's id, or else its place in the source from `first`; and its title."""
    ids = [str(first + i if row.get("id") is None else row["id"]) for i, row in enumerate(fields)]
    return ids, ["" if row.get("title") is None else str(row["title"]) for row in fields]
