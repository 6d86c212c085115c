"""LDA's E-steps against slow float64 twins."""

import numpy as np
import pytest
from scipy.special import digamma, logsumexp, softmax
from sklearn.decomposition import LatentDirichletAllocation

from shards_for_tests import expected_counts, random_counts, whole_shard
from topicmill.models.counts import Counts
from topicmill.models.lda import model as lda
from topicmill.models.lda.model import Lda


def random_model(rng, n_topics, eta, *, collapsed, n_terms=60):
    counts = rng.gamma(0.3, 20, (n_terms, n_topics)) * (rng.random((n_terms, n_topics)) < 0.6)
    return Lda(Counts.of(counts), eta, rng.uniform(0.01, 0.5, n_topics), collapsed)


def slow_mean_field(counts, lam, alpha):
    log_beta = digamma(lam) - digamma(lam.sum(axis=1, keepdims=True))
    gammas, statistics = [], np.zeros(lam.shape)
    for row in counts.toarray():
        gamma = np.ones(len(alpha))
        for _ in range(lda.MEAN_FIELD_SWEEPS):
            before, gamma = gamma, alpha + softmax(digamma(gamma)[:, None] + log_beta, 0) @ row
            if np.abs(gamma - before).mean() < lda.MEAN_FIELD_TOLERANCE:
                break
        gammas.append(gamma)
        statistics += softmax(digamma(gamma)[:, None] + log_beta, 0) * row
    return np.array(gammas), statistics.T


def slow_collapsed(counts, beta, alpha, sweeps):
    statistics = np.zeros(beta.T.shape)
    for row in counts.toarray():
        terms, q = np.flatnonzero(row)[::-1], np.zeros(beta.T.shape)
        for _ in range(sweeps + 1):
            for start in range(0, len(terms), 4):
                group = terms[start : start + 4]
                weights = beta.T[group] * (alpha + row @ q - q[group])
                q[group] = weights / weights.sum(axis=1, keepdims=True)
        statistics += row[:, None] * q
    return statistics


@pytest.mark.parametrize(("n_topics", "eta"), [(1, 0.1), (5, 0.01), (16, 0.001), (37, 1.0)])
def test_mean_field_matches_float64(n_topics, eta):
    rng = np.random.default_rng(n_topics)
    counts, model = random_counts(rng), random_model(rng, n_topics, eta, collapsed=False)
    shard = whole_shard(counts)
    gamma, statistics = slow_mean_field(counts, model.components.astype(float), model.alpha)
    found = model.select(shard).infer(shard)[:, :n_topics]
    np.testing.assert_allclose(found, gamma, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(expected_counts(model, shard)[0], statistics, atol=1e-3)


def test_mean_field_matches_scikit_learn():
    rng = np.random.default_rng(0)
    counts, model = random_counts(rng, 50), random_model(rng, 8, 0.01, collapsed=False)
    model.alpha[:] = 0.1
    peer = LatentDirichletAllocation(8, doc_topic_prior=0.1, max_iter=1).fit(counts)
    lam = peer.components_ = model.components.astype(float)
    peer.exp_dirichlet_component_ = np.exp(digamma(lam) - digamma(lam.sum(1, keepdims=True)))
    shard = whole_shard(counts)
    gamma = model.select(shard).infer(shard)[:, :8]
    np.testing.assert_allclose(
        gamma / gamma.sum(1, keepdims=True), peer.transform(counts), atol=1e-4
    )


@pytest.mark.parametrize("n_topics", [1, 5, 16, 37])
def test_collapsed_matches_float64(n_topics):
    rng = np.random.default_rng(n_topics)
    counts, model = random_counts(rng), random_model(rng, n_topics, 0.01, collapsed=True)
    log_beta = np.log(model.components.astype(float))
    beta = np.exp(log_beta - logsumexp(log_beta, axis=1, keepdims=True))
    found, _ = expected_counts(model, whole_shard(counts))
    expected = slow_collapsed(counts, beta, model.alpha, lda.TRAINING_SWEEPS)
    assert np.abs(found - expected).sum() < 0.01 * counts.sum()  # the cells keep three digits
    np.testing.assert_allclose(found.sum(axis=1), counts.sum(axis=0), rtol=1e-5)


def test_prior_statistics_match_their_formula():
    rng = np.random.default_rng(0)
    counts, model = random_counts(rng), random_model(rng, 5, 0.01, collapsed=False)
    shard, alpha = whole_shard(counts), model.alpha
    gamma = model.select(shard).infer(shard)[:, :5].astype(float)
    n = np.maximum(gamma - alpha, 1e-4)
    occurs = -np.expm1(-n)
    tables = occurs * alpha * (digamma(alpha + n / occurs) - digamma(alpha))
    rise = digamma(gamma.sum(axis=1)) - digamma(alpha.sum())
    _, statistics = expected_counts(model, shard)
    np.testing.assert_allclose(statistics[:5] / statistics[-1], tables.sum(0) / rise.sum(), 1e-3)
