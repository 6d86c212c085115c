"""What the driver asks of a model.

A `Model` selects the `Parameters` that a shard needs; those run the E-step on a worker. A
`Learner` merges the statistics and takes the M-step, centrally. For the same bits on any number
of workers, all that an E-step returns is integers.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, Self

from numpy.typing import NDArray

from topicmill.models.schedule import Batching, Step, Stopping
from topicmill.models.shards import Shard
from topicmill.runtime.workers import Threads
from topicmill_kernels.lanes import Floats, Ints, Offsets
from topicmill_kernels.shards import Block, Tally, Topics

if TYPE_CHECKING:
    from topicmill.models.counts import Counts

State = Mapping[str, NDArray[Any]]


class Parameters(Protocol):
    """The part of a model that one shard needs."""

    @property
    def topics(self) -> Topics: ...

    def e_step(self, shard: Shard, tally: Tally) -> Offsets:
        """Tally expected counts, and return any other statistics in fixed point.

        If the learner has a method `own(documents)`, which gives arrays of state for a range of
        documents, the shard's come as further arguments, to be changed in place.
        """

    def infer(self, shard: Shard) -> Floats:
        """Numbers proportional to each document's topic shares: (documents, padded K)."""


class Model(Protocol):
    @classmethod
    def from_arrays(cls, arrays: State) -> Self: ...

    def arrays(self) -> State:
        """All that is stored."""

    @property
    def counts(self) -> Counts:
        """Expected counts, terms by topics, over all time."""

    @property
    def eta(self) -> float: ...

    @property
    def components(self) -> Floats: ...

    @property
    def n_topics(self) -> int: ...

    @property
    def n_rows(self) -> int:
        """Terms, times time slices."""

    def select(self, rows: Ints, *, shared: bool) -> Parameters:
        """Parameters for `rows`: a view of the model if memory is `shared`, or else a copy."""


class Learner(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def batching(self) -> Batching: ...

    @property
    def stopping(self) -> Stopping: ...

    def select(self, rows: Ints, step: Step, *, shared: bool) -> Parameters:
        """Parameters for a step's E-step, which may be annealed."""

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        """Take in the tallies of one of the step's blocks."""

    def m_step(self, statistics: Offsets, step: Step, threads: Threads) -> None:
        """Finish the step, given the sum of what its E-steps returned."""

    def state(self) -> State:
        """The live arrays that training changes. A checkpoint copies them out and back in."""

    def result(self) -> Model:
        """The finished model."""
