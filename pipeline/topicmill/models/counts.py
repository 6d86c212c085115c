"""A table of expected counts, rows by topics, and how it takes in statistics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import CHUNK, Block, Topics, absorb
from topicmill_kernels.vector.arrays import Doubles, Floats, Ints, Offsets, aligned, padded

_MIN_WORK = 500_000  # slots times padded topics, below which another thread does not pay
_MIN_FACTOR = 1e-6  # below this it is folded into the table, before float32 runs out of range
_NO_FREQUENCIES = np.zeros(0)

State = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Counts:
    """The counts are `factor` * `table`, so that all can decay without each being touched.

    table: (rows, padded K). totals: (padded K,), its column sums.
    """

    table: Floats
    totals: Doubles
    n_topics: int
    factor: Doubles = field(default_factory=lambda: np.ones(()))

    @classmethod
    def zeros(cls, n_rows: int, n_topics: int) -> "Counts":
        return cls(aligned(n_rows, padded(n_topics)), np.zeros(padded(n_topics)), n_topics)

    @classmethod
    def of(cls, values: Floats) -> "Counts":
        counts = cls.zeros(*values.shape)
        counts.values[:] = values
        counts.settle()
        return counts

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A table that has come from another process starts anywhere in a cache line."""
        vars(self).update(state, table=pad(state["table"]))

    @property
    def values(self) -> Floats:
        """The table without its padding."""
        return self.table[:, : self.n_topics]

    def state(self) -> State:
        return {"table": self.table, "totals": self.totals, "factor": self.factor}

    def settle(self) -> None:
        """Make `table` the counts themselves, and `totals` exact."""
        if self.factor != 1:
            np.multiply(self.table, np.float32(self.factor), out=self.table)
            self.factor[...] = 1
        self.totals[:] = self.table.sum(axis=0, dtype=np.float64)

    def rescale(self, frequencies: Doubles) -> None:
        """Make each row add up to its term's frequency."""
        sums = self.values.sum(axis=1, dtype=np.float64)
        factors = np.divide(frequencies, sums, out=np.zeros_like(sums), where=sums > 0)
        self.values[:] *= factors.astype(np.float32)[:, None]
        self.settle()

    def decay(self, keep: float) -> None:
        self.factor[...] *= keep
        if self.factor < _MIN_FACTOR:
            self.settle()

    def add(self, block: Block, threads: Threads, gain: float = 1.0) -> None:
        self._absorb(block, threads, gain / float(self.factor), _NO_FREQUENCIES, 0.0)

    def blend(self, block: Block, threads: Threads, frequencies: Doubles, memory: float) -> None:
        """Update the block's rows alone, each at its own rate, keeping their sums `frequencies`."""
        self._absorb(block, threads, 1.0, frequencies, memory)

    def _absorb(
        self, block: Block, threads: Threads, gain: float, frequencies: Doubles, memory: float
    ) -> None:
        n_rows, width = self.table.shape
        changes = aligned(-(-n_rows // CHUNK), width)
        n_parts = max(1, min(threads.count, len(block.following) * width // _MIN_WORK))
        arguments = block, self.table, float(gain), frequencies, float(memory), changes
        threads.map(lambda part: absorb(*arguments, part, n_parts), range(n_parts))
        np.maximum(self.totals + changes.sum(axis=0, dtype=np.float64), 0, out=self.totals)

    def smoothed(self, eta: float) -> Floats:
        """The counts plus `eta`: (K, rows)."""
        weights = self.values * np.float32(self.factor)
        return np.add(weights, np.float32(eta), out=weights).T

    def topics(self, rows: Ints, eta: float) -> Topics:
        """The topics that these counts give, each smoothed by `eta`."""
        eta /= float(self.factor)
        scale = pad(1 / (self.totals[: self.n_topics] + eta * len(self.table)))
        return Topics(self.table, rows, np.float32(eta), scale)


def pad(values: Doubles | Floats) -> Floats:
    """`values` as float32, with zeros to fill the last axis to whole vectors."""
    out = aligned(*values.shape[:-1], padded(values.shape[-1]))
    out[..., : values.shape[-1]] = values
    return out


def top_terms(rows: Floats | Doubles, n: int) -> Offsets:
    """The columns of each row's `n` largest weights, largest first."""
    n, tops = min(n, rows.shape[1]), []
    for weights in np.ascontiguousarray(rows):
        best = np.argpartition(-weights, n - 1)[:n]
        tops.append(best[np.lexsort((best, -weights[best]))])
    return np.array(tops)


def units_for(frequencies: Doubles) -> Floats:
    """Powers of two, with which each term's tokens fit in 31 bits, and all of them in 63."""
    bits = np.ceil(np.log2(np.maximum(np.append(frequencies, frequencies.sum()), 1)))
    return np.exp2(np.minimum(30 - bits[:-1], 61 - bits[-1])).astype(np.float32)
