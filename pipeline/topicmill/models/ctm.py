"""A trained correlated topic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from topicmill.models.contract import State
from topicmill.models.counts import CountedTopics, Counts
from topicmill.models.logistic_normal import Gaussian, GaussianParameters
from topicmill_kernels.lanes import Ints
from topicmill_kernels.logistic_normal import Prior


@dataclass(frozen=True)
class Ctm(CountedTopics):
    """`shares` has a single mean."""

    shares: Gaussian

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        shares = Gaussian(arrays["mean"][None], arrays["covariance"])
        return cls(Counts.of(arrays["counts"]), float(arrays["eta"]), shares)

    def arrays(self) -> State:
        shares = {"mean": self.shares.means[0], "covariance": self.shares.covariance}
        return {**super().arrays(), **shares}

    @cached_property
    def _prior(self) -> Prior:
        return self.shares.prior()

    def select(self, rows: Ints, *, shared: bool) -> GaussianParameters:
        topics = self.counts.topics(rows, self.eta, shared=shared)
        return GaussianParameters(topics, self._prior)
