"""Training the correlated topic model from an LDA's topics, online or by batch EM."""

from dataclasses import replace
from functools import partial

import numpy as np

from topicmill.models.contract import Selector, varied
from topicmill.models.counts import Counts, State
from topicmill.models.ctm.logistic_normal import Gaussian, Moments
from topicmill.models.ctm.model import Ctm
from topicmill.models.ctm.sample import Sample
from topicmill.models.ctm.settings import CtmSettings
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import Step, StoppingRule
from topicmill.models.training.topic_updates import RobbinsMonro, WindowedAverage
from topicmill.models.warm_start.alignment import Alignment
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Offsets

WINDOW = 0.005  # shorter than LDA's, to let topics that have settled move again
MEMORY = 0.25  # the Gaussian is an average over this share of the steps so far
# A large corpus need not all be seen: so many times what tells the topics apart is enough. Its
# large steps divide that, and each is a whole step of EM for the Gaussian.
ENOUGH, LARGE_STEPS = 40, 8
_TABLES = 5  # LDA's, and the model to start from


class CtmLearner(Learner):
    model: Ctm

    def __init__(self, settings: CtmSettings, setup: Setup) -> None:
        documents, start, warm_start, _ = setup
        require_memory(start.counts.table.shape[0], start.n_topics, _TABLES)
        counts = Counts.of(start.counts.values)
        prior = Gaussian.like(Sample.of(start, documents), 1)
        self.model = Ctm(counts, settings.word_prior(start.n_topics), prior)
        self._is_batch, self._n_documents = settings.method == "batch", len(documents.split.train)
        self.shrinkage_variance = prior.shrinkage_variance
        self.update = (
            RobbinsMonro(counts, documents, len(documents), 0.0, 1.0, warm_start)
            if self._is_batch
            else WindowedAverage(counts, documents, documents.frequencies, None, warm_start, WINDOW)
        )
        self.batching, self.paths = self.update.batching, self.update.paths
        self.stopping = StoppingRule(settings.passes, min_checks=2)
        if isinstance(update := self.update, WindowedAverage):
            enough = min(ENOUGH * update.unit, update.entries)
            update.max_step = enough // LARGE_STEPS
            self.stopping = StoppingRule(settings.passes, 2, enough / update.entries)

    def start_from(self, old: Ctm, alignment: Alignment) -> None:
        counts = self.model.counts
        frequencies = counts.values.sum(axis=1, dtype=np.float64)
        alignment.copy_over(old.counts.table, counts.table)
        counts.rescale(frequencies)
        self.model.prior.start_from(old.prior, np.zeros(1, np.int32), alignment.renewed)

    def selector(self, step: Step) -> Selector:
        return partial(varied, self.model, strict=self._is_batch)

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        self.update.merge(block, step, threads)
        prior, moments = self.model.prior, Moments.unpack(statistics, self.model.n_topics)
        if not (n := moments.documents[0]):
            return
        is_whole = isinstance(self.update, RobbinsMonro) or self.update.is_large(step)
        rate = 1.0 if is_whole else 1 / (2 + MEMORY * step.index)
        shift = moments.residuals / n
        target = moments.covariance(shift, self._n_documents, self.shrinkage_variance)
        prior.means[:] += rate * shift
        prior.covariance[:] += rate * (target - prior.covariance)
        self.model = replace(self.model)  # forgets the old precision

    def state(self) -> State:
        prior = self.model.prior
        return {**self.model.counts.state(), "means": prior.means, "covariance": prior.covariance}
