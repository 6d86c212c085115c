"""A trained model of probabilistic latent semantic analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State
from topicmill.models.data.shards import Shard, no_sstats
from topicmill_kernels.models.document import scratch_for
from topicmill_kernels.models.plsa import tempered_e_step, tempered_topics
from topicmill_kernels.models.shards import SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets, aligned

TRAINING_SWEEPS, INFERENCE_SWEEPS = 3, 25  # training goes on from the shares of the last pass


@dataclass(frozen=True)
class PlsaParameters:
    topics: Topics
    temper: float

    def e_step(self, shard: Shard, sstats: SufficientStatistics, *own: Floats) -> Offsets:
        self._sweep(shard, own[0], TRAINING_SWEEPS, sstats)
        return np.zeros(0, np.int64)

    def infer(self, shard: Shard) -> Floats:
        theta = np.tile(np.sign(self.topics.scale), (len(shard), 1))
        self._sweep(shard, theta, INFERENCE_SWEEPS, no_sstats())
        return theta

    def _sweep(
        self, shard: Shard, theta: Floats, sweeps: int, sstats: SufficientStatistics
    ) -> None:
        n_rows, live = len(self.topics.rows), np.sign(self.topics.scale)
        table = aligned(n_rows, len(live))
        tempered_topics(self.topics, self.temper, table)
        topics = Topics(table, np.arange(n_rows, dtype=np.int32), np.float32(0), live)
        scratch = scratch_for(shard.csr, len(live))
        tempered_e_step(shard.csr, topics, self.temper, sweeps, scratch, theta, sstats)


@dataclass(frozen=True)
class Plsa(Mixture):
    """`eta` smooths the topics for new documents; training does without it."""

    temper: Doubles

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(Counts.of(arrays["counts"]), float(arrays["eta"]), arrays["temper"])

    def arrays(self) -> State:
        return {**super().arrays(), "temper": self.temper}

    def select(self, shard: Shard) -> PlsaParameters:
        return PlsaParameters(self.counts.topics(shard.rows, self.eta), float(self.temper))
