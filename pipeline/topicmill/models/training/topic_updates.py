"""Two ways for topics to take in a step's expected counts."""

from dataclasses import dataclass

from topicmill.models.counts import Counts
from topicmill.models.data.documents import Documents
from topicmill.models.training.schedule import Step, fixed_batches, growing_batches
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Doubles

NNZ_PER_TOPIC = 50_000  # about what it takes to tell the topics apart
# The window is this times the squared age, but not under so many non-zeros, which would be
# noise, nor over this share of those visited, which would keep the start alive.
WINDOW, MIN_WINDOW, MAX_WINDOW = 0.04, 100_000, 0.25
WINDOW_LATE = 0.5  # in a large corpus it grows as a root of the age, so that topics go on moving
# Once its topics have formed, a large corpus takes few and large steps, which are worth sending.
LARGE_CORPUS, FORMED = 32_000_000, 4  # non-zeros; and times what tells the topics apart
# Such a step is this share of what has been visited, but within this of a pass and so many.
LARGE_GROWTH, MAX_LARGE_SHARE, MAX_LARGE_NNZ = 0.3, 0.2, 100_000_000
LARGE_WINDOW = 0.25  # of the usual one, since a large step is an average in itself


@dataclass(frozen=True)
class WarmStart:
    """Training before this run: its steps, the non-zeros it visited, and the data not here now.

    `window` is how many entries the old estimates are to count for, if not by their age.
    """

    steps: int = 0
    visited: int = 0
    other_nnz: int = 0
    other_documents: int = 0
    window: int | None = None


class WindowedAverage:
    """Each term's p(topic | term) is an average over its recent tokens.

    A rare term thus learns at once from each occurrence, while a common one is steady. The window
    grows with the square of the `age`, so that topics move freely at first and then settle.
    """

    def __init__(
        self,
        counts: Counts,
        documents: Documents,
        frequencies: Doubles,
        batch_size: int | None,
        warm_start: WarmStart,
        growth: float = WINDOW,
        most: float = MAX_WINDOW,
    ) -> None:
        self.most, self.max_step = most, MAX_LARGE_NNZ
        self.counts = counts
        self.frequencies = frequencies
        self.warm_start = warm_start
        self.growth = growth
        self.entries = documents.nnz(documents.split.train) + warm_start.other_nnz
        self.unit = min(self.entries, NNZ_PER_TOPIC * counts.n_topics)
        self._is_large = self.entries >= LARGE_CORPUS and not (batch_size or warm_start.window)
        self.paths: tuple[str, ...] = ("slowly growing window",) * (self.unit < self.entries)
        self.paths += ("large late steps",) * self._is_large
        growing = growing_batches(documents, warm_start.visited, self.window, self.large_step)
        self.batching = fixed_batches(batch_size) if batch_size else growing

    def age(self, step: Step) -> float:
        """Passes so far; in a large corpus, in units of what is enough to tell the topics apart."""
        return (self.warm_start.visited + step.seen) / self.unit

    def window(self, visited: int) -> float:
        """The non-zeros to average over, which are never more than a pass."""
        if self.warm_start.window:
            return self.warm_start.window
        wanted = max(self.growth * visited**2 / self.unit, MIN_WINDOW)
        ample = WINDOW_LATE * (visited * self.unit) ** 0.5 if self.unit < self.entries else wanted
        return min(wanted, self.most * visited, ample, self.entries)

    def large_step(self, visited: int) -> int:
        """The non-zeros in a step that follows so many, if it is a large one; or else 0."""
        if not self._is_large or visited < FORMED * self.unit:
            return 0
        return int(min(LARGE_GROWTH * visited, MAX_LARGE_SHARE * self.entries, self.max_step))

    def is_large(self, step: Step) -> bool:
        return bool(self.large_step(self.warm_start.visited + step.seen))

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        window = self.window(self.warm_start.visited + step.seen + step.entries)
        window *= LARGE_WINDOW if self.is_large(step) else 1
        self.counts.blend(block, threads, self.frequencies, window / self.entries)


class RobbinsMonro:
    """Hoffman's update: lambda = (1 - rho) lambda + rho (eta + D / batch size * expected counts).

    With rho = (tau + t)^-kappa. Batch EM is the case of one batch and kappa = 0.
    """

    paths: tuple[str, ...] = ()

    def __init__(
        self,
        counts: Counts,
        documents: Documents,
        size: int,
        kappa: float,
        tau: float,
        warm_start: WarmStart,
    ) -> None:
        self.counts, self.kappa, self.tau = counts, kappa, tau + warm_start.steps
        self.batching = fixed_batches(size)
        self.n_documents = len(documents.split.train) + warm_start.other_documents

    def rate(self, step: Step) -> float:
        return (self.tau + step.index) ** -self.kappa

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        rho = self.rate(step)
        self.counts.decay(1 - rho)
        self.counts.add(block, threads, rho * self.n_documents / len(step.documents))
