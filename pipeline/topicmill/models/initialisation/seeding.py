"""The counts that training starts from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts
from topicmill.models.data.documents import Documents
from topicmill.models.data.near_duplicates import is_near_duplicate
from topicmill.models.initialisation.anchors import anchor_documents
from topicmill.runtime.workers import Threads

SEED_SHARE = 0.1  # small, so that a poor seed can be outgrown
SAMPLE_NNZ, SAMPLE_DOCUMENTS = 6000, 20  # for each topic
_MIN_NNZ, _MAX_NNZ = 200_000, 4_000_000  # enough co-occurrences for anchors, at a bounded cost
_RANDOM_DOCUMENTS = 3  # for a topic with no anchor; more would look like the whole corpus
_TILE = 1024  # rows filled at once, to stay in the cache


def seed_topics(
    documents: Documents,
    n_topics: int,
    rng: np.random.Generator,
    threads: Threads,
    seed_words: sparse.coo_array | None = None,
    least_share: float = 0.0,
) -> sparse.coo_array:
    """A rough p(term | topic), from the documents that have each topic's anchor: (terms, K).

    The first topics take `seed_words` as their anchors. Topics beyond the anchors that could be
    found take a few random documents. The sample is at least `least_share` of the corpus.
    """
    train = documents.split.train
    mean_length = documents.nnz(train) / len(train)
    entries = n_topics * max(SAMPLE_NNZ, SAMPLE_DOCUMENTS * mean_length)
    entries = max(entries, _MIN_NNZ, least_share * documents.nnz(train))
    entries = min(entries, _MAX_NNZ)
    size = min(1 + int(entries / mean_length), len(train))
    start = train.start + int(rng.integers(len(train) - size + 1))  # any run is a random sample
    sample = documents.matrix(range(start, start + size))
    # Copies, such as a bot's stubs, co-occur so purely that they would take the anchors.
    sample = sample[~is_near_duplicate(sample, rng.spawn(1)[0])]
    size = sample.shape[0]
    anchored = anchor_documents(sample, n_topics, rng, threads)
    if seed_words is not None and seed_words.nnz:
        anchored = _with_given(sample @ seed_words, anchored, n_topics)
    picks = np.arange((n_topics - anchored.shape[1]) * _RANDOM_DOCUMENTS)
    places = rng.permutation(max(size, len(picks)))[picks] % size, picks // _RANDOM_DOCUMENTS
    others = sparse.csr_array((np.ones(len(picks)), places), (size, n_topics - anchored.shape[1]))
    seeds = sparse.coo_array((sparse.hstack([anchored, others]).T.tocsr() @ sample).T)
    seeds.data /= np.bincount(seeds.col, seeds.data)[seeds.col]
    return seeds


def seed_word_matrix(
    groups: Sequence[Sequence[Any]], n_terms: int, n_topics: int
) -> sparse.coo_array:
    """Ones where a term, given as its column, is a seed word of a topic: (terms, groups)."""
    if len(groups) > n_topics:
        raise TopicmillError(f"there are seed words for {len(groups)} topics, but K is {n_topics}.")
    places = np.array([(w, k) for k, group in enumerate(groups) for w in {*group}], np.int64)
    return sparse.coo_array((np.ones(len(places)), places.reshape(-1, 2).T), (n_terms, len(groups)))


def _with_given(
    given: sparse.csr_array, found: sparse.csr_array, n_topics: int
) -> sparse.csr_array:
    """The `given` anchors, and then those `found` that are least like any of them."""
    lengths = [np.sqrt(part.power(2).sum(axis=0)) + 1e-30 for part in (given, found)]
    likeness = ((given.T @ found).toarray() / np.outer(*lengths)).max(axis=0)
    kept = np.sort(np.argsort(likeness, kind="stable")[: n_topics - given.shape[1]])
    return sparse.hstack([given, found[:, kept]], format="csr")


def near_corpus(documents: Documents, seeds: sparse.coo_array, rng: np.random.Generator) -> Counts:
    """Each topic is mostly the corpus's term frequencies, with its seed and a little noise."""
    counts, frequencies = Counts.zeros(*seeds.shape), documents.frequencies
    seeded = SEED_SHARE * seeds.data
    common = (1 - SEED_SHARE) * frequencies / frequencies.sum()
    sums = counts.n_topics * common + np.bincount(seeds.row, seeded, len(common))
    to_counts = np.divide(frequencies, sums, out=np.zeros_like(sums), where=sums > 0)
    noise = rng.uniform(0.95, 1.05, (_TILE, counts.n_topics)).astype(np.float32)
    level = (common * to_counts).astype(np.float32)[:, None]
    for start in range(0, len(level), _TILE):
        rows = slice(start, start + _TILE)
        np.multiply(level[rows], noise[: len(level[rows])], out=counts.values[rows])
    counts.values[seeds.row, seeds.col] += seeded * to_counts[seeds.row]
    counts.settle()
    return counts


def near_flat(documents: Documents, seeds: sparse.coo_array, rng: np.random.Generator) -> Counts:
    """Hoffman's Gamma(100, 0.01) start with the seeds: under his update, no term may begin at 0."""
    counts = Counts.zeros(*seeds.shape)
    for start in range(0, documents.n_terms, _TILE):
        rows = counts.values[start : start + _TILE]
        rows[:] = rng.standard_gamma(100, rows.shape, np.float32) / 100
    counts.values[seeds.row, seeds.col] += seeds.data * documents.n_terms
    counts.settle()
    return counts
