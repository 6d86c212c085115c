"""Three ways for topics to take in a step's expected counts."""

from dataclasses import dataclass
from typing import Protocol

from topicmill.models.counts import Counts
from topicmill.models.documents import Documents
from topicmill.models.schedule import Batching, Step, fixed_batches, growing_batches
from topicmill.runtime.workers import Threads
from topicmill_kernels.lanes import Doubles
from topicmill_kernels.shards import Block

ENTRIES_PER_TOPIC = 50_000
WINDOW, WINDOW_LEAST, WINDOW_MOST = 0.04, 100_000, 0.25
WINDOW_LATE = 0.5


@dataclass(frozen=True)
class Past:
    """Training before this run: its steps, the entries it visited, and the data not here now.

    `window` is how many entries the old estimates are to count for, if not by their age.
    """

    steps: int = 0
    visited: int = 0
    other_entries: int = 0
    other_documents: int = 0
    window: int | None = None


class TopicUpdate(Protocol):
    batching: Batching

    def merge(self, block: Block, step: Step, threads: Threads) -> None: ...

    def finish(self, step: Step) -> None: ...


class WindowedAverage:
    """Each term's p(topic | term) is an average over its recent tokens.

    A rare term thus learns at once from each sighting, while a common one is steady. The window
    grows with the square of the `age`, so that topics move freely at first and then settle.
    """

    def __init__(
        self,
        counts: Counts,
        documents: Documents,
        frequencies: Doubles,
        batch_size: int | None,
        past: Past,
        growth: float = WINDOW,
        most: float = WINDOW_MOST,
    ) -> None:
        self.most = most
        self.counts, self.frequencies, self.past, self.growth = counts, frequencies, past, growth
        self.entries = documents.entries(documents.split.train) + past.other_entries
        self.unit = min(self.entries, ENTRIES_PER_TOPIC * counts.n_topics)
        growing = growing_batches(documents, past.visited, self.window)
        self.batching = fixed_batches(batch_size) if batch_size else growing

    def age(self, step: Step) -> float:
        """Passes so far; in a large corpus, in units of what is enough to tell the topics apart."""
        return (self.past.visited + step.seen) / self.unit

    def window(self, visited: int) -> float:
        """The entries to average over, which are never more than a pass."""
        if self.past.window:
            return self.past.window
        wanted = max(self.growth * visited**2 / self.unit, WINDOW_LEAST)
        ample = WINDOW_LATE * (visited * self.unit) ** 0.5 if self.unit < self.entries else wanted
        return min(wanted, self.most * visited, ample, self.entries)

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        window = self.window(self.past.visited + step.seen + step.entries)
        self.counts.blend(block, threads, self.frequencies, window / self.entries)

    def finish(self, step: Step) -> None:
        pass


class RobbinsMonro:
    """Hoffman's update: lambda = (1 - rho) lambda + rho (eta + D / batch size * expected counts).

    With rho = (tau + t)^-kappa. Batch EM is the case of one batch and kappa = 0.
    """

    def __init__(
        self, counts: Counts, documents: Documents, size: int, kappa: float, tau: float, past: Past
    ) -> None:
        self.counts, self.kappa, self.tau = counts, kappa, tau + past.steps
        self.batching = fixed_batches(size)
        self.n_documents = len(documents.split.train) + past.other_documents
        self._pending: Counts | None = None

    def rate(self, step: Step) -> float:
        return (self.tau + step.index) ** -self.kappa

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        rho = self.rate(step)
        gain = rho * self.n_documents / len(step.documents)
        if len(step.blocks) == 1:
            self.counts.decay(1 - rho)
            self.counts.add(block, threads, gain)
            return
        if self._pending is None:  # the step's later blocks must see the same topics
            self._pending = Counts.of(self.counts.values)
            self._pending.decay((1 - rho) * float(self.counts.factor))
        self._pending.add(block, threads, gain)

    def finish(self, step: Step) -> None:
        if self._pending is not None:
            for name, array in self._pending.state().items():
                self.counts.state()[name][...] = array
            self._pending = None
