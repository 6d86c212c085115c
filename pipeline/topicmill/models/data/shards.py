"""Parts, which a task reads, and shards: a part's documents of one slice, ready for kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.models.shards import Csr, SufficientStatistics, gather_documents, renumber
from topicmill_kernels.vector.arrays import Buffers, Ints, Offsets

# Gives a matrix, and the row of it that each of a part's documents has.
Reader = Callable[[Buffers], tuple[Csr, Offsets]]


@dataclass(frozen=True)
class Shard:
    """Term i of `csr` is the model's row `rows[i]`. `documents` are positions, in order.

    `buffers` hold it and what is made for it, and may go on to the next shard.
    """

    csr: Csr
    rows: Ints
    documents: Offsets
    time_slice: int
    buffers: Buffers

    def __len__(self) -> int:
        return len(self.documents)


@dataclass(frozen=True)
class Part:
    """A run of documents from position `start`, with each one's slice, or -1 to leave it out."""

    read: Reader
    start: int
    slices: NDArray[np.int16]
    n_terms: int

    def shards(self, buffers: Buffers | None = None, *, renumbered: bool = True) -> Iterator[Shard]:
        """Unless they are `renumbered` to the rows that they need, each has all of the model's.

        Given `buffers`, a shard lasts only until the next is made.
        """
        (source, source_rows), order = (
            self.read(buffers or Buffers()),
            np.argsort(self.slices, kind="stable"),
        )
        firsts = np.flatnonzero(np.diff(self.slices[order], prepend=-1))
        for own in np.split(order, firsts)[1:]:
            taken, indptr = source_rows[own], np.zeros(len(own) + 1, np.int64)
            np.cumsum(source.indptr[taken + 1] - source.indptr[taken], out=indptr[1:])
            room, nnz = buffers or Buffers(), int(indptr[-1])
            csr = Csr(indptr, room.empty("terms", nnz, dtype=np.int32), room.empty("counts", nnz))
            gather_documents(source, taken, csr, is_used := np.zeros(self.n_terms, np.int32))
            if renumbered:
                rows = np.empty(min(self.n_terms, len(csr.terms)) + 1, np.int32)
                rows = rows[: renumber(csr.terms, is_used, rows)]
            else:
                rows = np.arange(self.n_terms, dtype=np.int32)
            yield Shard(csr, rows, self.start + own, int(self.slices[own[0]]), room)


def no_sstats() -> SufficientStatistics:
    return SufficientStatistics(np.zeros((0, 0), np.int32), np.zeros(0, np.float32))


def divide(offsets: Offsets, documents: range, n_parts: int) -> list[range]:
    """Cut `documents` into at most `n_parts` runs with about equal numbers of non-zeros."""
    low, high = int(offsets[documents.start]), int(offsets[documents.stop])
    targets = [low + (high - low) * part // n_parts for part in range(1, n_parts)]
    cuts = (max(cut, documents.start) for cut in offsets.searchsorted(targets).tolist())
    return [range(*pair) for pair in pairwise(sorted({documents.start, *cuts, documents.stop}))]
