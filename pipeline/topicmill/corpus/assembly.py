"""The last steps: put rows under the final terms, and shuffle them into hash order.

Each shard spills its rows in that order. A range of the output then needs one range of each spill,
and starts on a chunk's edge, so no two tasks write the same chunk.
"""

import hashlib
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from topicmill.corpus.metadata import DTYPES, as_column, from_records, to_records
from topicmill.corpus.ordering import Naming, Ordering
from topicmill.corpus.reading import Reading, Unpruned
from topicmill.corpus.spill import read_spills, write_spill
from topicmill.corpus.totals import keys_of
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Workers
from topicmill.store.arrays import create_array, open_array, open_group, write, write_array
from topicmill.store.corpus_unpruned import UnprunedShard
from topicmill.store.manifests import digest
from topicmill.store.split import TEST_KEYS, inverse
from topicmill.text.terms import TermRule
from topicmill.text.word_table import WordTable, as_lines
from topicmill_kernels.text.spans import Positions, Strings, offsets_of
from topicmill_kernels.text.term_rows import rename_terms
from topicmill_kernels.vector.arrays import Bytes

# The fingerprint hashes chunk by chunk, so these two must never change.
CHUNK_ENTRIES, CHUNK_ROWS = 1 << 18, 1 << 15
_MAX_CHUNKS_OF_ENTRIES, _MAX_CHUNKS_OF_ROWS = 24, 2  # in one task
_OWN_ARRAYS = ("id", "title", "parent", "revision", "timestamp", "excerpt")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    array: str


@dataclass(frozen=True)
class _Renaming:
    corpus: str
    rule: TermRule
    keys: Strings
    naming: Naming


@dataclass(frozen=True)
class _Spilled:
    """Row i of all spills in turn is in spill s if ends[s] <= i < ends[s + 1]."""

    corpus: str
    names: list[str]
    ends: Positions

    def fetch(self, prefix: str, rows: Positions) -> Strings:
        ascending = np.sort(rows)
        bounds = np.searchsorted(ascending, self.ends)
        wanted = [
            (prefix + name, int(ascending[low] - first), int(ascending[high - 1] - first) + 1)
            for name, first, low, high in zip(
                self.names, self.ends, bounds, bounds[1:], strict=False
            )
            if low < high
        ]
        return Strings.joined(read_spills(self.corpus, wanted)).take(
            np.searchsorted(ascending, rows)
        )


def assemble(
    unpruned: Unpruned,
    is_kept: NDArray[np.bool_],
    keys: list[str],
    rule: TermRule,
    is_split: bool,
    workers: Workers,
) -> dict[str, Any]:
    """Write "X" and "documents", and return their part of the manifest."""
    corpus, census, reading = unpruned.corpus, unpruned.census, unpruned.reading
    naming, slices = Naming(dict(reading.kinds).get("id"), is_split), unpruned.shard_slices()
    ordering = Ordering.of(unpruned, is_kept, naming, workers)
    places = np.flatnonzero(is_kept)[ordering.order]  # in the census, of each row as it is stored
    shard_of = np.searchsorted([rows.stop for _, rows in slices], places, "right")
    by_shard = np.argsort(shard_of, kind="stable")
    ends = offsets_of(np.bincount(shard_of, minlength=len(slices)))
    shards = [
        (name, places[by_shard[ends[i] : ends[i + 1]]] - rows.start, census.document[rows])
        for i, (name, rows) in enumerate(slices)
    ]
    renaming = _Renaming(corpus, rule, as_lines(keys), naming)
    lengths = np.concatenate(run_tasks(workers, "pruning", partial(rename_shard, renaming), shards))
    spilled = _Spilled(corpus, [_spill_name(name) for name, _ in slices], ends)
    order = inverse(by_shard)
    indptr = offsets_of(lengths[order])

    root = open_group(corpus, writable=True)
    digests = _write_matrix(root, spilled, order, indptr, len(keys), workers)
    columns = _columns(reading, is_split)
    digests += _write_records(root, spilled, order, columns, workers)
    from_census = {
        "position": (np.cumsum(~census.is_repeat) - 1)[places],
        "tokens": census.tokens[places],
    }
    if len(census.time):
        from_census["time"] = census.time[places]
    for name, values in from_census.items():
        write_array(root, f"documents/{name}", values)
        kind = str(reading.time_kind) if name == "time" else "integer"
        columns.append(Column(name, kind, name))
    if _repeats_time(reading) and reading.time_column != "source_time":
        columns.append(Column(str(reading.time_column), "date", "time"))
    digests += [_hash(values) for values in (indptr, *from_census.values())]
    split, held_out = ordering.split, ordering.held_out
    write_array(root, TEST_KEYS, held_out.test_keys)
    if not naming.keeps_ids:  # or else the sides follow from the ids, which are hashed above
        digests.append(digest([split.n_test, split.n_validation]))
    return {
        "documents": len(order),
        "entries": int(indptr[-1]),
        "empty_documents": int((lengths == 0).sum()),
        "undated_documents": _undated(from_census.get("time")),
        "test": split.n_test,
        "validation": split.n_validation,
        "held_out": {"by": held_out.by, "least_other_key": held_out.least_other_key},
        "columns": [asdict(column) for column in columns],
        "fingerprint": digest(digests),
    }


def rename_shard(renaming: _Renaming, task: tuple[str, Positions, Positions]) -> Positions:
    """Spill these rows of a shard, in this order. Returns their lengths."""
    name, rows, document = task
    shard = UnprunedShard.read(renaming.corpus, name)
    records = Strings.lines(_with_ids(renaming.naming, shard.records, document))
    table = WordTable(renaming.keys.size)
    table.number_lines(renaming.keys)
    renamed = table.number_lines(keys_of(Strings.lines(shard.words), renaming.rule), add=False)
    present, occupied = (np.zeros((len(table) >> shift) + 1, np.int64) for shift in (6, 12))
    pairs, indptr = np.empty((len(shard.terms), 2), np.int32), np.zeros(len(rows) + 1, np.int64)
    source = shard.indptr, shard.terms, shard.counts, rows, renamed
    rename_terms(*source, np.zeros(len(table), np.int32), present, occupied, pairs, indptr[1:])
    entries = Strings(pairs[: indptr[-1]].reshape(-1).view(np.uint8), 8 * indptr)
    write_spill(renaming.corpus, f"rows-{_spill_name(name)}", entries)
    write_spill(renaming.corpus, f"records-{_spill_name(name)}", records.take(rows))
    return np.diff(indptr)


def write_entries(spilled: _Spilled, task: tuple[int, int, int, Positions]) -> list[str]:
    """Write entries start to stop - 1, which follow `skip` others in `rows`."""
    start, stop, skip, rows = task
    pairs = spilled.fetch("rows-", rows).data.view(np.int32).reshape(-1, 2)[skip:][: stop - start]
    group = open_group(f"{spilled.corpus}/X", writable=True)
    for place, name in enumerate(("indices", "data")):
        write(open_array(group, name), slice(start, stop), np.ascontiguousarray(pairs[:, place]))
    return [_hash(pairs[i : i + CHUNK_ENTRIES]) for i in range(0, len(pairs), CHUNK_ENTRIES)]


def write_columns(
    spilled: _Spilled, columns: list[Column], task: tuple[int, Positions]
) -> list[str]:
    start, rows = task
    records = from_records(spilled.fetch("records-", rows).data)
    group = open_group(f"{spilled.corpus}/documents", writable=True)
    hashes: list[list[str]] = [[] for _ in range(0, len(rows), CHUNK_ROWS)]
    for column in columns:
        values = as_column([record.get(column.name) for record in records], column.kind)
        write(open_array(group, column.array), slice(start, start + len(rows)), values)
        for i, chunk in enumerate(hashes):
            chunk += [column.name, _hash(values[i * CHUNK_ROWS :][:CHUNK_ROWS])]
    return [digest(chunk) for chunk in hashes]


def _write_matrix(
    root: zarr.Group,
    spilled: _Spilled,
    order: Positions,
    indptr: Positions,
    terms: int,
    workers: Workers,
) -> list[str]:
    layout = {
        "encoding-type": "csr_matrix",
        "encoding-version": "0.1.0",
        "shape": [len(order), terms],
    }
    group, total = root.create_group("X", attributes=layout), int(indptr[-1])
    write_array(group, "indptr", indptr)
    for name, shuffle in ("indices", "bitshuffle"), ("data", "shuffle"):
        chunks = (min(total, CHUNK_ENTRIES),)
        create_array(group, name, (total,), np.int32, chunks, ("zstd", 2), shuffle)
    tasks = []
    for start, stop in _ranges(total, CHUNK_ENTRIES, _MAX_CHUNKS_OF_ENTRIES, workers):
        first, end = np.searchsorted(indptr, start, "right") - 1, np.searchsorted(indptr, stop)
        tasks.append((start, stop, start - int(indptr[first]), order[first:end]))
    parts = run_tasks(workers, "writing counts", partial(write_entries, spilled), tasks)
    return [chunk for part in parts for chunk in part]


def _write_records(
    root: zarr.Group, spilled: _Spilled, order: Positions, columns: list[Column], workers: Workers
) -> list[str]:
    group, total = root.create_group("documents"), len(order)
    for column in columns:
        create_array(group, column.array, (total,), DTYPES[column.kind], (min(total, CHUNK_ROWS),))
    ranges = _ranges(total, CHUNK_ROWS, _MAX_CHUNKS_OF_ROWS, workers)
    tasks = [(start, order[start:stop]) for start, stop in ranges]
    parts = run_tasks(workers, "writing documents", partial(write_columns, spilled, columns), tasks)
    return [chunk for part in parts for chunk in part]


def _ranges(total: int, chunk: int, most_chunks: int, workers: Workers) -> list[tuple[int, int]]:
    rounds = -(-total // (chunk * most_chunks * workers.count))
    step = chunk * -(-total // (chunk * rounds * workers.count))
    return [(start, min(start + step, total)) for start in range(0, total, step)]


def _with_ids(naming: Naming, records: Bytes, document: Positions) -> Bytes | bytes:
    if naming.keeps_ids:
        return records
    rows, (parents, ids) = from_records(records), naming.ids(records, document)
    for row, parent, own in zip(rows, parents.tolist(), ids, strict=True):
        row |= {"id": own, "parent": parent} if naming.is_split else {"id": parent}
    return to_records(rows)


def _columns(reading: Reading, is_split: bool) -> list[Column]:
    """Those that come from the records. A user's name for one may be no name for a folder."""
    kinds = {"id": "integer"} | dict(reading.kinds)
    if is_split:
        kinds |= {"id": "text", "parent": kinds["id"]}
    if _repeats_time(reading) or reading.time_column == "source_time":
        del kinds[str(reading.time_column)]
    return [
        Column(name, kind, name if name in _OWN_ARRAYS else f"column-{place}")
        for place, (name, kind) in enumerate(kinds.items())
    ]


def _repeats_time(reading: Reading) -> bool:
    """Whether the table's own column of times holds just what "time" does."""
    return dict(reading.kinds).get(str(reading.time_column)) == "date"


def _undated(times: NDArray[Any] | None) -> int:
    if times is None:
        return 0
    return int(np.isnan(times.view("datetime64[s]") if times.dtype.kind == "i" else times).sum())


def _spill_name(shard: str) -> str:
    return shard.rpartition("/")[2]


def _hash(values: NDArray[Any]) -> str:
    is_text = values.dtype.kind == "T"
    return hashlib.sha256(
        "\0".join(values.tolist()).encode() if is_text else values.data
    ).hexdigest()
