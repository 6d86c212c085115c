"""Find subjects that a corpus has gained, and make room for each among the topics.

Training that goes on from an old model never opens a topic by itself: it spreads a new subject's
words over the topics that it has.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicmill.models.data.documents import Documents
from topicmill.models.lda.model import Lda
from topicmill_kernels.vector.arrays import Doubles, Floats

SURGE = 2.0  # a term is rising if its share of documents has grown by more than this factor
MIN_NOVELTY, MIN_RISING_TERMS = 0.08, 4  # of a document on a new subject
MIN_DOCUMENTS, MIN_LIKENESS = 8, 0.3  # fewer, or less alike, are no subject
FAVOUR = 2.0  # how much more a topic of its own may cost than a part of an old one
MAX_RENEWED = 0.025  # of the topics: each renewal moves another as well
_SAMPLE_NNZ, _POWER_STEPS = 8_000_000, 20  # one read; steps enough for the leading vector


@dataclass(frozen=True)
class Renewal:
    """`topic` has a new subject. Its old one is `merged_into` a topic, which may be itself."""

    topic: int
    merged_into: int


def admit_emerging_topics(
    model: Lda, documents: Documents, growth: Doubles, protected: Collection[int]
) -> list[Renewal]:
    """Change `model` in place. growth: by what factor each term's share of documents has risen."""
    renewals: list[Renewal] = []
    counts, alpha, frequencies = model.counts, model.alpha, documents.frequencies
    for tokens in _emerging_topics(documents, growth):
        spared = {*protected, *(topic for done in renewals for topic in vars(done).values())}
        tokens = np.minimum(tokens, frequencies)
        counts.rescale(frequencies - tokens)
        renewal = _cheapest_room(counts.values, tokens, spared)
        topic, partner = renewal.topic, renewal.merged_into
        if partner != topic:
            model.merge(partner, topic)
        counts.values[:, topic] += tokens
        counts.settle()
        alpha[topic] += alpha.sum() * tokens.sum() / frequencies.sum()
        renewals.append(renewal)
        if len(renewals) + 1 > MAX_RENEWED * model.n_topics:
            break
    return renewals


def _emerging_topics(documents: Documents, growth: Doubles) -> Iterator[Doubles]:
    """Each new subject's tokens by term, in the whole corpus, from the largest subject down."""
    train, rising = documents.split.train, np.flatnonzero(growth > SURGE)
    if len(rising) < MIN_RISING_TERMS:
        return
    part = documents.sample(_SAMPLE_NNZ)
    sample = documents.matrix(part)
    novel = sample[:, rising]
    novelty = novel @ (1 - 1 / growth[rising]) / np.maximum(sample.sum(axis=1), 1)
    lengths = np.diff(novel.indptr)
    rows = np.flatnonzero((novelty >= MIN_NOVELTY) & (lengths >= MIN_RISING_TERMS))
    while len(rows) >= MIN_DOCUMENTS:
        alike = _most_alike(sparse.diags_array(lengths[rows] ** -0.5) @ novel[rows].sign())
        if alike.sum() < MIN_DOCUMENTS:
            return
        yield sample[rows[alike]].sum(axis=0, dtype=np.float64) * len(train) / len(part)
        rows = rows[~alike]


def _most_alike(unit_rows: sparse.csr_array) -> np.ndarray:
    """The rows that lie along their leading singular vector."""
    likeness = np.ones(unit_rows.shape[0])
    for _ in range(_POWER_STEPS):
        likeness = unit_rows @ (unit_rows.T @ likeness)
        likeness /= likeness.max()
    return likeness >= MIN_LIKENESS


def _cheapest_room(counts: Floats, subject: Doubles, spared: Collection[int]) -> Renewal:
    """Count the subject as one topic more, and merge the two that are cheapest to merge.

    The cost is Ward's, with Hellinger's distance for the likelihood that is lost.
    """
    n_topics, topics = counts.shape[1], np.column_stack([counts, subject.astype(np.float32)])
    sizes = topics.sum(axis=0, dtype=np.float64) + 1e-9
    roots = np.sqrt(topics / sizes.astype(np.float32))
    costs = (1 - roots.T @ roots) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    joining, pairs = costs[-1, :-1], costs[:-1, :-1]
    pairs[(sizes[:-1, None] > sizes[:-1]) | np.eye(n_topics, dtype=bool)] = np.inf
    pairs[list(spared)] = np.inf  # the smaller of a pair gives way, if it may
    if pairs.min() < FAVOUR * joining.min():
        return Renewal(*divmod(int(pairs.argmin()), n_topics))
    return Renewal(host := int(joining.argmin()), host)
