"""Documents with Gaussian log topic weights, as the CTM and the DTM both have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.counts import pad
from topicmill.models.ctm.sample import Sample
from topicmill.models.data.shards import Shard, no_sstats
from topicmill.runtime.blas import one_blas_thread
from topicmill_kernels.models.document import scratch_for
from topicmill_kernels.models.logistic_normal import (
    Posterior,
    Prior,
    predictive_e_step,
    strict_e_step,
)
from topicmill_kernels.models.shards import SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import LINE, Doubles, Floats, Ints, Offsets, aligned

# Sweeps, and the share of its tokens that a settled document moves.
TRAINING, INFERENCE, STRICT = (6, 0.01), (50, 0.002), (500, 1e-5)
# Mean-field EM shrinks and degenerates the covariance. An inverse-Wishart shrinkage prior holds it
# open. It weighs this share of the documents and K more, and is this much wider than LDA's shares.
SHRINKAGE_SHARE, SHRINKAGE_WIDENING = 0.03, 3.0
_DAMPING = 0.6  # of a row's sum in its block: by Gershgorin, over a half makes each step a gain
_SUM_VARIANCE = 100.0  # of the direction in which all log weights rise together, which is arbitrary
# Sums of products of such multiples are exact in float64, and so the same in any order.
_UNITS, _LARGEST = 1024, 64


@dataclass(frozen=True)
class Gaussian:
    """means: (slices, K). covariance: (K, K)."""

    means: Doubles
    covariance: Doubles

    @classmethod
    def like(cls, sample: Sample, n_slices: int) -> Self:
        """Fitted to the logarithms of a sample's shares."""
        logs = np.log(sample.shares[np.diff(sample.shard.csr.indptr) > 0])
        logs -= logs.mean(axis=1, keepdims=True)
        mean = logs.sum(axis=0) / max(len(logs), 1)
        variances = (((logs - mean) ** 2).sum(axis=0) + 1) / (len(logs) + 1)
        return cls(np.tile(mean, (n_slices, 1)), _with_wide_sum(np.diag(variances)))

    @property
    def centred_covariance(self) -> Doubles:
        """That of the centred log-ratios, which is all that shares determine."""
        return self.covariance - _SUM_VARIANCE / len(self.covariance)

    @property
    def shrinkage_variance(self) -> float:
        typical = self.centred_covariance.trace() / max(len(self.covariance) - 1, 1)
        return SHRINKAGE_WIDENING * float(typical)

    def start_from(self, old: "Gaussian", slices: Ints, renewed: tuple[int, ...]) -> None:
        """Take `old`'s values, from these `slices` of it. `renewed` topics begin independent."""
        fresh, covariance = list(renewed), old.centred_covariance
        typical = covariance.diagonal().mean()
        covariance[fresh] = covariance[:, fresh] = 0
        covariance[fresh, fresh] = typical
        self.covariance[:] = _with_wide_sum(covariance)
        means = old.means[slices] - old.means[slices].mean(axis=1, keepdims=True)
        means[:, fresh] = self.means[:, fresh]
        self.means[:] = means

    def for_kernels(self) -> list[Prior]:
        """One for each slice."""
        with one_blas_thread():
            precision = pad(np.linalg.inv(self.covariance))
        diagonal = pad(precision.diagonal())
        stiffness, blocks = np.ones_like(diagonal), np.arange(len(diagonal)) // LINE
        within = np.abs(precision).sum(axis=1, where=blocks[: len(precision), None] == blocks)
        stiffness[: len(precision)] = np.maximum(precision.diagonal(), _DAMPING * within)
        return [Prior(mean, precision, diagonal, stiffness) for mean in pad(self.means)]


@dataclass(frozen=True)
class Moments:
    """Sums over documents of the residuals r = lambda - mu, by slice, and of r r' + diag(nu^2)."""

    documents: Doubles
    residuals: Doubles
    squares: Doubles

    @classmethod
    def unpack(cls, statistics: Offsets, n_topics: int) -> Self:
        squares, by_slice = np.split(statistics, [n_topics**2])
        by_slice = by_slice.reshape(-1, n_topics + 1)
        residuals = by_slice[:, 1:] / _UNITS
        return cls(
            by_slice[:, 0].astype(float), residuals, squares.reshape(n_topics, -1) / _UNITS**2
        )

    def covariance(self, shifts: Doubles, n_documents: int, shrinkage_variance: float) -> Doubles:
        """About means that have moved by `shifts`, as if there were `n_documents` like these."""
        cross = shifts.T @ self.residuals
        scatter = self.squares - cross - cross.T + (shifts.T * self.documents) @ shifts
        weight = shrinkage_weight(len(scatter), n_documents)
        real = n_documents * scatter / self.documents.sum()
        total = real + weight * shrinkage_variance * np.eye(len(scatter))
        return _with_wide_sum(total / (n_documents + weight))


def shrinkage_weight(n_topics: int, n_documents: int) -> float:
    return n_topics + SHRINKAGE_SHARE * n_documents


def _with_wide_sum(covariance: Doubles) -> Doubles:
    rows = covariance.mean(axis=1)
    return covariance - rows[:, None] - rows + rows.mean() + _SUM_VARIANCE / len(rows)


@dataclass(frozen=True)
class GaussianParameters:
    """`strict` trains by the converged mean-field E-step, which raises a bound."""

    topics: Topics
    prior: Prior
    n_slices: int = 1
    strict: bool = False

    def e_step(self, shard: Shard, sstats: SufficientStatistics) -> Offsets:
        means, variances = self.posterior(shard, sstats, STRICT if self.strict else TRAINING)
        n_topics, has_words = len(self.prior.precision), np.diff(shard.csr.indptr) > 0
        residuals = (means[has_words] - self.prior.mean)[:, :n_topics]
        units = np.rint(residuals.clip(-_LARGEST, _LARGEST) * _UNITS).astype(np.float64)
        spreads = np.rint(variances[has_words, :n_topics] * _UNITS).sum(axis=0, dtype=np.float64)
        with one_blas_thread():
            squares = units.T @ units + np.diag(spreads * _UNITS)
        by_slice = np.zeros((self.n_slices, n_topics + 1))
        by_slice[shard.time_slice] = len(units), *units.sum(axis=0)
        return np.concatenate([squares.ravel(), by_slice.ravel()]).astype(np.int64)

    def infer(self, shard: Shard) -> Floats:
        means, variances = self.posterior(shard, no_sstats(), INFERENCE)
        logs = (means + variances / 2)[:, : len(self.prior.precision)]
        weights = np.zeros_like(means)
        weights[:, : logs.shape[1]] = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights

    def posterior(
        self, shard: Shard, sstats: SufficientStatistics, effort: tuple[int, float]
    ) -> Posterior:
        width = len(self.prior.diagonal)
        kernel = strict_e_step if self.strict else predictive_e_step
        out = Posterior(aligned(len(shard), width), aligned(len(shard), width))
        scratch = scratch_for(shard.csr, width)
        kernel(shard.csr, self.topics, self.prior, *effort, scratch, out, sstats)
        return out
