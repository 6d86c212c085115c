"""Training the correlated topic model from an LDA's topics, online or by batch EM."""

from dataclasses import replace

import numpy as np

from topicmill.models.contract import Model, State
from topicmill.models.counts import Counts
from topicmill.models.ctm import Ctm
from topicmill.models.documents import Documents
from topicmill.models.heritage import Heritage, rescale
from topicmill.models.logistic_normal import Gaussian, GaussianParameters, Moments
from topicmill.models.memory import require_memory
from topicmill.models.sample import Sample
from topicmill.models.schedule import Step, StoppingRule
from topicmill.models.topic_updates import Past, RobbinsMonro, TopicUpdate, WindowedAverage
from topicmill.runtime.workers import Threads
from topicmill.settings.models import CtmSettings
from topicmill_kernels.lanes import Ints, Offsets
from topicmill_kernels.shards import Block

WINDOW = 0.005  # shorter than LDA's, to let topics that have settled move again
MEMORY = 0.25  # the Gaussian is an average over this share of the steps so far
_TABLES = 5  # LDA's, and the model to start from


class CtmLearner:
    def __init__(
        self,
        settings: CtmSettings,
        documents: Documents,
        start: Model,
        past: Past,
        threads: Threads,
    ) -> None:
        require_memory(start.counts.table.shape[0], start.n_topics, _TABLES)
        counts, shares = (
            Counts.of(start.counts.values),
            Gaussian.like(Sample.of(start, documents), 1),
        )
        self._model = Ctm(counts, settings.word_prior(start.n_topics), shares)
        self._is_batch, self._n_documents = settings.method == "batch", len(documents.split.train)
        self.imagined_variance = shares.imagined_variance
        self.update: TopicUpdate = (
            RobbinsMonro(counts, documents, len(documents), 0.0, 1.0, past)
            if self._is_batch
            else WindowedAverage(counts, documents, documents.frequencies, None, past, WINDOW)
        )
        self.batching = self.update.batching
        self.stopping = StoppingRule(settings.passes, fewest_checks=2)

    @property
    def model(self) -> Ctm:
        return self._model

    def inherit(self, old: Ctm, heritage: Heritage) -> None:
        counts = self.model.counts
        frequencies = counts.values.sum(axis=1, dtype=np.float64)
        heritage.hand_down(old.counts.table, counts.table)
        rescale(counts, frequencies)
        self.model.shares.inherit(old.shares, np.zeros(1, np.int32), heritage.renewed)

    def select(self, rows: Ints, step: Step, *, shared: bool) -> GaussianParameters:
        return replace(self.model.select(rows, shared=shared), strict=self._is_batch)

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        self.update.merge(block, step, threads)

    def m_step(self, statistics: Offsets, step: Step, threads: Threads) -> None:
        self.update.finish(step)
        shares, moments = self.model.shares, Moments.unpack(statistics, self.model.n_topics)
        if not (n := moments.documents[0]):
            return
        rate = 1.0 if self._is_batch else 1 / (2 + MEMORY * step.index)
        shift = moments.residuals / n
        target = moments.covariance(shift, self._n_documents, self.imagined_variance)
        shares.means[:] += rate * shift
        shares.covariance[:] += rate * (target - shares.covariance)
        self._model = replace(self._model)  # forgets the old precision

    def state(self) -> State:
        shares = self.model.shares
        return {**self.model.counts.state(), "means": shares.means, "covariance": shares.covariance}

    def result(self) -> Ctm:
        self.model.counts.settle()
        return self.model
