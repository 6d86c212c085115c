"""What a model offers. A `Mixture` selects the `Parameters` that a shard's E-step needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, cast

import numpy as np

from topicmill.models.counts import Counts, State
from topicmill.models.data.shards import Shard
from topicmill.models.data.timeline import Timeline
from topicmill_kernels.models.shards import SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets, padded


class Parameters(Protocol):
    """The part of a model that one shard needs."""

    @property
    def topics(self) -> Topics: ...

    def e_step(self, shard: Shard, sstats: SufficientStatistics) -> Offsets:
        """Add expected counts to `sstats`, and return any other statistics.

        All are in fixed point, for the same bits on any number of workers. What the learner's
        `own` gives for the shard's documents comes as further arguments, to be changed in place.
        """

    def infer(self, shard: Shard) -> Floats:
        """Numbers proportional to each document's topic shares: (documents, padded K)."""


class Model(Protocol):
    """All that a model of any kind has."""

    @classmethod
    def from_arrays(cls, arrays: State) -> Self: ...

    def arrays(self) -> State:
        """All that is stored."""

    @property
    def n_topics(self) -> int: ...

    @property
    def components(self) -> Floats: ...

    @property
    def weights(self) -> Floats:
        """Positive numbers that rank each topic's terms, over all time: (K, terms)."""

    @property
    def topic_shares(self) -> Doubles: ...


@dataclass(frozen=True)
class Mixture(ABC):
    """A model whose topics, over all time, are proportional to `counts` + `eta`: (terms, K)."""

    counts: Counts
    eta: float
    timeline: Timeline | None = field(default=None, kw_only=True)

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: State) -> Self: ...

    @abstractmethod
    def select(self, shard: Shard) -> Parameters:
        """Parameters for the shard's rows and time slice."""

    def arrays(self) -> State:
        return {"counts": self.counts.values, "eta": np.array(self.eta)}

    @property
    def n_topics(self) -> int:
        return self.counts.n_topics

    @property
    def sstats_shape(self) -> tuple[int, int]:
        """Of the table that E-steps add their counts to."""
        return len(self.counts.table), padded(self.n_topics)

    @property
    def size(self) -> int:
        """About how many numbers it takes to send the model."""
        return self.counts.table.size

    @property
    def components(self) -> Floats:
        return self.weights

    @property
    def weights(self) -> Floats:
        return self.counts.smoothed(self.eta)

    @property
    def topic_shares(self) -> Doubles:
        totals = self.counts.totals[: self.n_topics]
        return totals / totals.sum()

    @property
    def timeless(self) -> "Mixture":
        """The model for documents that have no time."""
        return self


Selector = Callable[[Shard], Parameters]


def varied(model: Mixture, shard: Shard, **changes: Any) -> Parameters:
    """The model's parameters, with `changes` for training."""
    return replace(cast(Any, model.select(shard)), **changes)
