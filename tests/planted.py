"""Generated corpora whose topics are known."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

N_TERMS = 5000
SEEDS = [0, 1, 2]
RECOVERED = 0.9


@dataclass(frozen=True)
class Planted:
    counts: sparse.csr_array
    topics: np.ndarray
    theta: np.ndarray
    alpha: np.ndarray | None = None


def unit_rows(values):
    return values / values.sum(axis=-1, keepdims=True)


def zipfian_topics(rng, n_topics, n_terms=N_TERMS):
    """Every topic has every term: its own Zipfian ranking, over a ranking that all share."""
    zipf = unit_rows(1 / (np.arange(n_terms) + 5.0))
    return 0.25 * zipf + 0.75 * np.stack([rng.permutation(zipf) for _ in range(n_topics)])


def draw(rng, theta, topics, length):
    """Counts for documents with shares `theta`, of about `length` tokens."""
    by_topic = rng.multinomial(1 + rng.poisson(length, len(theta)), theta)
    rows = [np.repeat(np.arange(len(theta)), column) for column in by_topic.T]
    terms = [rng.choice(len(t), len(row), p=t) for t, row in zip(topics, rows, strict=True)]
    places = np.concatenate(rows), np.concatenate(terms)
    shape = len(theta), topics.shape[1]
    return sparse.csr_array((np.ones(len(places[0]), np.int32), places), shape=shape)


def lda_corpus(seed, n_topics=10, n_documents=2000, length=100, n_terms=N_TERMS):
    """The largest topic has five times the share of the smallest."""
    rng = np.random.default_rng(seed)
    topics = zipfian_topics(rng, n_topics, n_terms)
    alpha = 1.5 * unit_rows(np.geomspace(5, 1, n_topics))
    theta = rng.dirichlet(alpha, n_documents)
    return Planted(draw(rng, theta, topics, length), topics, theta, alpha)


def match(truth, found):
    """For each true topic, its one-to-one match among `found`, and their cosine."""
    truth, found = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (truth, found))
    cosines = truth @ found.T
    rows, columns = linear_sum_assignment(-cosines)
    return columns, cosines[rows, columns]


def word(term):
    """A made-up word that no stop list has."""
    return "zq" + "".join(chr(ord("a") + int(digit)) for digit in str(term))


def as_texts(counts):
    return [" ".join(map(word, np.repeat(np.arange(len(row)), row))) for row in counts.toarray()]


def ctm_corpus(seed, *, correlated, n_topics=12, n_documents=4000, length=200):
    """The corpus, and the covariance of its log weights: three linked groups, or none."""
    rng = np.random.default_rng(seed)
    correlations = np.eye(n_topics)
    for group, strength in ([0, 5, 7], 0.7), ([1, 9], 0.6), ([3, 10], -0.5):
        for i, j in permutations(group, 2):
            correlations[i, j] = strength if correlated else 0
    deviations = rng.uniform(1.3, 1.8, n_topics)
    covariance = correlations * np.outer(deviations, deviations)
    logs = rng.multivariate_normal(np.linspace(0.5, -0.5, n_topics), covariance, n_documents)
    topics, theta = zipfian_topics(rng, n_topics), softmax(logs, axis=1)
    return Planted(draw(rng, theta, topics, length), topics, theta), covariance


def dtm_corpus(seed, *, drift, n_topics=6, n_slices=8, per_slice=500, length=200):
    """The corpus, shuffled, and its times. Its topics are (slices, K, terms)."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.3 * drift, (n_slices, n_topics, N_TERMS))
    topics = softmax(np.log(zipfian_topics(rng, n_topics)) + steps.cumsum(axis=0), axis=2)
    moves = rng.normal(0, 0.3 * drift, (n_slices, n_topics))
    means = np.linspace(0.5, -0.5, n_topics) + moves.cumsum(axis=0)
    theta = softmax(rng.normal(means[:, None], 2, (n_slices, per_slice, n_topics)), axis=2)
    counts = sparse.vstack([draw(rng, *pair, length) for pair in zip(theta, topics, strict=True)])
    order = rng.permutation(n_slices * per_slice)
    return Planted(counts.tocsr()[order], topics, theta), order // per_slice
