"""Read a source into unpruned counts, or take them from a corpus that already has them."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicmill.corpus.counting import Counting, count_part
from topicmill.corpus.metadata import kind_of, merge_sorts
from topicmill.corpus.source import Source
from topicmill.corpus.summaries import ShardSummary, as_entry, from_entry
from topicmill.errors import TopicmillError
from topicmill.runtime.tasks import Resumption, run_tasks
from topicmill.runtime.workers import Workers
from topicmill.sources.dates import parse_times, parse_timestamps
from topicmill.sources.dump import DumpPart
from topicmill.sources.formats import Plan, plan_dumps
from topicmill.sources.parts import Notes
from topicmill.store.arrays import open_group
from topicmill.store.corpus import Corpus
from topicmill.store.corpus_unpruned import UNPRUNED, Census, UnprunedShard
from topicmill.store.journal import Journal
from topicmill.store.location import Location
from topicmill_kernels.text.spans import Positions, offsets_of


@dataclass(frozen=True)
class Reading:
    """What reading found. It is the manifest's "source", so fields are only ever added."""

    names: list[str]
    format: str
    language: str
    base: str | None
    skipped: dict[str, int]
    truncated: list[str]
    time_kind: str | None
    time_column: str | None
    kinds: list[tuple[str, str]]  # of the metadata's columns
    shards: list[tuple[str, int, int]]  # each one's name, rows and words


@dataclass(frozen=True)
class Unpruned:
    corpus: str
    reading: Reading
    census: Census
    phrases: tuple[str, ...] = ()

    @classmethod
    def copied(cls, donor: Corpus, corpus: str, workers: Workers) -> Self:
        reading = Reading(**donor.manifest["source"])
        names = [name for name, _, _ in reading.shards]
        _create_groups(corpus)
        run_tasks(workers, "copying counts", partial(_copy_shard, donor.path, corpus), names)
        return cls(corpus, reading, Census.read(donor.path, "census"), donor.lexicon.phrases)

    def shard_slices(self) -> list[tuple[str, slice]]:
        """Where each shard's rows are in the census."""
        ends = offsets_of(np.array([rows for _, rows, _ in self.reading.shards])).tolist()
        return [
            (name, slice(*ends[i : i + 2])) for i, (name, _, _) in enumerate(self.reading.shards)
        ]


def read_source(
    source: Source, plan: Plan, counting: Counting, workers: Workers, journal: Journal | None = None
) -> Unpruned:
    _create_groups(counting.corpus)
    results = run_tasks(
        workers,
        "reading",
        partial(count_part, counting),
        list(enumerate(plan.parts)),
        [part.size / 1e6 for part in plan.parts],
        Resumption(journal, as_entry, from_entry) if journal else None,
    )
    shards = [shard for summaries, _ in results for shard in summaries]
    notes = Notes()
    for _, part_notes in results:
        notes.add(part_notes)
    if not any(shard.tokens.any() for shard in shards):
        notes.skipped["without a word"] = sum(len(shard.rows_per_document) for shard in shards)
        what = "article text" if plan.site else "text"
        skipped = ", ".join(f"{count:,} {why}" for why, count in sorted((+notes.skipped).items()))
        raise TopicmillError(f"{source.label} has no {what}.{skipped and f' Skipped: {skipped}.'}")
    rows_per_document = np.concatenate([shard.rows_per_document for shard in shards])
    document = np.repeat(np.arange(len(rows_per_document)), rows_per_document)
    is_repeat = np.zeros(len(rows_per_document), bool)
    times: NDArray[Any] = np.concatenate([shard.times for shard in shards])
    if plan.site:
        ids, revisions = np.concatenate([shard.versions for shard in shards]).T
        is_repeat = _superseded(ids, revisions)
        notes.skipped["repeated pages"] += int(is_repeat.sum())
        if source.history:
            times = _earliest(ids, *_creation_times(source, counting, workers))
        else:  # without a history, these are last edits
            times = _earliest(ids, ids, times) if notes.has_history else times[:0]
    elif plan.time_column:
        times = parse_times(times.tolist(), plan.time_column, counting.counter.settings.date_order)
    time_kind, kinds = "order" if plan.site else None, _kinds(shards, plan, counting)
    if len(times) and not np.isnan(times).all():
        time_kind = "date" if times.dtype.kind == "M" else "number"
        if plan.time_column and time_kind == "date":
            are_years = np.array_equal(times, times.astype("datetime64[Y]"), equal_nan=True)
            if kinds[plan.time_column] == "text" or not are_years:
                kinds[plan.time_column] = "date"  # its spelling is of no more use
        times = (times.view(np.int64) if time_kind == "date" else times)[document]
    else:
        times = np.empty(0)
    reading = Reading(
        source.names,
        plan.format.name,
        counting.language,
        plan.site.base if plan.site else None,
        {why: count for why, count in sorted(notes.skipped.items()) if count},
        sorted(notes.truncated),
        time_kind,
        plan.time_column,
        list(kinds.items()),
        [(shard.name, len(shard.tokens), shard.n_words) for shard in shards],
    )
    tokens = np.concatenate([shard.tokens for shard in shards])
    census = Census(document, tokens, is_repeat[document], times)
    return Unpruned(counting.corpus, reading, census, counting.phrases)


def _create_groups(corpus: str) -> None:
    """Workers write below these, and would race to create them."""
    (Location(corpus) / UNPRUNED / "terms").remove()  # an interrupted run's may be other partitions
    for name in (UNPRUNED, f"{UNPRUNED}/shards", f"{UNPRUNED}/terms"):
        open_group(f"{corpus}/{name}", writable=True)


def _copy_shard(donor: str, corpus: str, name: str) -> None:
    UnprunedShard.read(donor, name).write(corpus, name)


def _kinds(shards: list[ShardSummary], plan: Plan, counting: Counting) -> dict[str, str]:
    sorts = merge_sorts([shard.sorts for shard in shards])
    kinds = {name: kind_of(name, found) for name, found in sorts.items()}
    if plan.site:
        kinds["timestamp"] = "date"
    if counting.counter.settings.split == "sections":
        kinds["title"] = "text"
    if not plan.format.is_counts:
        kinds["excerpt"] = "text"
    return kinds


def _superseded(ids: Positions, revisions: Positions) -> NDArray[np.bool_]:
    """Of the copies of a page, all but the first with the newest revision."""
    order = np.lexsort((-revisions, ids))
    is_repeat = np.zeros(len(ids), bool)
    is_repeat[order[1:]] = np.diff(ids[order]) == 0
    return is_repeat


def _earliest(ids: Positions, known: Positions, times: NDArray[Any]) -> NDArray[Any]:
    """For each of `ids`, the earliest of the `times` that it has among `known`, or NaT."""
    order = np.lexsort((times, known))
    known, times = np.append(known[order], -1), np.append(times[order], np.datetime64("NaT"))
    places = np.searchsorted(known[:-1], ids)
    return np.where(known[places] == ids, times[places], np.datetime64("NaT"))


def _creation_times(
    source: Source, counting: Counting, workers: Workers
) -> tuple[Positions, NDArray[Any]]:
    plan = plan_dumps(source.history, workers.count, counting.counter.settings.allow_truncated)
    sizes = [part.size / 1e6 for part in plan.parts]
    found = run_tasks(workers, "reading the history", _part_creation_times, plan.parts, sizes)
    return np.concatenate([ids for ids, _ in found]), np.concatenate([times for _, times in found])


def _part_creation_times(part: Any) -> tuple[Positions, NDArray[Any]]:
    ids, stamps = DumpPart.creation_times(part)
    return ids, parse_timestamps(stamps)
