"""The counts before pruning, kept under "unpruned" so that pruning again needs no source."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.store.arrays import create_array, open_group, read_array, write
from topicmill.store.location import Location

UNPRUNED = "unpruned"

Lines = NDArray[np.uint8]  # UTF-8, with a newline after each item


@dataclass(frozen=True)
class _Arrays:
    """Each field is an array of the group `name` below a corpus's "unpruned"."""

    def write(self, corpus: str, name: str) -> None:
        group = open_group(f"{corpus}/{UNPRUNED}/{name}", writable=True)
        for field in fields(self):
            values = getattr(self, field.name)
            blosc = ("zstd", 1) if values.dtype == np.uint8 else ("lz4", 3)
            write(
                create_array(group, field.name, values.shape, values.dtype, None, blosc),
                ...,
                values,
            )

    @classmethod
    def read(cls, corpus: str, name: str) -> Self:
        group = open_group(f"{corpus}/{UNPRUNED}/{name}")
        arrays = (read_array(group, field.name) for field in fields(cls))
        return cls(*(np.require(array, requirements="W") for array in arrays))


@dataclass(frozen=True)
class UnprunedShard(_Arrays):
    """Consecutive rows over their own words, with a line of JSON metadata for each row."""

    words: Lines
    indptr: NDArray[np.int64]
    terms: NDArray[np.int32]
    counts: NDArray[np.int32]
    records: Lines

    @staticmethod
    def read_records(corpus: str, name: str) -> Lines:
        return read_array(open_group(f"{corpus}/{UNPRUNED}/{name}"), "records")

    @property
    def matrix(self) -> sparse.csr_matrix:
        shape = len(self.indptr) - 1, np.count_nonzero(self.words == ord("\n"))
        return sparse.csr_matrix((self.counts, self.terms, self.indptr), shape)


@dataclass(frozen=True)
class Census(_Arrays):
    """Of each row of the shards in turn: its source document's number, its words, whether another
    row supersedes it, and its time (seconds since 1970, or a number; empty without times)."""

    document: NDArray[np.int64]
    tokens: NDArray[np.int64]
    is_repeat: NDArray[np.bool_]
    time: NDArray[Any]


@dataclass(frozen=True)
class TermTotals(_Arrays):
    """Every term with a hash in one range, kept or not. `forms` is empty unless keys are stems."""

    keys: Lines
    forms: Lines
    documents: NDArray[np.int64]
    tokens: NDArray[np.int64]


def has_unpruned(corpus: str) -> bool:
    place = Location(corpus) / UNPRUNED / "census" / "zarr.json"
    return place.fs.exists(place.path)
