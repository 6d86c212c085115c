"""The first step, on the workers: read a part, and store its counts as shards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from topicmill.corpus.batches import BatchCounter
from topicmill.corpus.metadata import Sorts, merge_sorts, sorts_of, to_records
from topicmill.corpus.summaries import CountedPart, ShardSummary
from topicmill.runtime.workers import is_abandoned
from topicmill.sources.dates import parse_timestamps, spelt
from topicmill.sources.parts import WHEN, CountBatch, Fields, Notes, Part, TextBatch
from topicmill.store.corpus_unpruned import UnprunedShard
from topicmill.text import pieces
from topicmill.text.tokenizer import Rows, Tokenizer, phrase_table
from topicmill.text.word_table import as_lines
from topicmill_kernels.text.spans import Positions, offsets_of

# A part that cannot be cut, such as a gzip file, ends a shard whenever one of these is reached.
MAX_ENTRIES, MAX_WORDS, MAX_ROWS = 12_000_000, 3_000_000, 200_000
_EXPECTED_WORDS = 100_000


@dataclass(frozen=True)
class Counting:
    """What is the same for every part. With `pairs_without`, pairs of words count as words too."""

    corpus: str
    counter: BatchCounter
    language: str
    phrases: tuple[str, ...] = ()
    pairs_without: frozenset[str] | None = None


def count_part(counting: Counting, numbered: tuple[int, Part]) -> CountedPart:
    number, part = numbered
    notes = Notes()
    shards = _fill_shards(counting, part.read(notes), part.size)
    return [shard.write(f"shards/{number}-{i}") for i, shard in enumerate(shards)], notes


def _fill_shards(
    counting: Counting, batches: Iterator[TextBatch | CountBatch], size: int
) -> Iterator["_OpenShard"]:
    phrases, shard = phrase_table(counting.phrases), None
    for batch in batches:
        if is_abandoned():  # one part can take an hour, if it cannot be cut
            return
        if shard is None:
            tokenizer = Tokenizer(counting.language, phrases, min(size // 64, _EXPECTED_WORDS))
            shard = _OpenShard(counting, tokenizer)
        shard.add(batch)
        if shard.is_full():
            yield shard
            shard = None
    if shard is not None:
        yield shard


@dataclass
class _OpenShard:
    counting: Counting
    tokenizer: Tokenizer
    rows: list[Rows] = field(default_factory=list)
    records: list[bytes] = field(default_factory=list)
    tokens: list[Positions] = field(default_factory=list)
    rows_per_document: list[Positions] = field(default_factory=list)
    sorts: list[Sorts] = field(default_factory=list)
    times: list[Any] = field(default_factory=list)
    versions: list[tuple[int, int]] = field(default_factory=list)

    def add(self, batch: TextBatch | CountBatch) -> None:
        counter, without = self.counting.counter, self.counting.pairs_without
        rows, cut, text = counter.count(
            batch, self.tokenizer, None if without is None else as_lines(without)
        )
        self.rows.append(rows)
        self.tokens.append(np.diff(cut.bounds))
        self.rows_per_document.append(np.bincount(cut.owners))
        if isinstance(batch, CountBatch):
            self.records.append(b"{}\n" * len(cut.owners))
            return
        self.times += [fields.pop(WHEN) for fields in batch.fields if WHEN in fields]
        if counter.format.is_wiki:
            self.versions += [(fields["id"], fields["revision"]) for fields in batch.fields]
        self.sorts.append(sorts_of(batch.fields, is_untyped=counter.format.is_untyped))
        self.records.append(to_records(self._describe(batch.fields, text.data.tobytes(), cut)))

    def is_full(self) -> bool:
        return (
            sum(len(rows.terms) for rows in self.rows) >= MAX_ENTRIES
            or sum(map(len, self.tokens)) >= MAX_ROWS
            or len(self.tokenizer.words) >= MAX_WORDS
        )

    def write(self, name: str) -> ShardSummary:
        UnprunedShard(
            self.tokenizer.words.lines().data,
            offsets_of(np.concatenate([np.diff(rows.indptr) for rows in self.rows])),
            np.concatenate([rows.terms for rows in self.rows]),
            np.concatenate([rows.counts for rows in self.rows]),
            np.frombuffer(b"".join(self.records), np.uint8),
        ).write(self.counting.corpus, name)
        is_wiki = self.counting.counter.format.is_wiki
        return ShardSummary(
            name,
            len(self.tokenizer.words),
            merge_sorts(self.sorts),
            np.concatenate(self.tokens),
            np.concatenate(self.rows_per_document),
            parse_timestamps(self.times)
            if is_wiki
            else np.fromiter(map(spelt, self.times), object),
            np.array(self.versions, np.int64).reshape(-1, 2),
        )

    def _describe(self, fields: list[Fields], text: bytes, cut: pieces.Pieces) -> Iterator[Fields]:
        has_headings = self.counting.counter.settings.split == "sections"
        edges = cut.edges.tolist()
        for owner, start, stop in zip(cut.owners.tolist(), edges[:-1], edges[1:], strict=True):
            heading, start = pieces.heading(text, start, stop) if has_headings else ("", start)
            row = fields[owner] | {"excerpt": pieces.excerpt(text, start, stop)}
            if heading:
                row["title"] = f"{row['title']} § {heading}" if row.get("title") else heading
            yield row
