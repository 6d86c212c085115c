"""Training LDA: online collapsed, by Hoffman's online update, or by batch EM."""

from dataclasses import replace
from functools import partial

import numpy as np

from topicmill.models.contract import Selector, varied
from topicmill.models.counts import Counts, State
from topicmill.models.data.documents import Documents
from topicmill.models.initialisation.seeding import (
    near_corpus,
    near_flat,
    seed_topics,
    seed_word_matrix,
)
from topicmill.models.lda.model import Lda
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import Step, StoppingRule
from topicmill.models.training.topic_updates import (
    MAX_WINDOW,
    RobbinsMonro,
    WarmStart,
    WindowedAverage,
)
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Doubles, Offsets

FIRST_ALPHA_SUM, MAX_FIRST_ALPHA = 10.0, 0.1  # a sparse start for any K
# The bounds keep digamma in range, and the rate averages alpha over a few noisy steps.
MIN_ALPHA, MAX_ALPHA, ALPHA_RATE = 1e-4, 1e3, 0.3
# Young topics rest on few tokens, so they are smoothed more: by this, fading out with age.
YOUNG_ETA, YOUTH = 0.15, 1.2
YOUNG_TOPICS = 100  # more than these share that smoothing, or it would starve the small ones
# A few collapsed sweeps leave a document's counts too even, so its alpha would come out too high.
ALPHA_FACTOR = 0.7
TOP_L_NNZ_PER_TOPIC = 3000  # with less data the top L overfit, and save little
# Given so many passes, a shorter window lets topics go on moving, to a better place.
PATIENT_PASSES, PATIENT_WINDOW = 15, 0.05
SEED_WORD_SHARE = 0.5  # of a seed word's tokens: it anchors a topic, and can still join others
_TABLES = 4  # the model, a shard's statistics, and two copies for results


class LdaLearner(Learner):
    model: Lda

    def __init__(self, settings: LdaSettings, setup: Setup, seeding_share: float = 0.0) -> None:
        documents, start, warm_start, threads = setup
        n_topics = settings.n_topics(len(documents))
        require_memory(documents.n_terms, n_topics, _TABLES)
        self._seeds = seed_word_matrix(settings.seed_words, documents.n_terms, n_topics)
        collapsed = settings.method == "collapsed"
        if start is None:
            rng = np.random.default_rng(settings.seed)
            seeds = seed_topics(documents, n_topics, rng, threads, self._seeds, seeding_share)
            counts = (near_corpus if collapsed else near_flat)(documents, seeds, rng)
            alpha = np.full(n_topics, min(MAX_FIRST_ALPHA, FIRST_ALPHA_SUM / n_topics))
        else:
            counts, alpha = Counts.of(start.counts.values), start.alpha.copy()
        self._may_use_top_l = documents.nnz(documents.split.train) >= TOP_L_NNZ_PER_TOPIC * n_topics
        self._learns_alpha = settings.alpha is None and n_topics > 1
        alpha[:] = settings.alpha or alpha
        self.model = Lda(counts, settings.word_prior(n_topics), alpha, collapsed)
        self.update = _topic_update(settings, counts, documents, warm_start)
        self.batching = self.update.batching
        self.stopping = StoppingRule(settings.passes)
        self.paths = self.update.paths
        if self._may_use_top_l and self.model.suits_top_l:
            self.paths += ("top-L responsibilities",)

    def selector(self, step: Step) -> Selector:
        model = self.model
        if isinstance(self.update, WindowedAverage):
            young = YOUNG_ETA * min(1, YOUNG_TOPICS / model.n_topics)
            extra = young / max(1, self.update.age(step) / YOUTH) ** 3
            model = replace(model, eta=max(model.eta, extra))
        return model.select if self._may_use_top_l else partial(varied, model, top_l=False)

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        self.update.merge(block, step, threads)
        self._hold_seed_words()
        if self._learns_alpha and statistics[-1] > 0:
            alpha = self.model.alpha
            target = self._alpha_target(statistics).clip(MIN_ALPHA, MAX_ALPHA) * (alpha > 0)
            if isinstance(self.update, RobbinsMonro):
                alpha += self.update.rate(step) * (target - alpha)
            else:
                alpha += ALPHA_RATE * (ALPHA_FACTOR * target - alpha)

    def _alpha_target(self, statistics: Offsets) -> Doubles:
        return statistics[: self.model.n_topics] / statistics[-1]

    def _hold_seed_words(self) -> None:
        """Keep a share of each seed word's tokens in the topics that it was given for."""
        counts = self.model.counts
        for term in np.unique(self._seeds.row):
            row, topics = counts.values[term], self._seeds.col[self._seeds.row == term]
            lacking = np.maximum(SEED_WORD_SHARE * row.sum() / len(topics) - row[topics], 0)
            change = -row * lacking.sum() / max(row.sum(), 1e-30)
            change[topics] += lacking
            row += change
            counts.totals[: counts.n_topics] += change

    def state(self) -> State:
        return {**self.model.counts.state(), "alpha": self.model.alpha}


def _topic_update(
    settings: LdaSettings, counts: Counts, documents: Documents, warm_start: WarmStart
) -> WindowedAverage | RobbinsMonro:
    if settings.method == "collapsed":
        frequencies = documents.frequencies
        if warm_start.other_nnz:
            frequencies = frequencies + counts.values.sum(axis=1, dtype=np.float64)
        most = PATIENT_WINDOW if (settings.passes or 0) >= PATIENT_PASSES else MAX_WINDOW
        return WindowedAverage(
            counts, documents, frequencies, settings.batch_size, warm_start, most=most
        )
    if settings.method == "batch":
        return RobbinsMonro(counts, documents, len(documents), 0.0, 1.0, warm_start)
    kappa = 0.5 if settings.kappa is None else settings.kappa
    size, tau = settings.batch_size or 1000, settings.tau or 1.0
    return RobbinsMonro(counts, documents, size, kappa, tau, warm_start)
