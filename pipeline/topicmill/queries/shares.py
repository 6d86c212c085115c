"""Topic shares for all the documents of a corpus."""

import time
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.data.timeline import Times
from topicmill.models.inference.transform import stored_times, transform_counts
from topicmill.models.trained.record import Trained
from topicmill.runtime.tasks import Resumption, run_tasks
from topicmill.runtime.workers import Workers
from topicmill.store.arrays import create_array, open_array, open_group, write, write_array
from topicmill.store.corpus import Corpus
from topicmill.store.journal import Entry
from topicmill.store.output import drafting, is_finished
from topicmill.store.shares import KIND, TOP_DOCUMENTS, StoredShares
from topicmill_kernels.vector.arrays import Floats, Offsets, padded

_CHUNK_SHARES, _CHUNK_NNZ, _MIN_CHUNKS, _MIN_ROWS = 1 << 20, 2_000_000, 8, 256
_SLICED_CHUNKS = 6  # in a DTM's task, which has to build a table for each slice
_TYPICAL_TERMS = 20  # a document of so few distinct terms counts half towards being typical

_Best = tuple[Floats, Offsets, Floats]


@dataclass(frozen=True)
class Portable:
    """A model for tasks. A stored one travels as its path, and each process reads it once."""

    trained: Trained
    path: str | None

    def __reduce__(self) -> tuple[object, ...]:
        if self.path is None:
            return Portable, (self.trained, None)
        return _Remote, (self.path, self.trained.fingerprint)


@dataclass(frozen=True)
class _Remote:
    path: str
    fingerprint: str

    @property
    def trained(self) -> Trained:
        return _read(self)


@lru_cache(maxsize=1)
def _read(remote: _Remote) -> Trained:
    trained = Trained.read(remote.path)
    if trained.fingerprint != remote.fingerprint:
        raise TopicmillError("the model was replaced while it was in use. Run this again.")
    return trained


def store_shares(model: Portable, corpus: Corpus, path: str, workers: Workers) -> StoredShares:
    """The shares at `path`, which are computed unless they are this model's for this corpus."""
    trained = model.trained
    recipe = {"model": trained.fingerprint, "corpus": corpus.fingerprint}
    if is_finished(path, KIND, recipe, overwrite=True):
        return StoredShares(path)
    started, n_documents, n_topics = time.monotonic(), len(corpus), trained.model.n_topics
    by_entries = _CHUNK_NNZ * n_documents // max(1, int(corpus.stored.indptr[-1]))
    by_tasks = max(_MIN_ROWS, -(-n_documents // _MIN_CHUNKS))
    step = max(1, min(_CHUNK_SHARES // n_topics, by_entries, by_tasks, n_documents))
    times = stored_times(trained.mixture, corpus)
    span = step * min(max(1, n_documents // step // _MIN_CHUNKS), _SLICED_CHUNKS if times else 1)
    chunks = [
        (start, start + span, times and times.at(slice(start, start + span)))
        for start in range(0, n_documents, span)
    ]
    with drafting(path, KIND, recipe, keep=["shares"]) as draft:
        if not draft.journal.entries():
            shape = n_documents, n_topics
            create_array(draft.group, "shares", shape, np.float32, (step, n_topics))
        task = partial(_store_chunk, model, corpus, draft.url)
        work = int(corpus.stored.indptr[-1]) * padded(n_topics)
        found = run_tasks(
            workers.for_job(work, trained.mixture.size),
            "topic shares",
            task,
            chunks,
            None,
            Resumption(draft.journal, _as_entry, _from_entry),
        )
        scores, rows, shares = _best(*(np.concatenate(part) for part in zip(*found, strict=True)))
        write_array(draft.group, "top/rows", np.where(scores > 0, rows, -1).T)
        write_array(draft.group, "top/shares", shares.T)
        draft.details.update(
            documents=n_documents, topics=n_topics, seconds=round(time.monotonic() - started, 2)
        )
    return StoredShares(path)


def _as_entry(best: _Best) -> Entry:
    return dict(zip(("scores", "rows", "shares"), best, strict=True))


def _from_entry(entry: Entry) -> _Best:
    return entry["scores"], entry["rows"], entry["shares"]


def _store_chunk(
    model: Portable, corpus: Corpus, url: str, chunk: tuple[int, int, Times | None]
) -> _Best:
    start, stop, times = chunk
    counts = corpus.stored.rows(start, stop)
    shares = transform_counts(model.trained.mixture, counts, times).astype(np.float32)
    bits = shares.view(np.uint32)  # the last byte is far below inference's tolerance
    bits += 0x80
    bits &= 0xFFFFFF00
    write(open_array(open_group(url, writable=True), "shares"), slice(start, stop), shares)
    lengths = np.diff(counts.indptr).astype(np.float32)[:, None]
    rows = np.broadcast_to(start + np.arange(len(shares))[:, None], shares.shape)
    return _best(shares * (lengths / (lengths + _TYPICAL_TERMS)), rows, shares)


def _best(scores: Floats, rows: Offsets, shares: Floats) -> _Best:
    """The highest `scores` of each column, in order, with their `rows` and `shares`."""
    n, negated = min(TOP_DOCUMENTS, len(scores)), np.ascontiguousarray(-scores.T)
    best = np.argpartition(negated, n - 1, axis=1)[:, :n]
    order = np.lexsort((best, np.take_along_axis(negated, best, axis=1)))
    at = np.take_along_axis(best, order, axis=1).T, np.arange(scores.shape[1])
    return scores[at], rows[at], shares[at]
