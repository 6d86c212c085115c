"""Topic shares for a run of documents, and for all those of a corpus."""

import time
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import sparse

from topicmill.corpus.tasks import Resumption, run_tasks
from topicmill.errors import TopicmillError
from topicmill.models.contract import Model
from topicmill.models.documents import shard_of
from topicmill.models.dtm import Dtm, stored_times
from topicmill.models.inference import as_shares
from topicmill.models.timeline import UNDATED, Times
from topicmill.models.trained import Trained
from topicmill.runtime.workers import Workers
from topicmill.store.arrays import create_array, open_array, open_group, write, write_array
from topicmill.store.corpus import Corpus
from topicmill.store.journal import Entry
from topicmill.store.output import drafting, is_finished
from topicmill.store.shares import KIND, TOP_DOCUMENTS, StoredShares
from topicmill_kernels.lanes import Doubles, Floats, Ints, Offsets

_CHUNK_SHARES, _CHUNK_ENTRIES, _FEWEST_CHUNKS, _FEWEST_ROWS = 1 << 20, 2_000_000, 8, 256
_TYPICAL_TERMS = 20  # a document of so few distinct terms counts half towards being typical

_Best = tuple[Floats, Offsets, Floats]


def require_shares(trained: Trained) -> None:
    if trained.kind == "lsa":
        raise TopicmillError(
            "this is an lsa model, which has signed coordinates and no topic shares. "
            "Use a model of another kind, such as lda."
        )


def shares_of(trained: Trained, counts: sparse.csr_matrix, times: Times | None = None) -> Doubles:
    """Shares, in this thread; zeros for a row with no term. A DTM reads each row at its time."""
    model, slices = trained.model, np.zeros(counts.shape[0], np.int32)
    if isinstance(model, Dtm):
        slices = slices + UNDATED if times is None else slices + model.timeline.slices(times)
    shares = np.zeros((counts.shape[0], model.n_topics))
    has_terms = np.diff(counts.indptr) > 0
    if (dated := has_terms & (slices != UNDATED)).any():
        shares[dated] = _infer(model, counts, slices)[dated]
    if isinstance(model, Dtm) and (undated := has_terms & (slices == UNDATED)).any():
        shares[undated] = _infer(model.timeless, counts[undated], np.zeros(undated.sum(), np.int32))
    return shares


def _infer(model: Model, counts: sparse.csr_matrix, slices: Ints) -> Doubles:
    shard = shard_of(counts, 0, slices, counts.shape[1])
    return as_shares(model.select(shard.needs.rows, shared=True).infer(shard)[:, : model.n_topics])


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
    by_entries = _CHUNK_ENTRIES * n_documents // max(1, int(corpus.stored.indptr[-1]))
    by_tasks = max(_FEWEST_ROWS, -(-n_documents // _FEWEST_CHUNKS))
    step = max(1, min(_CHUNK_SHARES // n_topics, by_entries, by_tasks, n_documents))
    times = stored_times(trained.model, corpus)
    chunks = [
        (start, start + step, times and times.at(slice(start, start + step)))
        for start in range(0, n_documents, step)
    ]
    with drafting(path, KIND, recipe, keep=["shares"]) as draft:
        if not draft.journal.entries():
            shape = n_documents, n_topics
            create_array(draft.group, "shares", shape, np.float32, (step, n_topics))
        task = partial(_store_chunk, model, corpus, draft.url)
        found = run_tasks(
            workers,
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
    shares = shares_of(model.trained, counts, times).astype(np.float32)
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
