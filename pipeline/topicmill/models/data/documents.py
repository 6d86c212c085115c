"""What models read: a user's matrix or a stored corpus, in the order of the fixed hash."""

from __future__ import annotations

import copy
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.models.data.shards import Part, Reader, divide
from topicmill.models.data.timeline import Timeline, Times
from topicmill.runtime.workers import Threads
from topicmill.store.split import Split, order_keys
from topicmill_kernels.models.shards import Csr, add_term_counts
from topicmill_kernels.vector.arrays import Buffers, Doubles, Ints, Offsets

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

LARGEST_COUNT = 2**31 - 1  # a corpus's counts are int32
PART_NNZ = 4_000_000  # bounds a task's memory
# Each slice of a part has a table built for it, which this many non-zeros repay.
SLICE_NNZ, MAX_PART_NNZ = 500_000, 12_000_000
_MAX_NNZ_IN_MEMORY = 32_000_000  # 256 MB; a larger corpus is streamed on every pass


class Documents:
    """Documents by position. `order[position]` is the row that the user knows it by."""

    def __init__(self, offsets: Offsets, order: Offsets, n_terms: int, split: Split) -> None:
        self.offsets, self.order, self.n_terms, self.split = offsets, order, n_terms, split
        self.slices: Ints = np.zeros(len(order), np.int32)
        self.timeline: Timeline | None = None
        self.undated = self.skipped = np.zeros(len(order), bool)

    def __len__(self) -> int:
        return len(self.order)

    def nnz(self, documents: range) -> int:
        return int(self.offsets[documents.stop] - self.offsets[documents.start])

    def sample(self, max_nnz: int) -> range:
        """The first training documents, which are a random sample of them."""
        return divide(self.offsets, self.split.train, 1 + self.nnz(self.split.train) // max_nnz)[0]

    @property
    def paths(self) -> list[str]:
        """What the corpus's size has led to."""
        streamed = ["streamed corpus"] * (isinstance(self, StoredDocuments) and not self.kept)
        return streamed + ["near-duplicates downsampled"] * bool(self.skipped.any())

    def on(self, timeline: Timeline, times: Times) -> Self:
        """The same documents, each in its slice. Those with no time will seem empty."""
        if times.values.shape != (len(self),):
            raise TopicmillError(f"there are {times.values.size} times for {len(self)} documents.")
        sliced = copy.copy(self)
        sliced.timeline, sliced.slices = timeline, timeline.slices(times)[self.order]
        sliced.undated = times.unknown[self.order]
        return sliced

    def split_as(self, split: Split) -> Self:
        if split == self.split:
            return self
        other = copy.copy(self)
        other.split = split
        vars(other).pop("frequencies", None)
        return other

    def without(self, skipped: NDArray[np.bool_], tokens: Doubles | None = None) -> Self:
        """The same documents, of which shards will lack those `skipped`, with these `tokens`."""
        fewer = copy.copy(self)
        fewer.skipped = skipped
        if tokens is not None:
            vars(fewer)["frequencies"] = np.maximum(self.frequencies - tokens, 0)
        return fewer

    def matrix(self, documents: range) -> sparse.csr_array:
        raise NotImplementedError

    def part(self, documents: range, *, portable: bool = False) -> Part:
        """What reads them; if `portable`, a form that is cheap to send to another process."""
        own = slice(documents.start, documents.stop)
        slices = np.where(self.undated[own] | self.skipped[own], -1, self.slices[own])
        reader = self._reader(documents, portable)
        return Part(reader, own.start, slices.astype(np.int16), self.n_terms)

    def pieces(self, documents: range) -> list[range]:
        """`documents` in runs that are read at once."""
        most = max(PART_NNZ, min(SLICE_NNZ * len(self.timeline or ()), MAX_PART_NNZ))
        return divide(self.offsets, documents, 1 + self.nnz(documents) // most)

    def like(self, counts: sparse.csr_array, documents: range) -> Documents:
        """Other `counts` for these documents, in the same slices, from position 0."""
        other, own = in_order(counts), slice(documents.start, documents.stop)
        other.timeline, other.slices = self.timeline, self.slices[own]
        other.undated = self.undated[own]
        return other

    def _reader(self, documents: range, portable: bool) -> Reader:
        raise NotImplementedError

    def _term_counts(self) -> Doubles:
        raise NotImplementedError

    @cached_property
    def frequencies(self) -> Doubles:
        """Each term's count in the training documents."""
        counts = self._term_counts()
        for held_out in (self.split.test, self.split.validation):
            if held_out:
                counts = counts - self.matrix(held_out).sum(axis=0, dtype=np.float64)
        return np.maximum(counts, 0)


class MatrixDocuments(Documents):
    """Position i has row `rows[i]` of `counts`. That is the user's row too."""

    def __init__(self, counts: sparse.csr_array, rows: Offsets, split: Split) -> None:
        self._counts, self._csr, self._rows = counts, as_csr(counts), rows
        offsets = np.concatenate([[0], np.cumsum(np.diff(self._csr.indptr)[rows])])
        super().__init__(offsets, rows, counts.shape[1], split)

    def matrix(self, documents: range) -> sparse.csr_array:
        return self._counts[self._rows[documents.start : documents.stop]]

    def _reader(self, documents: range, portable: bool) -> Reader:
        if portable:
            return partial(already_read, as_csr(self.matrix(documents)), np.arange(len(documents)))
        return partial(already_read, self._csr, self._rows[documents.start : documents.stop])

    def _term_counts(self) -> Doubles:
        counts = np.zeros(self.n_terms)
        add_term_counts(self._csr.terms, self._csr.counts, counts)
        return counts


class StoredDocuments(Documents):
    """Given `threads` to read it, this process keeps a small corpus. Others read the store."""

    def __init__(self, corpus: Corpus, threads: Threads | None = None) -> None:
        self._corpus, stored = corpus, corpus.stored
        super().__init__(stored.indptr, stored.source_rows, corpus.shape[1], stored.split)
        self.kept: Documents | None = None
        everything = range(len(self))
        if threads and self.nnz(everything) <= _MAX_NNZ_IN_MEMORY:
            parts = threads.map(self.matrix, divide(self.offsets, everything, threads.count))
            self.kept = in_order(sparse.vstack(parts, format="csr"))

    def matrix(self, documents: range) -> sparse.csr_array:
        if self.kept:
            return self.kept.matrix(documents)
        return sparse.csr_array(self._corpus.stored.rows(documents.start, documents.stop))

    def _reader(self, documents: range, portable: bool) -> Reader:
        if self.kept and not portable:
            return self.kept._reader(documents, portable)
        return partial(_read, self._corpus, self.offsets[documents.start : documents.stop + 1])

    def _term_counts(self) -> Doubles:
        return self._corpus.term_counts.astype(np.float64)


def from_matrix(matrix: Any, *, hold_out: bool) -> Documents:
    """A user's counts, with row numbers as ids. Only validation documents are ever held out."""
    counts = checked_counts(matrix)
    keys = order_keys(np.arange(counts.shape[0]))
    order = np.argsort(keys)
    n_validation = Split.of(keys).n_validation if hold_out else 0
    return MatrixDocuments(counts, order, Split(len(order), 0, n_validation))


def in_order(counts: Any) -> Documents:
    """Rows that are known to be sound, as they come."""
    n_documents = counts.shape[0]
    return MatrixDocuments(counts, np.arange(n_documents), Split(n_documents, 0, 0))


def checked_counts(matrix: Any) -> sparse.csr_array:
    """`matrix` with sorted, distinct, positive non-zeros. The user's own is never changed."""
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.dtype.kind == "c":  # here and below, scikit-learn's checks ask for its own wording
        raise TopicmillError("Complex data not supported: counts must be real numbers.")
    if matrix.dtype.kind == "O" and matrix.ndim == 2:
        with suppress(ValueError):
            matrix = matrix.astype(np.float64)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise TopicmillError(
            f"counts must be a matrix of numbers, documents by terms, not {matrix.ndim}D "
            f"{matrix.dtype} data. Reshape your data; to train on text, use topicmill.ingest."
        )
    counts = sparse.csr_array(matrix)
    if 0 in counts.shape:
        lacking = "feature(s)" if counts.shape[0] else "sample(s)"
        raise TopicmillError(
            f"the corpus is empty: it has 0 {lacking} (shape={counts.shape}) while a minimum of 1 "
            "is required."
        )
    low, high = counts.data.min(initial=1), counts.data.max(initial=0)
    if not 0 <= low <= float(high) + 1 <= LARGEST_COUNT + 1:
        entry = np.flatnonzero(~((counts.data >= 0) & (counts.data <= LARGEST_COUNT)))[0]
        row = np.searchsorted(counts.indptr, entry, side="right") - 1
        raise TopicmillError(
            f"the count at row {row}, column {counts.indices[entry]} is {counts.data[entry]}. "
            f"Negative values in data, NaN, inf and counts above {LARGEST_COUNT:,} are refused."
        )
    counts.check_format()  # the kernels trust the indices
    if low < np.finfo(np.float32).tiny or not counts.has_canonical_format:
        counts = counts.astype(np.float32)
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def as_csr(matrix: sparse.csr_array) -> Csr:
    return Csr(
        np.require(matrix.indptr, np.int64, ("C", "W")),
        np.require(matrix.indices, np.int32, ("C", "W")),
        np.require(matrix.data, np.float32, ("C", "W")),
    )


def already_read(csr: Csr, rows: Offsets, _: Buffers) -> tuple[Csr, Offsets]:
    return csr, rows


def _read(corpus: Corpus, offsets: Offsets, buffers: Buffers) -> tuple[Csr, Offsets]:
    """The counts are left as integers, which the shard's copy converts."""
    counts, terms = both = buffers.empty("read", 2, int(offsets[-1] - offsets[0]), dtype=np.int32)
    corpus.stored.read_entries(int(offsets[0]), both)
    return Csr(offsets - offsets[0], terms, counts), np.arange(len(offsets) - 1)
