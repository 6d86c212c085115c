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
from topicmill_kernels.shards import Csr, Tally, Topics
from topicmill_kernels.shortlist import MOST_CELLS, room_for, shortlisted_e_step

TRAINING_SWEEPS = 3
SHORTLIST_FROM = 300  # topics
INFERENCE_SWEEPS, INFERENCE_TOLERANCE = 50, 0.004
MEAN_FIELD_SWEEPS, MEAN_FIELD_TOLERANCE = 100, 1e-3  # Hoffman's, as a mean over topics


def fewest_to_shortlist(alpha: Floats) -> float:
    """A shortlist drops most of the prior, which only a document of many terms can do without."""
    return max(150, 25 * float(alpha.sum()))


@dataclass(frozen=True)
class LdaParameters:
    """lambda = `factor` * (table + eta), for `topics`. alpha is padded with zeros."""

    topics: Topics
    alpha: Floats
    collapsed: bool
    factor: float
    shortlists: bool

    def e_step(self, shard: Shard, tally: Tally) -> Offsets:
        if self.shortlists:
            gamma = self._shortlisted_gamma(shard.csr, tally)
        else:
            gamma = self._gamma(shard.csr, tally, TRAINING_SWEEPS, 0.0)
        statistics = np.zeros(len(self.alpha) + 1, np.int64)
        add_prior_statistics(gamma, self.alpha, statistics)
        return statistics

    def infer(self, shard: Shard) -> Floats:
        return self._gamma(shard.csr, no_tally(), INFERENCE_SWEEPS, INFERENCE_TOLERANCE)

    def _shortlisted_gamma(self, csr: Csr, tally: Tally) -> Floats:
        gamma, lengths = aligned(len(csr.indptr) - 1, len(self.alpha)), np.diff(csr.indptr)
        is_short = lengths < fewest_to_shortlist(self.alpha)
        if not is_short.all():
            room = room_for(csr, self.topics)
            shortlisted_e_step(
                csr, self.topics, self.alpha, TRAINING_SWEEPS, ~is_short, room, gamma, tally
            )
        own = is_short.repeat(lengths)
        rest = Csr(np.append(0, lengths[is_short].cumsum()), csr.terms[own], csr.counts[own])
        gamma[is_short] = self._gamma(rest, tally, TRAINING_SWEEPS, 0.0)
        return gamma

    def _gamma(self, csr: Csr, tally: Tally, sweeps: int, tolerance: float) -> Floats:
        width, topics, kernel = len(self.alpha), self.topics, collapsed_e_step
        if not self.collapsed:
            kernel, topics, sweeps = mean_field_e_step, self._expected_topics(), MEAN_FIELD_SWEEPS
            tolerance = MEAN_FIELD_TOLERANCE * np.count_nonzero(self.alpha)
        gamma, scratch = aligned(len(csr.indptr) - 1, width), scratch_for(csr, width)
        kernel(csr, topics, self.alpha, sweeps, float(tolerance), scratch, gamma, tally)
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
        is_wide = np.count_nonzero(self.alpha) >= SHORTLIST_FROM
        shortlists = self.collapsed and is_wide and self.counts.table.size < MOST_CELLS
        factor = float(self.counts.factor)
        return LdaParameters(topics, pad(self.alpha), self.collapsed, factor, bool(shortlists))
