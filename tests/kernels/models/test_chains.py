import numpy as np
import pytest
from scipy.special import logsumexp

from bounds import chain_precision, finite_differences, walk_precision
from topicmill.models.dtm.kalman import smooth_means, step_words, walk_of
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.chains import Slices, WordChains, smooth


@pytest.mark.parametrize("n_slices", [1, 2, 9])
def test_the_smoother_matches_a_dense_solve(n_slices):
    rng = np.random.default_rng(n_slices)
    gaps, variances = rng.uniform(0.2, 5, n_slices - 1), np.geomspace(1e-3, 3, 16)
    precisions, observed = rng.gamma(0.5, 9, (n_slices, 16)), rng.normal(size=(n_slices, 16))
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
    slice_counts = np.kron(np.diag(documents), np.linalg.inv(covariance))
    prior = np.kron(walk_precision(gaps, 0.1), np.eye(18))
    expected = np.linalg.solve(prior + slice_counts, slice_counts @ observed.ravel())
    found, _ = smooth_means(observed, documents, covariance, gaps, 0.1)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)


def test_word_chains_end_where_the_gradient_vanishes():
    rng, shape, gaps = np.random.default_rng(0), (5, 7, 16), np.array([1.0, 2, 1, 0.5])
    counts = rng.gamma(1, 5, shape).astype(np.float32)
    paths = WordChains(
        np.full(shape, -np.log(7), "f"), np.full(shape, 1 / 7, "f"), counts, np.ones(7, "f")
    )
    slices = Slices(counts.sum(axis=1), np.zeros((5, 16)), np.zeros((5, 16)))
    for _ in range(400):
        step_words(paths, slices, gaps, np.full(3, 0.3), Threads(1))
    n, means, prior = counts[..., 2], paths.means[..., 2].astype(float), walk_precision(gaps, 0.3)
    variances = 2 * (np.log(paths.probabilities[..., 2]) + slices.log_sums[:, 2:3] - means)

    def bound(point):
        m = point.reshape(5, 7)
        words = (n * m).sum() - n.sum(axis=1) @ logsumexp(m + variances / 2, axis=1)
        return words - np.einsum("iw,ij,jw->", m, prior, m) / 2

    rates = n.sum(axis=1, keepdims=True) * paths.probabilities[..., 2]
    found = finite_differences(bound, means.ravel()).reshape(5, 7)
    np.testing.assert_allclose(found, n - rates - prior @ means, atol=1e-4)
    np.testing.assert_allclose(found, 0, atol=1e-3)
    for w in range(7):
        dense = np.linalg.inv(chain_precision(gaps, 0.3) + np.diag(rates[:, w]))
        np.testing.assert_allclose(variances[:, w], dense.diagonal(), atol=1e-4)
