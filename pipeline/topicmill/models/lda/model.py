"""A trained LDA model, and its inference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State, pad
from topicmill.models.data.shards import Shard, no_sstats
from topicmill_kernels.models.collapsed import collapsed_e_step
from topicmill_kernels.models.dirichlet import add_prior_statistics
from topicmill_kernels.models.document import scratch_for
from topicmill_kernels.models.mean_field import expected_log_topics, mean_field_e_step
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.models.top_l import MAX_CELLS, room_for, top_l_e_step
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets, aligned

TRAINING_SWEEPS = 3  # topics will move anyway, so documents need not settle
TOP_L_FROM = 300  # topics; with fewer, sweeping all of them is as quick
INFERENCE_SWEEPS, INFERENCE_TOLERANCE = 50, 0.004  # these shares are results, so they settle
MEAN_FIELD_SWEEPS, MEAN_FIELD_TOLERANCE = 100, 1e-3  # Hoffman's, as a mean over topics


def min_terms_for_top_l(alpha: Floats) -> float:
    """The top L topics lack most of the prior, which only a long document can do without."""
    return max(150, 25 * float(alpha.sum()))


@dataclass(frozen=True)
class LdaParameters:
    """lambda = `factor` * (table + eta), for `topics`. alpha is padded with zeros."""

    topics: Topics
    alpha: Floats
    collapsed: bool
    factor: float
    top_l: bool

    def e_step(self, shard: Shard, sstats: SufficientStatistics) -> Offsets:
        if self.top_l:
            gamma = self._top_l_gamma(shard.csr, sstats)
        else:
            gamma = self._gamma(shard.csr, sstats, TRAINING_SWEEPS, 0.0)
        statistics = np.zeros(len(self.alpha) + 1, np.int64)
        add_prior_statistics(gamma, self.alpha, statistics)
        return statistics

    def infer(self, shard: Shard) -> Floats:
        return self._gamma(shard.csr, no_sstats(), INFERENCE_SWEEPS, INFERENCE_TOLERANCE)

    def _top_l_gamma(self, csr: Csr, sstats: SufficientStatistics) -> Floats:
        gamma, lengths = aligned(len(csr.indptr) - 1, len(self.alpha)), np.diff(csr.indptr)
        is_short = lengths < min_terms_for_top_l(self.alpha)
        if not is_short.all():
            room = room_for(csr, self.topics)
            top_l_e_step(
                csr, self.topics, self.alpha, TRAINING_SWEEPS, ~is_short, room, gamma, sstats
            )
        own = is_short.repeat(lengths)
        rest = Csr(np.append(0, lengths[is_short].cumsum()), csr.terms[own], csr.counts[own])
        gamma[is_short] = self._gamma(rest, sstats, TRAINING_SWEEPS, 0.0)
        return gamma

    def _gamma(
        self, csr: Csr, sstats: SufficientStatistics, sweeps: int, tolerance: float
    ) -> Floats:
        width, topics, kernel = len(self.alpha), self.topics, collapsed_e_step
        if not self.collapsed:
            kernel, topics, sweeps = mean_field_e_step, self._expected_topics(), MEAN_FIELD_SWEEPS
            tolerance = MEAN_FIELD_TOLERANCE * np.count_nonzero(self.alpha)
        gamma, scratch = aligned(len(csr.indptr) - 1, width), scratch_for(csr, width)
        kernel(csr, topics, self.alpha, sweeps, float(tolerance), scratch, gamma, sstats)
        return gamma

    def _expected_topics(self) -> Topics:
        n_rows = len(self.topics.rows)
        table = aligned(n_rows, len(self.alpha))
        expected_log_topics(self.topics, self.factor, table)
        return Topics(table, np.arange(n_rows, dtype=np.int32), np.float32(0), np.sign(self.alpha))


@dataclass(frozen=True)
class Lda(Mixture):
    """Topics are Dirichlet with lambda = counts + eta. alpha: (K,)."""

    alpha: Doubles
    collapsed: bool

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        counts = Counts.of(arrays["counts"])
        return cls(counts, float(arrays["eta"]), arrays["alpha"].copy(), bool(arrays["collapsed"]))

    def arrays(self) -> State:
        return {**super().arrays(), "alpha": self.alpha, "collapsed": np.array(self.collapsed)}

    def merge(self, kept: int, gone: int) -> None:
        """Add one topic's counts and prior to another's, in place, and leave it with none."""
        for values in self.counts.table, self.counts.totals, self.alpha:
            values[..., kept] += values[..., gone]
            values[..., gone] = 0

    @property
    def suits_top_l(self) -> bool:
        is_wide = bool(np.count_nonzero(self.alpha) >= TOP_L_FROM)
        return self.collapsed and is_wide and self.counts.table.size < MAX_CELLS

    def select(self, shard: Shard) -> LdaParameters:
        topics = self.counts.topics(shard.rows, self.eta)
        factor = float(self.counts.factor)
        return LdaParameters(topics, pad(self.alpha), self.collapsed, factor, self.suits_top_l)
