import numpy as np
import pytest
from scipy.special import logsumexp

from bounds import chain_precision, finite_differences, walk_precision
from topicmill.models.counts import Counts
from topicmill.models.dtm.chains import Chains
from topicmill.models.dtm.kalman import Smoother, smooth_means, walk_of
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.chains import smooth
from topicmill_kernels.models.slices import add_by_chain, fill_slice
from topicmill_kernels.vector.arrays import aligned
from topicmill_kernels.vector.simd import WIDTH


@pytest.mark.parametrize("n_slices", [1, 2, 9])
def test_the_smoother_matches_a_dense_solve(n_slices):
    rng = np.random.default_rng(n_slices)
    gaps, variances = rng.uniform(0.2, 5, n_slices - 1), np.geomspace(1e-3, 3, WIDTH)
    precisions, observed = rng.gamma(0.5, 9, (n_slices, WIDTH)), rng.normal(size=(n_slices, WIDTH))
    precisions[1::3] = 0  # empty slices
    walk = walk_of(gaps, variances)
    walk.precisions[:], walk.pulls[:] = precisions, precisions * observed
    smooth(walk)
    steps = np.diff(np.eye(n_slices), axis=0)
    for k, variance in enumerate(variances):
        dense = np.linalg.inv(walk_precision(gaps, variance) + np.diag(precisions[:, k]))
        np.testing.assert_allclose(walk.means[:, k], dense @ (precisions * observed)[:, k], 0, 1e-5)
        np.testing.assert_allclose(walk.variances[:, k], dense.diagonal(), 1e-5)
        left = (steps @ dense @ steps.T).diagonal() / (variance * gaps)
        np.testing.assert_allclose(walk.surprises[1:, k], 1 - left, atol=1e-5)


def test_mean_shares_match_a_dense_solve():
    rng = np.random.default_rng(0)
    root, observed, gaps = rng.normal(size=(18, 40)), rng.normal(size=(5, 18)), rng.uniform(1, 3, 4)
    documents, covariance = np.array([3.0, 0, 50, 8, 1]), root @ root.T / 40
    evidence = np.kron(np.diag(documents), np.linalg.inv(covariance))
    prior = np.kron(walk_precision(gaps, 0.1), np.eye(18))
    expected = np.linalg.solve(prior + evidence, evidence @ observed.ravel())
    found, _ = smooth_means(observed, documents, covariance, gaps, 0.1)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("n_flat", [0, 3])
def test_word_chains_end_where_the_gradient_vanishes(n_flat):
    """The last `n_flat` of seven terms have no chains, and so share one free level."""
    rng, gaps, n_chained = np.random.default_rng(0), np.array([1.0, 2, 1, 0.5]), 7 - n_flat
    counts, everywhere = rng.gamma(1, 5, (5, 7, 3)), Chains.everywhere(n_chained, 3)
    chains = Chains(np.pad(everywhere.starts, (0, n_flat), "edge"), everywhere.topics)
    smoother = Smoother.static(Counts.of(np.ones((7, 3))), 1.0, chains, np.ones(7), gaps)
    paths, tokens, flat = smoother.chains, counts.sum(axis=1), counts[:, n_chained:].sum((0, 1))
    paths.counts[:, : len(chains)] = counts[:, :n_chained].reshape(5, -1)
    for _ in range(400):
        smoother.step(tokens, np.zeros((5, 1)), flat, np.full(3, 0.3), Threads(1))
    own, log_sums, prior = (
        chains.of_topic(2)[0],
        smoother.log_sums[:, 2:],
        walk_precision(gaps, 0.3),
    )
    n, means = counts[:, :n_chained, 2], paths.means[:, own].astype(float)
    variances = 2 * (np.log(paths.probabilities[:, own]) + log_sums - means)
    level = np.log(smoother.scales[:, 2] * max(smoother.flat_weights[2], 1e-30)) + log_sums[:, 0]
    np.testing.assert_allclose(level, level[0], atol=1e-9)

    def bound(point):
        m, rest = point[:-1].reshape(5, -1), point[-1]
        sums = np.logaddexp(logsumexp(m + variances / 2, axis=1), rest)
        words = (n * m).sum() + flat[2] * rest - tokens[:, 2] @ sums
        return words - np.einsum("iw,ij,jw->", m, prior, m) / 2

    rates = tokens[:, 2:] * paths.probabilities[:, own]
    found = finite_differences(bound, np.append(means, level[0]))
    np.testing.assert_allclose(found[:-1], (n - rates - prior @ means).ravel(), atol=1e-4)
    np.testing.assert_allclose(found, 0, atol=1e-3)
    for w in range(n_chained):
        dense = np.linalg.inv(chain_precision(gaps, 0.3) + np.diag(rates[:, w]))
        np.testing.assert_allclose(variances[:, w], dense.diagonal(), atol=1e-4)


def test_a_slices_table_and_statistics_match_numpy():
    rng = np.random.default_rng(0)
    table = rng.gamma(0.3, 9, (40, 5)).astype(np.float32)
    chains, rows = Chains.with_evidence(table), np.arange(1, 40, 3, dtype=np.int32)
    assert 0 < len(chains) < table.size
    static, out = Counts.of(table).topics(rows, 0.1), aligned(len(rows), 16)
    fill_slice(static, chains.index, probabilities := rng.random(len(chains), np.float32), out)
    expected = (table + 0.1) / (table + 0.1).sum(axis=0)
    expected[chains.cells] = probabilities
    np.testing.assert_allclose(out[:, :5], expected[rows], 1e-5)

    counts, worth = np.zeros((40, 16), np.int32), rng.integers(1, 2**30, len(rows))
    counts[rows] = rng.integers(0, 2**20, (len(rows), 16))
    by_chain, by_topic = np.zeros(len(chains) + 40, np.int32), np.zeros(16, np.int64)
    add_by_chain(counts[rows], rows, chains.index, worth, by_chain, by_topic)
    assert np.array_equal(by_chain, np.append(counts[chains.cells], counts.sum(axis=1)))
    assert np.array_equal(by_topic, worth @ counts[rows])
