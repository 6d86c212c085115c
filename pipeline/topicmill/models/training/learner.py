from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from topicmill.models.contract import Mixture, Parameters
from topicmill.models.counts import State
from topicmill.models.training.schedule import Batching, Step, Stopping
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Ints, Offsets


class Learner(ABC):
    """A model in training. Workers run its E-steps, and it takes the M-steps, centrally.

    One is built as `(settings, documents, start, warm_start, threads)`. `paths` names the choices
    that it made by the size of the corpus.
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
