"""Merge the shards' words exactly. Terms are partitioned by hash, so no process holds them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.corpus.reading import Unpruned
from topicmill.corpus.spill import read_spills, write_spill
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Result, Workers
from topicmill.store.corpus_unpruned import Lines, TermTotals, UnprunedShard
from topicmill.text.terms import TermRule
from topicmill.text.word_table import WordTable, as_lines, from_lines, hash_lines
from topicmill_kernels.text.spans import Positions, Strings, offsets_of
from topicmill_kernels.text.term_rows import add_term_totals

# How many of the shards' words one partition takes.
MAX_IN_PARTITION, _MIN_IN_PARTITION = 3_000_000, 100_000
_RECORDS = 3  # for each partition in a spill: keys, their totals, and the words behind stems


@dataclass(frozen=True)
class TermList:
    """Some terms with their totals. `keys` and `forms` are arrays of str."""

    keys: NDArray[np.object_]
    forms: NDArray[np.object_]
    documents: Positions
    tokens: Positions

    @classmethod
    def at(cls, totals: TermTotals, places: Positions) -> "TermList":
        def strings(lines: Lines) -> NDArray[np.object_]:
            return np.array(from_lines(Strings.lines(lines).take(places)), object)

        keys = strings(totals.keys)
        forms = strings(totals.forms) if len(totals.forms) else keys
        return cls(keys, forms, totals.documents[places], totals.tokens[places])

    @classmethod
    def merged(cls, parts: list["TermList"]) -> "TermList":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns)).ranked()

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: Any) -> "TermList":
        return TermList(*(column[which] for column in vars(self).values()))

    def ranked(self) -> "TermList":
        """Those in most documents first; of equals, the first by spelling."""
        order = _by_spelling(self.forms.tolist())
        return self[order[np.argsort(-self.documents[order], kind="stable")]]


@dataclass(frozen=True)
class _Merging:
    corpus: str
    rule: TermRule
    partitions: int


def merge_terms(
    unpruned: Unpruned,
    is_kept: NDArray[np.bool_],
    rule: TermRule,
    workers: Workers,
    survey: Callable[[TermTotals], Result],
) -> list[Result]:
    """Store each partition's totals over the kept rows, and return `survey` of each."""
    words = sum(n_words for _, _, n_words in unpruned.reading.shards)
    busy = min(workers.count, words // _MIN_IN_PARTITION)
    merging = _Merging(unpruned.corpus, rule, max(1, busy, -(-words // MAX_IN_PARTITION)))
    shards = [(name, np.flatnonzero(is_kept[rows])) for name, rows in unpruned.shard_slices()]
    spills = run_tasks(workers, "tallying words", partial(tally_shard, merging), shards)
    merge = partial(merge_partition, merging, spills, survey)
    return run_tasks(workers, "merging words", merge, range(merging.partitions))


def partition_of(keys: Strings, partitions: int) -> Positions:
    return (hash_lines(keys) >> np.uint64(48)).astype(np.int64) * partitions >> 16


def keys_of(words: Strings, rule: TermRule) -> Strings:
    return as_lines(rule.keys(from_lines(words))) if rule.stem else words


def tally_shard(merging: _Merging, task: tuple[str, Positions]) -> str:
    name, rows = task
    shard = UnprunedShard.read(merging.corpus, name)
    words = Strings.lines(shard.words)
    keys = keys_of(words, merging.rule)

    def tally(renamed: NDArray[np.int32]) -> Positions:
        totals = np.zeros((words.size, 3), np.int64)
        add_term_totals(shard.indptr, shard.terms, shard.counts, rows, renamed, totals)
        return totals[:, :2]

    totals = tally(np.arange(words.size, dtype=np.int32))
    seen = np.flatnonzero(totals[:, 1])
    if merging.rule.stem:  # a stem's documents are not its words' summed: put them on one word
        stems = WordTable(words.size).number_lines(keys)
        first = seen[np.unique(stems[seen], return_index=True)[1]]
        totals[:, 0] = 0
        totals[first, 0] = tally(stems)[stems[first], 0]
    partition = partition_of(keys, merging.partitions)[seen].astype(np.uint16)
    ends = offsets_of(np.bincount(partition, minlength=merging.partitions))
    records: list[Any] = []
    for members in np.split(seen[np.argsort(partition, kind="stable")], ends[1:-1]):
        forms = words.take(members).data.tobytes() if merging.rule.stem else b""
        records += [keys.take(members).data.tobytes(), totals[members].tobytes(), forms]
    spill = f"words-{name.rpartition('/')[2]}"
    write_spill(merging.corpus, spill, Strings.of(records))
    return spill


def merge_partition(
    merging: _Merging, spills: list[str], survey: Callable[[TermTotals], Result], partition: int
) -> Result:
    wanted = [(name, _RECORDS * partition, _RECORDS * (partition + 1)) for name in spills]
    records = (spill.tolist() for spill in read_spills(merging.corpus, wanted))
    keys, numbers, words = (b"".join(column) for column in zip(*records, strict=True))
    documents, tokens = np.frombuffer(numbers, np.int64).reshape(-1, 2).T
    table = WordTable(len(tokens) // 2)
    terms = table.number_lines(Strings.lines(keys))
    forms = _commonest_forms(Strings.lines(words), terms, tokens) if words else as_lines([])
    totals = TermTotals(
        table.lines().data, forms.data, _sums(terms, documents), _sums(terms, tokens)
    )
    totals.write(merging.corpus, f"terms/{partition}")
    return survey(totals)


def _by_spelling(words: list[str]) -> Positions:
    return np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)


def _sums(ids: NDArray[np.int32], values: Positions) -> Positions:
    return np.bincount(ids, values).astype(np.int64)  # exact below 2^53


def _commonest_forms(words: Strings, stems: NDArray[np.int32], tokens: Positions) -> Strings:
    """For each stem, its commonest word; of equals, the first by spelling."""
    table = WordTable(words.size // 2)
    ids = table.number_lines(words)
    stem_of = np.empty(len(table), np.int32)
    stem_of[ids] = stems
    order = _by_spelling(from_lines(table.lines()))
    order = order[np.lexsort((-_sums(ids, tokens)[order], stem_of[order]))]
    return table.lines().take(order[np.diff(stem_of[order], prepend=-1) > 0])
