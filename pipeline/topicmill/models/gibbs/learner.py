"""Training LDA by collapsed Gibbs sampling: a burn-in that learns the priors, then an average."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts, State, pad
from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import Shard
from topicmill.models.gibbs.settings import GibbsSettings
from topicmill.models.lda.learner import MAX_ALPHA, MIN_ALPHA
from topicmill.models.lda.model import Lda
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import Step, StoppingRule, fixed_batches
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.gibbs import UNASSIGNED, Sampler, add_moves, resample
from topicmill_kernels.models.shards import Block, SufficientStatistics
from topicmill_kernels.vector.arrays import Offsets, aligned, padded

STEPS_PER_PASS = 12  # a corpus of no more documents is sampled exactly, one at a time
BURN_IN, MIN_SAMPLES = 10, 40  # sweeps; few are dropped, since the start is a trained LDA
_MAX_TOKENS_IN_DOCUMENT = 2**24  # float32 counts are exact up to here
_TABLES = 6  # LDA's, the start's rounded counts, and the draws


@dataclass(frozen=True)
class GibbsParameters:
    topics: Sampler
    stream: int

    def select(self, shard: Shard) -> Self:
        return replace(self, topics=self.topics._replace(rows=shard.rows))

    def e_step(
        self, shard: Shard, sstats: SufficientStatistics, *own: NDArray[np.int16]
    ) -> Offsets:
        tables = np.zeros(len(self.topics.alpha), np.int64)
        stream = self.stream + int(shard.documents[0])
        resample(shard.csr, self.topics, stream, own[0], sstats.counts, tables)
        return tables


class GibbsLearner(Learner):
    """The first pass draws from the starting model; `_table` holds the draws from then on."""

    def __init__(self, settings: GibbsSettings, setup: Setup) -> None:
        documents, start, _, _ = setup
        train, n_terms, n_topics = documents.split.train, documents.n_terms, start.n_topics
        self._lengths = np.concatenate(
            [_lengths(documents, part) for part in documents.pieces(train)]
        )
        self._offsets = np.concatenate([[0], self._lengths.cumsum()])
        tokens_as_tables = self._offsets[-1] / (2 * n_terms * padded(n_topics))
        require_memory(n_terms, n_topics, _TABLES + tokens_as_tables)
        self._settings, self._train = settings, train
        self.assignments = np.full(self._offsets[-1], UNASSIGNED, np.int16)
        self._first = np.rint(start.counts.table).astype(np.int32)
        self._table = aligned(*self._first.shape, dtype=np.int32)
        self._totals, self._first_totals = np.zeros(padded(n_topics)), self._first.sum(axis=0)
        self._tables = np.zeros(padded(n_topics), np.int64)
        self._alpha = np.full(n_topics, settings.alpha) if settings.alpha else start.alpha.copy()
        self._eta = np.array(settings.word_prior(n_topics))
        self._average = Counts.zeros(n_terms, n_topics)
        self._burn_in = (
            settings.burn_in
            if settings.burn_in is not None
            else min(BURN_IN, (settings.passes or 2 * BURN_IN) // 2)
        )
        self._salt = int(np.random.SeedSequence(settings.seed).generate_state(1)[0]) << 30
        self.batching = fixed_batches(-(-len(train) // STEPS_PER_PASS))
        self.stopping = StoppingRule(settings.passes, self._burn_in + MIN_SAMPLES)

    @property
    def model(self) -> Lda:  # type: ignore[override]
        return Lda(self._average, float(self._eta), self._alpha, collapsed=True)

    def own(self, documents: range) -> tuple[NDArray[np.int16]]:
        first, last = (
            self._offsets[d - self._train.start] for d in (documents.start, documents.stop)
        )
        return (self.assignments[first:last],)

    def selector(self, step: Step) -> Any:
        is_first = step.passes <= 1
        table, totals = (
            (self._first, self._first_totals) if is_first else (self._table, self._totals)
        )
        totals = (totals + len(self._table) * self._eta).astype(np.float32)
        sampler = Sampler(
            table, np.zeros(0, np.int32), np.float32(self._eta), totals, pad(self._alpha)
        )
        return GibbsParameters(sampler, self._salt + step.index * self._train.stop).select

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        changes = aligned(threads.count, len(self._totals), dtype=np.int32)
        threads.map(
            lambda i: add_moves(block, self._table, changes[i], i, len(changes)),
            range(len(changes)),
        )
        self._totals += changes.sum(axis=0)
        self._tables += statistics
        if step.documents.stop < self._train.stop:
            return
        n_samples = round(step.passes) - self._burn_in
        if n_samples <= 0:
            self._learn_priors()
        self._tables[:] = 0
        rate, average = np.float32(1 / max(n_samples, 1)), self._average.table

        def blend(start: int) -> None:
            rows = slice(start, start + 4096)
            average[rows] += rate * (self._table[rows].astype(np.float32) - average[rows])

        threads.map(blend, range(0, len(average), 4096))
        self._average.totals[:] += rate * (self._totals - self._average.totals)

    def _learn_priors(self) -> None:
        """A step of Minka's fixed point for each prior that was not given."""
        alpha, eta, n_topics = self._alpha, float(self._eta), len(self._alpha)
        if self._settings.alpha is None and n_topics > 1:
            rise = np.sum(digamma(alpha.sum() + self._lengths) - digamma(alpha.sum()))
            alpha[:] = np.clip(self._tables[:n_topics] / FIXED_POINT / rise, MIN_ALPHA, MAX_ALPHA)
        if self._settings.eta is None:
            cells, mass = self._table[self._table > 0], len(self._table) * eta
            values, repeats = np.unique(cells, return_counts=True)
            tables = eta * repeats @ (digamma(values + eta) - digamma(eta))
            rise = np.sum(digamma(self._totals[:n_topics] + mass) - digamma(mass))
            self._eta[...] = np.clip(tables / (len(self._table) * rise), 1e-4, 10)

    def state(self) -> State:
        sampled = {"assignments": self.assignments, "sampled": self._table, "sums": self._totals}
        priors = {"alpha": self._alpha, "eta": self._eta, "tables": self._tables}
        return {**self._average.state(), **sampled, **priors}


def _lengths(documents: Documents, part: range) -> Offsets:
    counts = documents.matrix(part)
    lengths = counts.sum(axis=1, dtype=np.float64)
    if (counts.data % 1).any() or lengths.max() > _MAX_TOKENS_IN_DOCUMENT:
        raise TopicmillError(
            f"Gibbs sampling needs whole counts, and at most {_MAX_TOKENS_IN_DOCUMENT:,} tokens "
            "in a document. Train an lda instead."
        )
    return lengths.astype(np.int64)
