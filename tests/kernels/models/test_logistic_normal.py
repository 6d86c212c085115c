import numpy as np
import pytest
from scipy.special import softmax

from bounds import document_bound, finite_differences
from shards_for_tests import expected_counts, random_counts, whole_shard
from topicmill.models.counts import Counts
from topicmill.models.ctm.logistic_normal import (
    INFERENCE,
    STRICT,
    Gaussian,
    GaussianParameters,
    Moments,
)
from topicmill.models.ctm.model import Ctm
from topicmill.models.data.shards import no_sstats
from topicmill_kernels.models.shards import SufficientStatistics
from topicmill_kernels.vector.arrays import aligned, padded


def problem(n_topics):
    rng = np.random.default_rng(n_topics)
    root = rng.normal(size=(n_topics, 2 * n_topics))
    shares = Gaussian(rng.normal(size=(1, n_topics)), root @ root.T / (2 * n_topics))
    model = Ctm(Counts.of(rng.gamma(0.3, 20, (60, n_topics))), 0.1, shares)
    beta = model.components / model.components.sum(axis=1, keepdims=True, dtype=float)
    return random_counts(rng), model, beta, np.linalg.inv(shares.covariance)


def posterior(model, counts, effort, *, strict, training=False):
    shard, sstats = whole_shard(counts), no_sstats()
    if training:
        sstats = SufficientStatistics(
            aligned(60, padded(model.n_topics), dtype=np.int32), np.ones(60, np.float32)
        )
    own = model.select(shard)
    found = GaussianParameters(own.topics, own.prior, strict=strict).posterior(
        shard, sstats, effort
    )
    return (array[:, : model.n_topics].astype(float) for array in found)


@pytest.mark.parametrize("n_topics", [1, 4, 19])
def test_the_strict_e_step_ends_where_the_gradient_vanishes(n_topics):
    counts, model, beta, precision = problem(n_topics)
    centre = model.prior.means[0]
    fits = posterior(model, counts[1:], STRICT, strict=True)
    for row, mean, variance in zip(counts[1:].toarray(), *fits, strict=True):

        def bound(point, row=row):
            return document_bound(row, beta, centre, precision, *np.split(point, 2))

        def gradient(point, row=row):
            mean, variance = np.split(point, 2)
            n = softmax(mean[:, None] + np.log(beta), axis=0) @ row
            rates = row.sum() * softmax(mean + variance / 2)
            by_variance = (1 / variance - precision.diagonal() - rates) / 2
            return np.concatenate([n - rates - precision @ (mean - centre), by_variance])

        found = np.concatenate([mean, variance])
        elsewhere = found * 1.3
        np.testing.assert_allclose(
            gradient(elsewhere), finite_differences(bound, elsewhere), 0, 1e-5
        )
        np.testing.assert_allclose(finite_differences(bound, found), 0, atol=5e-3)


def slow_predictive_shares(row, beta, centre, precision):
    mean, variance = centre.copy(), 1 / precision.diagonal()
    q = np.tile(softmax(centre), (len(row), 1))
    for _ in range(3000):
        n, rates = row @ q, row.sum() * softmax(mean + variance / 2)
        stiffness = precision.diagonal() + rates
        mean += 0.2 * (n - rates - precision @ (mean - centre)) / (stiffness + n)
        variance += 0.2 * (1 / stiffness - variance)
        alpha = np.maximum(stiffness - n, 0.1 * precision.diagonal())
        q = beta.T * rates / (alpha + n) * np.maximum(alpha + n - q, alpha)
        q /= q.sum(axis=1, keepdims=True)
    return softmax(mean + variance / 2)


@pytest.mark.parametrize("n_topics", [4, 19, 260])
def test_the_predictive_e_step_matches_float64(n_topics):
    counts, model, beta, precision = problem(n_topics)
    means, variances = posterior(model, counts[1:5], (INFERENCE[0], 0.0), strict=False)
    for row, found in zip(counts[1:5].toarray(), softmax(means + variances / 2, 1), strict=True):
        expected = slow_predictive_shares(row, beta, model.prior.means[0], precision)
        np.testing.assert_allclose(found, expected, atol=5e-3)


def test_many_topics_settle_though_small_steps_are_skipped():
    counts, model, _, _ = problem(300)
    found, exact = (
        softmax(np.add(means, variances / 2), axis=1)
        for effort in (INFERENCE, (300, 0.0))
        for means, variances in [posterior(model, counts[1:], effort, strict=False)]
    )
    assert 0 < np.abs(found - exact).sum(axis=1).max() < 0.03


def test_moments_leave_out_empty_documents():
    counts, model, _, _ = problem(4)
    sstats, statistics = expected_counts(model, whole_shard(counts))
    means, variances = posterior(model, counts[1:], (6, 0.01), strict=False, training=True)
    moments, residuals = Moments.unpack(statistics, 4), means - model.prior.means
    assert moments.documents == [11]
    np.testing.assert_allclose(moments.residuals[0], residuals.sum(axis=0), atol=0.01)
    np.testing.assert_allclose(
        moments.squares, residuals.T @ residuals + np.diag(variances.sum(0)), 0, 0.02
    )
    np.testing.assert_allclose(sstats.sum(axis=1), counts.sum(axis=0), rtol=1e-5)
