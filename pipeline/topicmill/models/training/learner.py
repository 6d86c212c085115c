from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from numpy.typing import NDArray

from topicmill.models.contract import Mixture, Parameters
from topicmill.models.counts import State
from topicmill.models.data.documents import Documents
from topicmill.models.training.schedule import Batching, Step, Stopping
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Ints, Offsets


class Setup(NamedTuple):
    """What a learner begins with. `start` is an LDA, or None."""

    documents: Documents
    start: Any
    warm_start: WarmStart
    threads: Threads


class Learner(ABC):
    """A model in training. Workers run its E-steps, and it takes the M-steps, centrally.

    One is built from its settings and a `Setup`. `paths` names the choices that it made by size.
    """

    model: Mixture
    batching: Batching
    stopping: Stopping
    paths: tuple[str, ...] = ()

    def select(self, rows: Ints, step: Step, *, shared: bool) -> Parameters:
        """Parameters for a step's E-step, which may be annealed."""
        return self.model.select(rows, shared=shared)

    def own(self, documents: range) -> tuple[NDArray[Any], ...]:
        """Any state that it keeps for each of these documents."""
        return ()

    @abstractmethod
    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        """Take in the sufficient statistics of one of the step's blocks."""

    @abstractmethod
    def m_step(self, statistics: Offsets, step: Step, threads: Threads) -> None:
        """Finish the step, given the sum of what its E-steps returned."""

    @abstractmethod
    def state(self) -> State:
        """The live arrays that training changes. A checkpoint copies them out and back in."""

    def result(self) -> Mixture:
        self.model.counts.settle()
        return self.model
