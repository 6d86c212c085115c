"""LDA's three M-steps: online collapsed, Hoffman's online, and batch."""

from dataclasses import replace

import numpy as np

from topicmill.models.contract import State
from topicmill.models.counts import Counts, seed_counts
from topicmill.models.documents import Documents
from topicmill.models.lda import Lda, LdaParameters
from topicmill.models.memory import require_memory
from topicmill.models.schedule import Batching, Step, StoppingRule, fixed_batches, growing_batches
from topicmill.runtime.workers import Threads
from topicmill.settings.models import LdaSettings
from topicmill_kernels.lanes import Ints, Offsets
from topicmill_kernels.shards import Block

FIRST_ALPHA_SUM, FIRST_ALPHA_MOST, LEAST_ALPHA, MOST_ALPHA, ALPHA_RATE = 10.0, 0.1, 1e-4, 1e3, 0.3
SEED_SHARE = 0.03
ENTRIES_PER_TOPIC = 50_000
WINDOW, WINDOW_MOST, WINDOW_LEAST = 0.02, 0.25, 100_000
ETA_START, ETA_END, ETA_POWER = 0.15, 3.0, 3.0
ALPHA_FACTOR = 1.0
_TILE = 1024


class LdaLearner:
    """What the methods share: the model, and the learning of alpha."""

    tables = 4.0  # the model, a shard's tally, a long document's scratch, and the result

    def __init__(self, settings: LdaSettings, documents: Documents) -> None:
        require_memory(documents.n_terms, settings.topics, self.tables)
        self.settings, self.documents = settings, documents
        self.stopping = StoppingRule(settings.passes)
        first = settings.alpha or min(FIRST_ALPHA_MOST, FIRST_ALPHA_SUM / settings.topics)
        counts = Counts.zeros(documents.n_terms, settings.topics)
        collapsed = settings.method == "collapsed"
        self.model = Lda(counts, np.full(settings.topics, first), settings.eta, collapsed)
        self._initialise(np.random.default_rng(settings.seed))
        counts.recount()

    def _initialise(self, rng: np.random.Generator) -> None:
        """Hoffman's near-flat start, plus a few documents to break the symmetry."""
        values = self.model.counts.values
        for start in range(0, len(values), _TILE):
            rows = values[start : start + _TILE]
            rows[:] = rng.standard_gamma(100, rows.shape, np.float32) / 100
        seeds = seed_counts(self.documents, self.model.n_topics, rng)
        values[seeds.row, seeds.col] += seeds.data

    def select(self, rows: Ints, step: Step, *, shared: bool) -> LdaParameters:
        return self.model.select(rows, shared=shared)

    def _learn_alpha(self, statistics: Offsets, rate: float) -> None:
        alpha = self.model.alpha
        if self.settings.alpha is None and statistics[-1] > 0 and len(alpha) > 1:
            target = np.clip(statistics[: len(alpha)] / statistics[-1], LEAST_ALPHA, MOST_ALPHA)
            alpha += rate * (target * ALPHA_FACTOR - alpha)

    def state(self) -> State:
        counts = self.model.counts
        return {"table": counts.table, "totals": counts.totals, "alpha": self.model.alpha}


class CollapsedLearner(LdaLearner):
    """Each term's p(topic | term) is averaged over a window of recent tokens that grows."""

    def __init__(self, settings: LdaSettings, documents: Documents) -> None:
        self.frequencies = documents.frequencies
        super().__init__(settings, documents)
        self.entries = documents.entries(documents.split.train)
        self.unit = min(self.entries, ENTRIES_PER_TOPIC * settings.topics)

    @property
    def batching(self) -> Batching:
        size = self.settings.batch_size
        return fixed_batches(size) if size else growing_batches(self.documents)

    def _initialise(self, rng: np.random.Generator) -> None:
        """Each topic is the corpus's frequencies, with a little noise and a few documents."""
        values, frequencies = self.model.counts.values, self.frequencies
        n_topics = self.model.n_topics
        seeds = seed_counts(self.documents, n_topics, rng)
        seeded = SEED_SHARE * seeds.data / np.bincount(seeds.col, seeds.data)[seeds.col]
        common = (1 - SEED_SHARE) * frequencies / frequencies.sum()
        sums = n_topics * common + np.bincount(seeds.row, seeded, len(common))
        to_counts = np.divide(frequencies, sums, out=np.zeros_like(sums), where=sums > 0)
        noise = rng.uniform(0.95, 1.05, (_TILE, n_topics)).astype(np.float32)
        level = (common * to_counts).astype(np.float32)[:, None]
        for start in range(0, len(values), _TILE):
            rows = slice(start, start + _TILE)
            np.multiply(level[rows], noise[: len(level[rows])], out=values[rows])
        values[seeds.row, seeds.col] += seeded * to_counts[seeds.row]

    def select(self, rows: Ints, step: Step, *, shared: bool) -> LdaParameters:
        eta = self.model.eta
        annealed = min(ETA_START, 0.01 * (ETA_END * self.unit / (step.seen + 1)) ** ETA_POWER)
        return replace(self.model, eta=max(eta, annealed) if annealed > 0.01 else eta).select(rows, shared=shared)

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        seen = step.seen + step.entries
        window = min(max(WINDOW * seen**2 / self.unit, WINDOW_LEAST), WINDOW_MOST * seen)
        memory = min(window / self.entries, 1.0)
        self.model.counts.blend(block, threads, self.frequencies, memory)

    def m_step(self, statistics: Offsets, step: Step, threads: Threads) -> None:
        self._learn_alpha(statistics, ALPHA_RATE)
