from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from numpy.typing import NDArray

from topicmill.models.contract import Mixture, Selector
from topicmill.models.counts import State
from topicmill.models.data.documents import Documents
from topicmill.models.training.schedule import Batching, Step, Stopping
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Offsets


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

    def selector(self, step: Step) -> Selector:
        """What a step's E-steps take their parameters from. It may be sent to other processes."""
        return self.model.select

    def own(self, documents: range) -> tuple[NDArray[Any], ...]:
        """Any state that it keeps for each of these documents."""
        return ()

    @abstractmethod
    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        """Take in the step's expected counts, and the sum of what its E-steps returned."""

    @abstractmethod
    def state(self) -> State:
        """The live arrays that training changes. A checkpoint copies them out and back in."""

    def result(self) -> Mixture:
        self.model.counts.settle()
        return self.model
