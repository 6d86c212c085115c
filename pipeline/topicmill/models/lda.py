"""A trained LDA model, and its inference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.contract import State
from topicmill.models.counts import CountedTopics, Counts, pad
from topicmill.models.shards import Shard, no_tally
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
    """lambda = `factor` * (table + eta), for `topics`. alpha is padded with zeros."""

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
        n_rows = len(self.topics.rows)
        table = aligned(n_rows, len(self.alpha))
        expected_log_topics(self.topics, self.factor, table)
        return Topics(table, np.arange(n_rows, dtype=np.int32), np.float32(0), np.sign(self.alpha))


@dataclass(frozen=True)
class Lda(CountedTopics):
    """Topics are Dirichlet with lambda = counts + eta. alpha: (K,)."""

    alpha: Doubles
    collapsed: bool

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        counts = Counts.of(arrays["counts"])
        return cls(counts, float(arrays["eta"]), arrays["alpha"].copy(), bool(arrays["collapsed"]))

    def arrays(self) -> State:
        return {**super().arrays(), "alpha": self.alpha, "collapsed": np.array(self.collapsed)}

    def select(self, rows: Ints, *, shared: bool) -> LdaParameters:
        topics = self.counts.topics(rows, self.eta, shared=shared)
        return LdaParameters(topics, pad(self.alpha), self.collapsed, float(self.counts.factor))
