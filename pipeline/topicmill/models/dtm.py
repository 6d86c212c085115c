"""A trained dynamic topic model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Model, State
from topicmill.models.counts import Counts, pad, select_rows
from topicmill.models.ctm import Ctm
from topicmill.models.logistic_normal import Gaussian, GaussianParameters
from topicmill.models.timeline import Timeline, Times
from topicmill_kernels.lanes import Doubles, Floats, Ints, Offsets
from topicmill_kernels.logistic_normal import Prior
from topicmill_kernels.shards import Topics

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

_TIME_KINDS = "date", "number", "order"  # stored by position


@dataclass(frozen=True)
class Drift:
    """The variance of one median gap's step: of each topic's words (K,), and of the mean shares."""

    words: Doubles
    shares: Doubles


@dataclass(frozen=True)
class Evidence:
    """What each slice held: documents (T,), topics' tokens (T, K), terms' tokens (T, terms)."""

    documents: Offsets
    topic_tokens: Doubles
    term_tokens: Floats


@dataclass(frozen=True)
class Dtm:
    """chances: (T, terms, padded K), the expected p(term | topic) in each slice.

    deviations: (T, terms, K), the posterior standard deviation of its logarithm.
    counts: over all slices, for documents that have no time.
    """

    timeline: Timeline
    chances: Floats
    deviations: NDArray[np.float16]
    shares: Gaussian
    drift: Drift
    evidence: Evidence
    counts: Counts
    eta: float

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(
            Timeline(_TIME_KINDS[arrays["time_kind"]], arrays["starts"], arrays["centres"]),
            pad(arrays["chances"]),
            arrays["deviations"],
            Gaussian(arrays["means"], arrays["covariance"]),
            Drift(arrays["chain_variances"], arrays["mean_variance"]),
            Evidence(arrays["documents"], arrays["topic_tokens"], arrays["term_tokens"]),
            Counts.of(arrays["counts"]),
            float(arrays["eta"]),
        )

    def arrays(self) -> State:
        return {
            "time_kind": np.array(_TIME_KINDS.index(self.timeline.kind)),
            "starts": self.timeline.starts,
            "centres": self.timeline.centres,
            "chances": self.chances[:, :, : self.n_topics],
            "deviations": self.deviations,
            "means": self.shares.means,
            "covariance": self.shares.covariance,
            "chain_variances": self.drift.words,
            "mean_variance": self.drift.shares,
            **vars(self.evidence),
            "counts": self.counts.values,
            "eta": np.array(self.eta),
        }

    @property
    def n_topics(self) -> int:
        return self.counts.n_topics

    @property
    def n_rows(self) -> int:
        return self.chances.shape[0] * self.chances.shape[1]

    @property
    def components(self) -> Floats:
        """(T, K, terms), as a view."""
        return self.chances[:, :, : self.n_topics].transpose(0, 2, 1)

    @property
    def prevalence(self) -> Doubles:
        """Each topic's share of each slice's tokens: (T, K). Empty slices are interpolated."""
        tokens, centres = self.evidence.topic_tokens, self.timeline.centres
        filled = self.evidence.documents > 0
        shares = tokens[filled] / tokens[filled].sum(axis=1, keepdims=True)
        return np.stack([np.interp(centres, centres[filled], path) for path in shares.T], axis=1)

    @cached_property
    def timeless(self) -> Ctm:
        """The model averaged over time."""
        mean = np.average(self.shares.means, axis=0, weights=self.evidence.documents)
        return Ctm(self.counts, self.eta, Gaussian(mean[None], self.shares.covariance))

    @cached_property
    def _prior(self) -> Prior:
        return self.shares.prior()

    def select(self, rows: Ints, *, shared: bool) -> GaussianParameters:
        table = self.chances.reshape(self.n_rows, -1)
        topics = Topics(table, rows, np.float32(0), np.sign(self._prior.diagonal))
        return GaussianParameters(select_rows(topics, shared=shared), self._prior)


def stored_times(model: Model, corpus: "Corpus") -> Times | None:
    """The corpus's times in stored order, if `model` is a DTM that can place them."""
    if isinstance(model, Dtm) and model.timeline.can_place(corpus.time_kind):
        return Times.of(corpus.stored.times, corpus.time_kind)
    return None
