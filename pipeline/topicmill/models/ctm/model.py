"""A trained correlated topic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State
from topicmill.models.ctm.correlations import correlations
from topicmill.models.ctm.logistic_normal import Gaussian, GaussianParameters
from topicmill.models.data.shards import Shard
from topicmill_kernels.models.logistic_normal import Prior
from topicmill_kernels.vector.arrays import Doubles


@dataclass(frozen=True)
class Ctm(Mixture):
    """`prior` has a single mean."""

    prior: Gaussian

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        prior = Gaussian(arrays["mean"][None], arrays["covariance"])
        return cls(Counts.of(arrays["counts"]), float(arrays["eta"]), prior)

    def arrays(self) -> State:
        prior = {"mean": self.prior.means[0], "covariance": self.prior.covariance}
        return {**super().arrays(), **prior}

    @cached_property
    def correlations(self) -> Doubles:
        return correlations(self.prior.centred_covariance)

    @cached_property
    def _kernel_prior(self) -> Prior:
        return self.prior.for_kernels()[0]

    def select(self, shard: Shard) -> GaussianParameters:
        topics = self.counts.topics(shard.rows, self.eta)
        return GaussianParameters(topics, self._kernel_prior)
