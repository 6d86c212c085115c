"""A trained dynamic topic model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topicmill.models.contract import Mixture
from topicmill.models.counts import Counts, State, pad
from topicmill.models.ctm.logistic_normal import Gaussian, GaussianParameters
from topicmill.models.ctm.model import Ctm
from topicmill.models.data.shards import Shard
from topicmill.models.data.timeline import Timeline
from topicmill.models.dtm.chains import Chains
from topicmill_kernels.models.logistic_normal import Prior
from topicmill_kernels.models.shards import SufficientStatistics, Topics
from topicmill_kernels.models.slices import add_by_chain, fill_slice
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets, padded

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
    """The expected p(term | topic) in slice t is probabilities[t, chain], where there is a chain.

    Elsewhere it is (counts + eta) * scales[t, topic]. The counts are over all slices, and also
    serve documents that have no time. deviations: of each probability's logarithm.
    """

    chains: Chains
    probabilities: Floats
    deviations: NDArray[np.float16]
    scales: Doubles
    prior: Gaussian
    drift: Drift
    slice_counts: SliceCounts
    timeline: Timeline = field(kw_only=True)

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        if "chances" in arrays:
            arrays = _from_version_1(arrays)
        return cls(
            Counts.of(arrays["counts"]),
            float(arrays["eta"]),
            Chains(arrays["chain_starts"], arrays["chain_topics"]),
            arrays["chain_probabilities"],
            arrays["chain_deviations"],
            arrays["scales"],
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
            "chain_starts": self.chains.starts,
            "chain_topics": self.chains.topics,
            "chain_probabilities": self.probabilities,
            "chain_deviations": self.deviations,
            "scales": self.scales,
            "means": self.prior.means,
            "covariance": self.prior.covariance,
            "chain_variances": self.drift.words,
            "mean_variance": self.drift.shares,
            **vars(self.slice_counts),
            **super().arrays(),
        }

    @property
    def sstats_shape(self) -> tuple[int, int]:
        """For each slice, its chains' counts and then its terms'."""
        return len(self.timeline), padded(len(self.chains) + len(self.counts.table))

    @property
    def size(self) -> int:
        return super().size + self.probabilities.size

    @property
    def components(self) -> Floats:
        """(T, K, terms), which is far larger than the model."""
        tables = np.empty((len(self.timeline), *self.counts.values.shape), np.float32)
        for t, table in enumerate(tables):
            table[:] = self.at(t).T
        return tables.transpose(0, 2, 1)

    def at(self, t: int) -> Floats:
        """The topics in one slice: (K, terms)."""
        table = self.weights
        table *= self.scales[t].astype(np.float32)[:, None]
        table.T[self.chains.cells] = self.probabilities[t, : len(self.chains)]
        return table

    def of_term(self, term: int) -> tuple[Doubles, Doubles]:
        """Its probability in each slice and topic, and the deviation of the logarithm: (T, K).

        Without a chain, the path is as unsure as the walk itself, from the middle slice outwards.
        """
        own, counts = self.chains.of_term(term), self.counts.values[term] + self.eta
        elapsed = np.cumsum([0, *self.timeline.gaps])
        walked = np.outer(np.abs(elapsed - elapsed[len(elapsed) // 2]), self.drift.words)
        probabilities, deviations = counts * self.scales, np.sqrt(1 / (1 + counts) + walked)
        probabilities[:, self.chains.topics[own]] = self.probabilities[:, own]
        deviations[:, self.chains.topics[own]] = self.deviations[:, own]
        return probabilities, deviations

    @cached_property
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
    def _kernel_priors(self) -> list[Prior]:
        return self.prior.for_kernels()

    def select(self, shard: Shard) -> "SliceParameters":
        t, table = (
            shard.time_slice,
            shard.buffers.empty("slice", len(shard.rows), padded(self.n_topics)),
        )
        static = Topics(self.counts.table, shard.rows, np.float32(self.eta), pad(self.scales[t]))
        fill_slice(
            static, self.chains.index, np.require(self.probabilities[t], None, ("C", "W")), table
        )
        prior, rows = self._kernel_priors[t], np.arange(len(table), dtype=np.int32)
        topics = Topics(table, rows, np.float32(0), np.sign(prior.diagonal))
        return SliceParameters(topics, prior, len(self.timeline), chains=self.chains)


@dataclass(frozen=True)
class SliceParameters(GaussianParameters):
    """`finest` is the largest of the statistics' units, in which topics' tokens are counted."""

    chains: Chains = field(kw_only=True)
    finest: float = 1.0

    def e_step(self, shard: Shard, sstats: SufficientStatistics) -> Offsets:
        """Gives each slice's tokens by topic, and then the Gaussian's statistics."""
        counts = shard.buffers.empty("slice counts", *self.topics.table.shape, dtype=np.int32)
        counts.fill(0)
        moments = super().e_step(shard, sstats._replace(counts=counts))
        tokens, t = np.zeros((self.n_slices, counts.shape[1]), np.int64), shard.time_slice
        worth = (self.finest / sstats.units).astype(np.int64)
        add_by_chain(counts, shard.rows, self.chains.index, worth, sstats.counts[t], tokens[t])
        return np.concatenate([tokens.ravel(), moments])


def _from_version_1(arrays: State) -> State:
    """That had a chain for every term and topic."""
    n_slices, n_terms, n_topics = arrays["chances"].shape
    chains = Chains.everywhere(n_terms, n_topics)
    return {
        **arrays,
        "chain_starts": chains.starts,
        "chain_topics": chains.topics,
        "chain_probabilities": arrays["chances"].reshape(n_slices, -1),
        "chain_deviations": arrays["deviations"].reshape(n_slices, -1),
        "scales": np.zeros((n_slices, n_topics)),
    }
