"""Training the hierarchical Dirichlet process: LDA with too many topics, which then merge.

Documents draw from alpha * pi, where pi breaks a stick over a truncated list of topics. A topic
that is gone has a weight of zero, and so takes no part in E-steps.
"""

import numpy as np

from topicmill.models.counts import Counts, State
from topicmill.models.hdp.settings import HdpSettings
from topicmill.models.inference.completion import Completion
from topicmill.models.lda.learner import LdaLearner
from topicmill.models.lda.merging import harmless_merges
from topicmill.models.lda.model import Lda
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training.learner import Setup
from topicmill.models.training.schedule import History, Step, StoppingRule
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Doubles, Offsets

STICK_CONCENTRATION = 1.0  # gamma in Teh et al. (2006); weak, so that the data decides
MERGE_ROUNDS = 3  # at each check, since a topic can be in only one merge a round
_NEARLY_ALL = 0.9  # with this share of the topics left, the truncation probably binds


class HdpLearner(LdaLearner):
    def __init__(self, settings: HdpSettings, setup: Setup) -> None:
        documents, _, _, threads = setup
        most = settings.n_topics(len(documents))
        eta = settings.word_prior(min(most, 20))
        own = LdaSettings(topics=most, eta=eta, passes=settings.passes, seed=settings.seed)
        super().__init__(own, setup)
        self._completion = Completion.for_training(documents, threads)
        self._merged = np.array(False)
        self._rule, self.stopping = StoppingRule(settings.passes), self

    def reason(self, history: History) -> str | None:
        return (
            None
            if self._merged and not self._rule.is_spent(history)
            else self._rule.reason(history)
        )

    def _alpha_target(self, statistics: Offsets) -> Doubles:
        """Minka's total, shared out by the posterior means of the sticks, largest topic first."""
        live = np.flatnonzero(self.model.alpha)
        live = live[np.argsort(-statistics[live], kind="stable")]
        tables = statistics[live] / FIXED_POINT
        breaks = (1 + tables) / (1 + STICK_CONCENTRATION + np.cumsum(tables[::-1])[::-1])
        target = np.zeros(self.model.n_topics)
        target[live] = breaks * np.cumprod([1, *(1 - breaks[:-1])])
        return target * statistics[live].sum() / statistics[-1]

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        super().m_step(block, statistics, step, threads)
        if not step.check:
            return
        model, before = self.model, np.count_nonzero(self.model.alpha)
        for _ in range(MERGE_ROUNDS):
            merges = harmless_merges(model, self._completion, threads)
            for kept, gone in merges:
                model.merge(kept, gone)
            if not merges:
                break
        self._merged[...] = np.count_nonzero(model.alpha) < before
        log.info("hdp: %d topics", np.count_nonzero(model.alpha))

    def state(self) -> State:
        return {**super().state(), "merged": self._merged}

    def result(self) -> Lda:
        """The topics that remain, largest first."""
        model = self.model
        live = np.flatnonzero(model.alpha)
        live = live[np.argsort(-model.counts.totals[live], kind="stable")]
        if len(live) > _NEARLY_ALL * model.n_topics:
            log.warning(
                "hdp: few of the %d topics merged; a larger -k may find more", model.n_topics
            )
        return Lda(Counts.of(model.counts.table[:, live]), model.eta, model.alpha[live], True)
