"""What differs between two releases: documents, terms, topics, and held-out perplexity."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.corpus.ordering import content_sums
from topicmill.models.inference.completion import deal_tokens, log_likelihoods, perplexity
from topicmill.models.inference.transform import stored_times
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import top_words
from topicmill.models.warm_start.alignment import Alignment
from topicmill.runtime.workers import Threads
from topicmill.store.corpus import Corpus
from topicmill.store.split import MAX_TEST, Keys, order_keys

SAME_TOPIC = 0.9  # the cosine from which a topic has kept its identity
_EXAMPLES, _BLOCK_ROWS = 10, 1 << 15


@dataclass(frozen=True)
class DocumentChanges:
    """Ids. Only a dump's revisions say which documents were `edited`.

    Where the source has no ids, documents are told by their content, and listed by their numbers.
    """

    before: int
    after: int
    added: list[Any]
    removed: list[Any]
    edited: list[Any] | None
    examples: dict[str, list[str]]

    @classmethod
    def between(cls, old: Corpus, new: Corpus) -> Self:
        before, after = old.stored.column("id"), new.stored.column("id")
        if "T" in (before.dtype.kind, after.dtype.kind):
            before, after = (np.array(list(map(str, ids.tolist()))) for ids in (before, after))
        then, now = before, after
        if not (old.stored.has_ids and new.stored.has_ids):
            then, now = _identities(old, new), _identities(new, old)
        added, removed = np.flatnonzero(~np.isin(now, then)), np.flatnonzero(~np.isin(then, now))
        edited = None
        if "revision" in old.columns and "revision" in new.columns:
            _, was, still = np.intersect1d(then, now, return_indices=True)
            differs = old.stored.column("revision")[was] != new.stored.column("revision")[still]
            edited = after[still[differs]].tolist()
        examples = {"added": _titles(new, added), "removed": _titles(old, removed)}
        ids = sorted(after[added].tolist()), sorted(before[removed].tolist())
        return cls(len(old), len(new), *ids, edited, examples)


def _identities(corpus: Corpus, other: Corpus) -> Keys:
    """For each stored row, what stays the same when rows are renumbered and pruned anew."""
    stored = corpus.stored
    if "excerpt" in corpus.columns and "excerpt" in other.columns:
        keys = order_keys(stored.column("excerpt").tolist())
    else:  # ready counts, over the terms that both have
        terms, theirs = corpus.lexicon.keys, set(other.lexicon.keys)
        words = order_keys(terms) * np.array([term in theirs for term in terms])
        blocks = (stored.rows(i, i + _BLOCK_ROWS) for i in range(0, len(corpus), _BLOCK_ROWS))
        keys = np.concatenate([content_sums(words, block) for block in blocks])
    keys = order_keys(keys + stored.column("tokens").astype(np.uint64))
    order = np.lexsort((stored.source_rows, keys))  # copies are told apart by their turn
    keys[order] += (np.arange(len(keys)) - keys[order].searchsorted(keys[order])).astype(np.uint64)
    return keys


def _titles(corpus: Corpus, places: NDArray[np.int64]) -> list[str]:
    has_some = "title" in corpus.columns and len(places)
    return corpus.stored.column("title", places[:_EXAMPLES]).tolist() if has_some else []


def term_changes(old: Trained, new: Trained) -> dict[str, list[str]]:
    """The commonest first."""
    alignment = Alignment.between(old, new)
    return {
        name: np.delete(np.array(trained.vocabulary, object), kept).tolist()
        for name, trained, kept in (("added", new, alignment.new), ("removed", old, alignment.old))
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
    cosines = Alignment.between(old, new).cosines(old.mixture, new.mixture)
    words = [[[word for word, _ in topic] for topic in top_words(t, _EXAMPLES)] for t in (old, new)]
    return [
        TopicChange(k, round(float(row[k]), 4), bool(row[k] < max(SAME_TOPIC, row.max())), *pair)
        for k, (row, *pair) in enumerate(zip(cosines, *words, strict=True))
    ]


def perplexities(old: Trained, new: Trained, corpus: Corpus, threads: Threads) -> list[float]:
    """Of both, on the same tokens of the new corpus: those of terms that both know.

    The documents are test documents that neither has trained on. If the old model may have seen
    most of those, it would win by memory, so they are documents that the new one has seen too.
    """
    split, alignment = corpus.stored.split, Alignment.between(old, new)
    places = np.flatnonzero(old.lineage.unseen(corpus) & new.lineage.unseen(corpus))
    if 2 * len(places) <= split.n_test:
        places = np.array(split.train[:MAX_TEST])
    counts = sparse.csr_array(corpus.stored.take(places))[:, alignment.new]
    halves = deal_tokens(counts, np.ones(counts.shape[1], bool))

    def score(trained: Trained, columns: NDArray[np.int64]) -> float:
        model, shape = trained.mixture, (len(places), trained.n_terms)
        times = stored_times(model, corpus)
        seen, hidden = (
            sparse.csr_array(
                (half.data, columns[half.indices], half.indptr), shape
            ).sorted_indices()
            for half in halves
        )
        scores = log_likelihoods(model, seen, hidden, times and times.at(places), threads)
        return perplexity(scores, hidden.data)

    return [score(old, alignment.old), score(new, alignment.new)]
