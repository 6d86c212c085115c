"""The shortlisted E-step against a slow twin, and against the dense one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import planted
from shards_for_tests import expected_counts, whole_shard
from topicmill import LDA
from topicmill.models.counts import Counts
from topicmill.models.lda import model as lda
from topicmill.runtime.current import using
from topicmill.runtime.workers import Threads
from topicmill_kernels.models import top_l

N_TOPICS = 310


def sweep(beta, counts, alpha, sweeps):
    q = np.zeros(beta.shape)
    for _ in range(sweeps + 1):
        for start in range(0, len(counts), 4):
            group = slice(start, start + 4)
            weights = beta[group] * (alpha + counts @ q - q[group])
            q[group] = weights / weights.sum(axis=1, keepdims=True)
    return q


def slow_shortlisted(matrix, beta, alpha):
    statistics = np.zeros(beta.shape)
    for row in matrix.toarray():
        terms = np.flatnonzero(row)[::-1]
        n_probes = max(len(terms) // top_l.TERMS_FOR_A_PROBE, top_l.MIN_PROBES)
        probes = terms[np.argsort(row[terms] <= 1, kind="stable")][:n_probes]
        mix = alpha + row[probes] @ sweep(beta[probes], row[probes], alpha, top_l.PROBE_SWEEPS)
        chosen = np.argsort(-mix)[
            : top_l.LENGTH if len(terms) >= lda.min_terms_for_top_l(alpha) else None
        ]
        cells = np.ix_(terms, chosen)
        q = sweep(beta[cells], row[terms], alpha[chosen], lda.TRAINING_SWEEPS)
        statistics[cells] += row[terms, None] * q
    return statistics


@pytest.fixture(scope="module")
def corpus():
    return planted.lda_corpus(0, N_TOPICS, 3000, n_terms=2000)


@pytest.mark.parametrize("length", [3, 190, 900])
def test_matches_a_slow_twin(corpus, length):
    theta = np.random.default_rng(0).dirichlet(np.full(N_TOPICS, 0.01), 30)
    counts = planted.draw(np.random.default_rng(1), theta, corpus.topics, length)
    alpha = np.geomspace(0.002, 0.02, N_TOPICS)
    model = lda.Lda(Counts.of(1e4 * corpus.topics.T), 0.01, alpha, collapsed=True)
    shard = whole_shard(counts)
    assert model.select(shard).top_l
    found = expected_counts(model, shard)[0]
    slow = slow_shortlisted(counts, planted.unit_rows(model.components.astype(float)).T, alpha)
    assert found.sum() == pytest.approx(counts.sum(), rel=0.02)
    # Rounding the topics to a byte, and small shares to none or 2%, moves a few tokens.
    assert np.abs(found.sum(axis=0) - slow.sum(axis=0)).sum() < 0.12 * counts.sum()
    assert np.corrcoef(found.ravel(), slow.ravel())[0, 1] > 0.98


def test_trains_as_well_as_dense_and_the_same_on_any_threads(monkeypatch):
    corpus = planted.lda_corpus(0, 100, 3000, length=700)

    def fit(n_threads):
        with using(Threads(n_threads)):
            return LDA(N_TOPICS, passes=3).fit(corpus.counts)

    one, three = fit(1), fit(3)
    assert one.trained_.fingerprint == three.trained_.fingerprint
    monkeypatch.setattr(lda, "TOP_L_FROM", N_TOPICS + 1)
    assert one.validation_curve_[-1][1] < 1.03 * fit(2).validation_curve_[-1][1]


def test_ties_and_empty_documents(corpus):
    counts = corpus.counts[[*range(5)]].toarray().clip(1) * np.array([1, 0, 1, 0, 0])[:, None]
    counts = sparse.csr_array(counts)
    flat = lda.Lda(Counts.of(np.ones((2000, N_TOPICS))), 0.01, np.full(N_TOPICS, 0.01), True)
    for model in flat, replace(flat, eta=1e-6):
        found = expected_counts(model, whole_shard(counts))[0]
        assert found.sum() == pytest.approx(counts.sum(), rel=0.05)
