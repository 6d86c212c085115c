"""A trained correlated topic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State
from topicmill.models.ctm.correlations import correlations
from topicmill.models.ctm.logistic_normal import Gaussian, GaussianParameters
from topicmill_kernels.models.logistic_normal import Prior
from topicmill_kernels.vector.arrays import Doubles, Ints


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
        return self.prior.for_kernels()

    def select(self, rows: Ints, *, shared: bool) -> GaussianParameters:
        topics = self.counts.topics(rows, self.eta, shared=shared)
        return GaussianParameters(topics, self._kernel_prior)
