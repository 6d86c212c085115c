"""What differs between two releases: documents, terms, topics, and held-out perplexity."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.models.dtm import Dtm
from topicmill.models.heritage import Heritage
from topicmill.models.timeline import Times
from topicmill.models.trained import Trained
from topicmill.models.validation import Completion, deal_tokens
from topicmill.models.words import top_words
from topicmill.runtime.workers import Threads
from topicmill.store.corpus import Corpus

SAME_TOPIC = 0.9  # the cosine from which a topic has kept its identity
_EXAMPLES = 10


@dataclass(frozen=True)
class DocumentChanges:
    """Ids. Only a dump's revisions say which documents were `edited`."""

    before: int
    after: int
    added: list[Any]
    removed: list[Any]
    edited: list[Any] | None
    examples: dict[str, list[str]]

    @classmethod
    def between(cls, old: Corpus, new: Corpus) -> Self:
        before, after = old.column("id"), new.column("id")
        if "T" in (before.dtype.kind, after.dtype.kind):
            before, after = (np.array(list(map(str, ids.tolist()))) for ids in (before, after))
        added, removed = np.flatnonzero(~np.isin(after, before)), ~np.isin(before, after)
        edited = None
        if "revision" in old.columns and "revision" in new.columns:
            _, was, now = np.intersect1d(before, after, return_indices=True)
            edited = after[now[old.column("revision")[was] != new.column("revision")[now]]].tolist()
        examples = {"added": _titles(new, added), "removed": _titles(old, np.flatnonzero(removed))}
        ids = sorted(after[added].tolist()), sorted(before[removed].tolist())
        return cls(len(old), len(new), *ids, edited, examples)


def _titles(corpus: Corpus, rows: NDArray[np.int64]) -> list[str]:
    has_some = "title" in corpus.columns and len(rows)
    return corpus.column("title", rows[:_EXAMPLES]).tolist() if has_some else []


def term_changes(old: Trained, new: Trained) -> dict[str, list[str]]:
    """The commonest first."""
    heritage = Heritage.between(old, new)
    return {
        name: np.delete(np.array(trained.vocabulary, object), kept).tolist()
        for name, trained, kept in (("added", new, heritage.new), ("removed", old, heritage.old))
    }


@dataclass(frozen=True)
class TopicChange:
    """`moved` if its cosine with its former self is low, or another topic is now nearer that."""

    topic: int
    cosine: float
    moved: bool
    before: list[str]
    after: list[str]


def topic_changes(old: Trained, new: Trained) -> list[TopicChange]:
    heritage = Heritage.between(old, new)
    before, after = (
        (values := trained.model.counts.values)[kept] / (np.linalg.norm(values, axis=0) + 1e-30)
        for trained, kept in ((old, heritage.old), (new, heritage.new))
    )
    cosines = before.T @ after
    words = [[[word for word, _ in topic] for topic in top_words(t, _EXAMPLES)] for t in (old, new)]
    return [
        TopicChange(k, round(float(row[k]), 4), bool(row[k] < max(SAME_TOPIC, row.max())), *pair)
        for k, (row, *pair) in enumerate(zip(cosines, *words, strict=True))
    ]


def perplexities(old: Trained, new: Trained, corpus: Corpus, threads: Threads) -> list[float]:
    """Of both, on the same tokens of the new corpus's test documents: those that both know."""
    rows, heritage = corpus.split.test or range(len(corpus)), Heritage.between(old, new)
    counts = sparse.csr_array(corpus.rows(rows.start, rows.stop))[:, heritage.new]
    halves = deal_tokens(counts, np.ones(counts.shape[1], bool))

    def score(trained: Trained, columns: NDArray[np.int64]) -> float:
        model, slices = trained.model, np.zeros(len(rows), np.int32)
        if isinstance(model, Dtm) and corpus.times is not None:
            slices = model.timeline.slices(Times.of(corpus.times[: rows.stop], corpus.time_kind))
        shape = len(rows), trained.n_terms
        seen, hidden = (
            sparse.csr_array(
                (half.data, columns[half.indices], half.indptr), shape
            ).sorted_indices()
            for half in halves
        )
        return Completion.of(seen, hidden, slices, threads.count).perplexity(model, threads)

    return [score(old, heritage.old), score(new, heritage.new)]
