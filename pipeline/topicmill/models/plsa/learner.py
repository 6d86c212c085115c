"""Training pLSA by tempered EM. Every training document's shares are parameters, and are kept."""

from dataclasses import dataclass, replace

import numpy as np

from topicmill.models.contract import Selector
from topicmill.models.counts import Counts, State, pad
from topicmill.models.initialisation.seeding import near_corpus, seed_topics
from topicmill.models.plsa.model import Plsa
from topicmill.models.plsa.settings import PlsaSettings
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import History, Step, StoppingRule
from topicmill.models.training.topic_updates import RobbinsMonro, WarmStart
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets

COOLING = 0.93  # small steps, since the exponent is never raised again
_TABLES = 5  # LDA's, and the tempered topics
_NO_SMOOTHING = 1e-12  # only keeps logarithms finite


@dataclass(frozen=True)
class _Tempering:
    """Hofmann's schedule: when validation stalls, lower `temper`; stop if that gains nothing."""

    rule: StoppingRule
    temper: Doubles
    lowered_at: Offsets

    def reason(self, history: History) -> str | None:
        reason, n_checks = self.rule.reason(history), len(history.curve)
        if not self.rule.has_stalled(history) or self.rule.is_spent(history):
            return reason
        if self.lowered_at == n_checks - 1:
            return reason
        self.temper[...] *= COOLING
        self.lowered_at[...] = n_checks
        return None


class PlsaLearner(Learner):
    model: Plsa

    def __init__(self, settings: PlsaSettings, setup: Setup) -> None:
        documents, start, _, threads = setup
        n_topics, self._train = settings.n_topics(len(documents)), documents.split.train
        require_memory(documents.n_terms, n_topics, _TABLES + len(documents) / documents.n_terms)
        if start is None:
            rng = np.random.default_rng(settings.seed)
            counts = near_corpus(documents, seed_topics(documents, n_topics, rng, threads), rng)
        else:
            counts = Counts.of(start.weights.T)
        self.model = Plsa(counts, settings.word_prior(n_topics), np.array(settings.temper or 1.0))
        self.theta = pad(np.ones((len(self._train), n_topics), np.float32))
        self._update = RobbinsMonro(counts, documents, len(documents), 0.0, 1.0, WarmStart())
        self.batching, rule = self._update.batching, StoppingRule(settings.passes)
        self._lowered_at = np.array(-1)
        tempering = _Tempering(rule, self.model.temper, self._lowered_at)
        self.stopping = rule if settings.temper else tempering

    def own(self, documents: range) -> tuple[Floats]:
        return (self.theta[documents.start - self._train.start :][: len(documents)],)

    def selector(self, step: Step) -> Selector:
        return replace(self.model, eta=_NO_SMOOTHING).select

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        self._update.merge(block, step, threads)

    def state(self) -> State:
        tempering = {"temper": self.model.temper, "lowered_at": self._lowered_at}
        return {**self.model.counts.state(), "theta": self.theta, **tempering}
