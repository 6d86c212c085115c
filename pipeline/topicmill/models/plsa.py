"""A trained model of probabilistic latent semantic analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.contract import State
from topicmill.models.counts import CountedTopics, Counts
from topicmill.models.shards import Shard, no_tally
from topicmill_kernels.document import scratch_for
from topicmill_kernels.lanes import Doubles, Floats, Ints, Offsets, aligned
from topicmill_kernels.plsa import tempered_e_step, tempered_topics
from topicmill_kernels.shards import Tally, Topics

TRAINING_SWEEPS, INFERENCE_SWEEPS = 3, 25


@dataclass(frozen=True)
class PlsaParameters:
    topics: Topics
    temper: float

    def e_step(self, shard: Shard, tally: Tally, *own: Floats) -> Offsets:
        self._sweep(shard, own[0], TRAINING_SWEEPS, tally)
        return np.zeros(0, np.int64)

    def infer(self, shard: Shard) -> Floats:
        theta = np.tile(np.sign(self.topics.scale), (len(shard), 1))
        self._sweep(shard, theta, INFERENCE_SWEEPS, no_tally())
        return theta

    def _sweep(self, shard: Shard, theta: Floats, sweeps: int, tally: Tally) -> None:
        n_rows, live = len(self.topics.rows), np.sign(self.topics.scale)
        table = aligned(n_rows, len(live))
        tempered_topics(self.topics, self.temper, table)
        topics = Topics(table, np.arange(n_rows, dtype=np.int32), np.float32(0), live)
        scratch = scratch_for(shard.csr, len(live))
        tempered_e_step(shard.csr, topics, self.temper, sweeps, scratch, theta, tally)


@dataclass(frozen=True)
class Plsa(CountedTopics):
    """`eta` smooths the topics for new documents; training does without it."""

    temper: Doubles

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(Counts.of(arrays["counts"]), float(arrays["eta"]), arrays["temper"])

    def arrays(self) -> State:
        return {**super().arrays(), "temper": self.temper}

    def select(self, rows: Ints, *, shared: bool) -> PlsaParameters:
        return PlsaParameters(self.counts.topics(rows, self.eta, shared=shared), float(self.temper))
