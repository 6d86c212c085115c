"""Shards: runs of documents, with their terms renumbered to the model rows that they need."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.models.shards import Csr, SufficientStatistics, gather_documents, renumber
from topicmill_kernels.vector.arrays import Ints, Offsets


@dataclass(frozen=True)
class Needs:
    """The model rows that a shard uses, its tokens in each, rounded up, and its positions."""

    rows: Ints
    tokens: Offsets
    documents: range


@dataclass(frozen=True)
class Placement:
    """A run of documents from position `start`: their time slices, and those to leave empty."""

    start: int
    slices: Ints
    skipped: NDArray[np.bool_]

    @classmethod
    def plain(cls, n_documents: int) -> Self:
        return cls(0, np.zeros(n_documents, np.int32), np.zeros(n_documents, bool))

    def __getitem__(self, part: range) -> "Placement":
        rows = slice(part.start, part.stop)
        return Placement(self.start + part.start, self.slices[rows], self.skipped[rows])


@dataclass(frozen=True)
class Shard:
    """`prior_rows` says which of the prior's means each document has."""

    csr: Csr
    needs: Needs
    prior_rows: Ints

    def __len__(self) -> int:
        return len(self.prior_rows)


def build_shard(source: Csr, documents: Offsets, placement: Placement, n_terms: int) -> Shard:
    """Take `documents` from `source`. The model's table has `n_terms` rows for each slice."""
    indptr = np.zeros(len(documents) + 1, np.int64)
    lengths = source.indptr[documents + 1] - source.indptr[documents]
    np.cumsum(np.where(placement.skipped, 0, lengths), out=indptr[1:])
    table_offsets = placement.slices * np.int32(n_terms)
    csr = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))
    tokens = np.zeros(int(table_offsets.max(initial=0)) + n_terms, np.int64)
    gather_documents(source, documents, table_offsets, csr, tokens)
    most = min(len(tokens), len(csr.terms)) + 1
    rows, row_tokens = np.empty(most, np.int32), np.empty(most, np.int64)
    n_rows = renumber(csr.terms, tokens, rows, row_tokens)
    positions = range(placement.start, placement.start + len(documents))
    return Shard(csr, Needs(rows[:n_rows], row_tokens[:n_rows], positions), placement.slices)


def no_sstats() -> SufficientStatistics:
    return SufficientStatistics(np.zeros((0, 0), np.int32), np.zeros(0, np.float32))


def divide(offsets: Offsets, documents: range, n_parts: int) -> list[range]:
    """Cut `documents` into at most `n_parts` runs with about equal numbers of non-zeros."""
    low, high = int(offsets[documents.start]), int(offsets[documents.stop])
    targets = [low + (high - low) * part // n_parts for part in range(1, n_parts)]
    cuts = (max(cut, documents.start) for cut in offsets.searchsorted(targets).tolist())
    return [range(*pair) for pair in pairwise(sorted({documents.start, *cuts, documents.stop}))]
