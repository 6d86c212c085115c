"""A table of expected counts, rows by topics, and how it starts and takes in tallies."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicmill.models.documents import Documents
from topicmill.runtime.workers import Threads
from topicmill_kernels.lanes import Doubles, Floats, Ints, aligned, padded
from topicmill_kernels.shards import CHUNK, Block, Topics, absorb

_SEED_DOCUMENTS = 3
_LEAST_WORK = 500_000  # slots times padded topics, below which another thread does not pay
_NO_FREQUENCIES = np.zeros(0)


@dataclass(frozen=True)
class Counts:
    """table: (rows, padded K). totals: (padded K,), its column sums."""

    table: Floats
    totals: Doubles
    n_topics: int

    @classmethod
    def zeros(cls, n_rows: int, n_topics: int) -> "Counts":
        return cls(aligned(n_rows, padded(n_topics)), np.zeros(padded(n_topics)), n_topics)

    @classmethod
    def of(cls, values: Floats) -> "Counts":
        counts = cls.zeros(*values.shape)
        counts.values[:] = values
        counts.recount()
        return counts

    @property
    def values(self) -> Floats:
        """The table without its padding."""
        return self.table[:, : self.n_topics]

    def recount(self) -> None:
        self.totals[:] = self.table.sum(axis=0, dtype=np.float64)

    def scale(self, factor: float) -> None:
        np.multiply(self.table, factor, out=self.table)
        np.multiply(self.totals, factor, out=self.totals)

    def add(self, block: Block, threads: Threads, gain: float = 1.0) -> None:
        self._absorb(block, threads, gain, _NO_FREQUENCIES, 0.0)

    def blend(self, block: Block, threads: Threads, frequencies: Doubles, memory: float) -> None:
        """Update the block's rows alone, each at its own rate, keeping their sums `frequencies`."""
        self._absorb(block, threads, 1.0, frequencies, memory)

    def _absorb(
        self, block: Block, threads: Threads, gain: float, frequencies: Doubles, memory: float
    ) -> None:
        n_rows, width = self.table.shape
        changes = aligned(-(-n_rows // CHUNK), width)
        n_parts = max(1, min(threads.count, len(block.following) * width // _LEAST_WORK))
        arguments = block, self.table, float(gain), frequencies, float(memory), changes
        threads.map(lambda part: absorb(*arguments, part, n_parts), range(n_parts))
        np.maximum(self.totals + changes.sum(axis=0, dtype=np.float64), 0, out=self.totals)

    def topics(self, rows: Ints, eta: float, *, shared: bool) -> Topics:
        """The topics that these counts give, each smoothed by `eta`."""
        scale = np.zeros(len(self.totals), np.float32)
        scale[: self.n_topics] = 1 / (self.totals[: self.n_topics] + eta * len(self.table))
        return select_rows(Topics(self.table, rows, np.float32(eta), scale), shared=shared)


def select_rows(topics: Topics, *, shared: bool) -> Topics:
    """`topics` as they are for a thread, or with only their own rows for another process."""
    if shared:
        return topics
    rows = np.arange(len(topics.rows), dtype=np.int32)
    return topics._replace(table=topics.table.take(topics.rows, axis=0), rows=rows)


def seed_counts(documents: Documents, n_topics: int, rng: np.random.Generator) -> sparse.coo_array:
    """The counts of a few random training documents for each topic: (terms, K)."""
    train, n_seeds = documents.split.train, n_topics * _SEED_DOCUMENTS
    size = min(n_seeds, len(train))
    start = train.start + int(rng.integers(len(train) - size + 1))  # any run is a random sample
    picks = rng.permutation(n_seeds) % size, np.arange(n_seeds) // _SEED_DOCUMENTS
    choice = sparse.csr_array((np.ones(n_seeds), picks), shape=(size, n_topics))
    return sparse.coo_array(documents.matrix(range(start, start + size)).T @ choice)
