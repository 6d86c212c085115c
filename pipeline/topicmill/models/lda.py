"""A trained LDA model, and its inference."""

from dataclasses import dataclass

import numpy as np

from topicmill.models.counts import Counts
from topicmill.models.shards import Shard
from topicmill_kernels.collapsed import collapsed_e_step
from topicmill_kernels.dirichlet import add_prior_statistics
from topicmill_kernels.document import scratch_for
from topicmill_kernels.lanes import Doubles, Floats, Ints, Offsets, aligned
from topicmill_kernels.mean_field import expected_log_topics, mean_field_e_step
from topicmill_kernels.shards import Tally, Topics

TRAINING_SWEEPS = 3
INFERENCE_SWEEPS, INFERENCE_TOLERANCE = 50, 0.004
MEAN_FIELD_SWEEPS, MEAN_FIELD_TOLERANCE = 100, 1e-3  # Hoffman's, as a mean over topics


@dataclass(frozen=True)
class LdaParameters:
    """lambda = `factor` * table + eta, for `topics`; alpha is padded with zeros."""

    topics: Topics
    alpha: Floats
    collapsed: bool
    factor: float

    def e_step(self, shard: Shard, tally: Tally) -> Offsets:
        gamma = self._gamma(shard, tally, TRAINING_SWEEPS, 0.0)
        statistics = np.zeros(len(self.alpha) + 1, np.int64)
        add_prior_statistics(gamma, self.alpha, statistics)
        return statistics

    def infer(self, shard: Shard) -> Floats:
        return self._gamma(shard, no_tally(), INFERENCE_SWEEPS, INFERENCE_TOLERANCE)

    def _gamma(self, shard: Shard, tally: Tally, sweeps: int, tolerance: float) -> Floats:
        width, topics, kernel = len(self.alpha), self.topics, collapsed_e_step
        if not self.collapsed:
            kernel, topics, sweeps = mean_field_e_step, self._expected_topics(), MEAN_FIELD_SWEEPS
            tolerance = MEAN_FIELD_TOLERANCE * np.count_nonzero(self.alpha)
        gamma, scratch = aligned(len(shard), width), scratch_for(shard.csr, width)
        kernel(shard.csr, topics, self.alpha, sweeps, float(tolerance), scratch, gamma, tally)
        return gamma

    def _expected_topics(self) -> Topics:
        n_rows, factor = len(self.topics.rows), np.float32(self.factor)
        table = aligned(n_rows, len(self.alpha))
        whole = self.topics._replace(eta=self.topics.eta * factor, scale=self.topics.scale / factor)
        expected_log_topics(whole, factor, table)
        return Topics(table, np.arange(n_rows, dtype=np.int32), np.float32(0), np.sign(self.alpha))


def no_tally() -> Tally:
    return Tally(np.zeros((0, 0), np.int32), np.zeros(0, np.float32))


@dataclass
class Lda:
    """Topics are Dirichlet with lambda = `factor` * counts + `eta`. alpha: (K,)."""

    counts: Counts
    alpha: Doubles
    eta: float
    collapsed: bool
    factor: float = 1.0

    @property
    def n_topics(self) -> int:
        return self.counts.n_topics

    @property
    def n_rows(self) -> int:
        return len(self.counts.table)

    @property
    def components(self) -> Floats:
        """lambda: (K, terms)."""
        weights = self.counts.values * np.float32(self.factor)
        return np.add(weights, np.float32(self.eta), out=weights).T

    @property
    def topic_shares(self) -> Doubles:
        """Each topic's share of the training tokens."""
        totals = self.counts.totals[: self.n_topics]
        return totals / totals.sum()

    def select(self, rows: Ints, *, shared: bool) -> LdaParameters:
        alpha = np.zeros(len(self.counts.totals), np.float32)
        alpha[: self.n_topics] = self.alpha
        topics = self.counts.topics(rows, self.eta / self.factor, shared=shared)
        return LdaParameters(topics, alpha, self.collapsed, self.factor)
