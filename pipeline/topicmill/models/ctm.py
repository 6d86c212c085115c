"""A trained correlated topic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from topicmill.models.contract import State
from topicmill.models.counts import Counts
from topicmill.models.logistic_normal import Gaussian, GaussianParameters
from topicmill_kernels.lanes import Floats, Ints
from topicmill_kernels.logistic_normal import Prior


@dataclass(frozen=True)
class Ctm:
    """Topics are proportional to counts + `eta`; `shares` has a single mean."""

    counts: Counts
    eta: float
    shares: Gaussian

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        shares = Gaussian(arrays["mean"][None], arrays["covariance"])
        return cls(Counts.of(arrays["counts"]), float(arrays["eta"]), shares)

    def arrays(self) -> State:
        return {
            "counts": self.counts.values,
            "eta": np.array(self.eta),
            "mean": self.shares.means[0],
            "covariance": self.shares.covariance,
        }

    @property
    def n_topics(self) -> int:
        return self.counts.n_topics

    @property
    def n_rows(self) -> int:
        return len(self.counts.table)

    @property
    def components(self) -> Floats:
        return self.counts.smoothed(self.eta)

    @cached_property
    def _prior(self) -> Prior:
        return self.shares.prior()

    def select(self, rows: Ints, *, shared: bool) -> GaussianParameters:
        topics = self.counts.topics(rows, self.eta, shared=shared)
        return GaussianParameters(topics, self._prior)
