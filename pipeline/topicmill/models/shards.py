"""Shards: runs of documents, with their terms renumbered to the model rows that they need."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicmill_kernels.lanes import Ints, Offsets
from topicmill_kernels.shards import Csr, Tally, gather_documents, renumber


@dataclass(frozen=True)
class Needs:
    """The model rows that a shard uses, its tokens in each, rounded up, and its positions."""

    rows: Ints
    tokens: Offsets
    documents: range


@dataclass(frozen=True)
class Shard:
    """`slices` is each document's time slice."""

    csr: Csr
    needs: Needs
    slices: Ints

    def __len__(self) -> int:
        return len(self.slices)


def build_shard(source: Csr, documents: Offsets, start: int, slices: Ints, n_terms: int) -> Shard:
    """Take `documents` from `source`. The model's row for a term is slice * `n_terms` + term.

    A document in no slice, which is a negative one, is left empty.
    """
    indptr = np.zeros(len(documents) + 1, np.int64)
    lengths = source.indptr[documents + 1] - source.indptr[documents]
    np.cumsum(np.where(slices < 0, 0, lengths), out=indptr[1:])
    slices = np.maximum(slices, 0)
    csr = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))
    tokens = np.zeros((int(slices.max(initial=0)) + 1) * n_terms, np.int64)
    gather_documents(source, documents, slices * np.int32(n_terms), csr, tokens)
    most = min(len(tokens), len(csr.terms)) + 1
    rows, row_tokens = np.empty(most, np.int32), np.empty(most, np.int64)
    n_rows = renumber(csr.terms, tokens, rows, row_tokens)
    positions = range(start, start + len(documents))
    return Shard(csr, Needs(rows[:n_rows], row_tokens[:n_rows], positions), slices)


def no_tally() -> Tally:
    return Tally(np.zeros((0, 0), np.int32), np.zeros(0, np.float32))


def divide(offsets: Offsets, documents: range, n_parts: int) -> list[range]:
    """Cut `documents` into at most `n_parts` runs with about equal numbers of entries."""
    low, high = int(offsets[documents.start]), int(offsets[documents.stop])
    targets = [low + (high - low) * part // n_parts for part in range(1, n_parts)]
    cuts = (max(cut, documents.start) for cut in offsets.searchsorted(targets).tolist())
    return [range(*pair) for pair in pairwise(sorted({documents.start, *cuts, documents.stop}))]
