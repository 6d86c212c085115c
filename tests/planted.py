"""Generated corpora whose topics are known."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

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
