"""A trained dynamic topic model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State, pad, select_rows
from topicmill.models.ctm.logistic_normal import Gaussian, GaussianParameters
from topicmill.models.ctm.model import Ctm
from topicmill.models.data.timeline import Timeline
from topicmill_kernels.models.logistic_normal import Prior
from topicmill_kernels.models.shards import Topics
from topicmill_kernels.vector.arrays import Doubles, Floats, Ints, Offsets

_TIME_KINDS = "date", "number", "order"  # stored by position


@dataclass(frozen=True)
class Drift:
    """The variance of one median gap's step: of each topic's words (K,), and of the mean shares."""

    words: Doubles
    shares: Doubles


@dataclass(frozen=True)
class SliceCounts:
    """What each slice held: documents (T,), topics' tokens (T, K), terms' tokens (T, terms)."""

    documents: Offsets
    topic_tokens: Doubles
    term_tokens: Floats


@dataclass(frozen=True)
class Dtm(Mixture):
    """chances: (T, terms, padded K), the expected p(term | topic) in each slice.

    deviations: (T, terms, K), the posterior standard deviation of its logarithm.
    counts: over all slices, for documents that have no time.
    """

    probabilities: Floats
    deviations: NDArray[np.float16]
    prior: Gaussian
    drift: Drift
    slice_counts: SliceCounts
    timeline: Timeline = field(kw_only=True)

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(
            Counts.of(arrays["counts"]),
            float(arrays["eta"]),
            pad(arrays["chances"]),
            arrays["deviations"],
            Gaussian(arrays["means"], arrays["covariance"]),
            Drift(arrays["chain_variances"], arrays["mean_variance"]),
            SliceCounts(arrays["documents"], arrays["topic_tokens"], arrays["term_tokens"]),
            timeline=Timeline(
                _TIME_KINDS[arrays["time_kind"]], arrays["starts"], arrays["centres"]
            ),
        )

    def arrays(self) -> State:
        return {
            "time_kind": np.array(_TIME_KINDS.index(self.timeline.kind)),
            "starts": self.timeline.starts,
            "centres": self.timeline.centres,
            "chances": self.probabilities[:, :, : self.n_topics],
            "deviations": self.deviations,
            "means": self.prior.means,
            "covariance": self.prior.covariance,
            "chain_variances": self.drift.words,
            "mean_variance": self.drift.shares,
            **vars(self.slice_counts),
            **super().arrays(),
        }

    @property
    def components(self) -> Floats:
        """(T, K, terms), as a view."""
        return self.probabilities[:, :, : self.n_topics].transpose(0, 2, 1)

    @property
    def prevalence(self) -> Doubles:
        """Each topic's share of each slice's tokens: (T, K). Empty slices are interpolated."""
        tokens, centres = self.slice_counts.topic_tokens, self.timeline.centres
        filled = self.slice_counts.documents > 0
        shares = tokens[filled] / tokens[filled].sum(axis=1, keepdims=True)
        return np.stack([np.interp(centres, centres[filled], path) for path in shares.T], axis=1)

    @cached_property
    def timeless(self) -> Ctm:
        """The model averaged over time."""
        mean = np.average(self.prior.means, axis=0, weights=self.slice_counts.documents)
        return Ctm(self.counts, self.eta, Gaussian(mean[None], self.prior.covariance))

    @cached_property
    def _kernel_prior(self) -> Prior:
        return self.prior.for_kernels()

    def select(self, rows: Ints, *, shared: bool) -> GaussianParameters:
        table = self.probabilities.reshape(self.n_rows, -1)
        topics = Topics(table, rows, np.float32(0), np.sign(self._kernel_prior.diagonal))
        return GaussianParameters(select_rows(topics, shared=shared), self._kernel_prior)
