"""A corpus's rows in their stored order, which is quick to read and is a random shuffle.

Training and searches work here. A row's number in this order is its "place", and `source_rows`
turns places into the rows that users know.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.store.arrays import open_group, read_array
from topicmill.store.corpus_entries import Entries
from topicmill.store.location import Location
from topicmill.store.manifests import Manifest, Unchanged
from topicmill.store.split import SIDES, TEST_KEYS, HeldOut, Split, inverse, order_keys

_ENTRIES_IN_TASK = 1 << 19

Places = NDArray[np.int64]
Weighting = Callable[[NDArray[np.int32], NDArray[np.int32]], NDArray[Any]]


class StoredRows:
    """The test rows come first and the validation rows last. Any range between is a sample."""

    def __init__(self, path: str, manifest: Manifest) -> None:
        self._path, self._manifest = path, manifest
        self.watch = Unchanged(path, manifest, "fingerprint")

    def __len__(self) -> int:
        return self._manifest["documents"]

    @cached_property
    def group(self) -> zarr.Group:
        return open_group(self._path)

    def read(self, array: str, selection: Any = ...) -> NDArray[Any]:
        with self.watch:
            return read_array(self.group, array, selection)

    @cached_property
    def places(self) -> Places:
        """For each row in the source's order, its place."""
        positions = self.column("position")  # distinct, with gaps where rows were dropped
        places = np.full(positions.max() + 1, -1)
        places[positions] = np.arange(len(positions))
        return places[places >= 0]

    @cached_property
    def source_rows(self) -> Places:
        """For each place, its row in the source's order."""
        return inverse(self.places)

    @property
    def split(self) -> Split:
        return Split(len(self), self._manifest["test"], self._manifest["validation"])

    @cached_property
    def held_out(self) -> HeldOut | None:
        """None if a text may have pieces on both sides, as in the first release's split texts."""
        if described := self._manifest.get("held_out"):
            return HeldOut(described["by"], self.read(TEST_KEYS), described["least_other_key"])
        if self._manifest["recipe"]["settings"]["split"] != "none":
            return None
        keys = order_keys(self.column("id", slice(self.split.n_test + 1)))
        return HeldOut("id" if self.has_ids else "number", keys[:-1], int(keys[-1]))

    @property
    def has_ids(self) -> bool:
        """Whether the ids are the source's own, and not the numbers of its texts."""
        return "id" in dict(self._manifest["source"]["kinds"])

    @cached_property
    def indptr(self) -> Places:
        return self.read("X/indptr")

    def rows(self, start: int, stop: int) -> sparse.csr_matrix:
        """Places start to stop - 1, with int32 counts and sorted terms."""
        start, stop, _ = slice(start, stop).indices(len(self))
        indptr = self.indptr[start : max(start, stop) + 1]
        counts, terms = both = [np.empty(indptr[-1] - indptr[0], np.int32) for _ in range(2)]
        self.read_entries(int(indptr[0]), both)
        return self._matrix(counts, terms, indptr - indptr[0])

    def read_entries(self, start: int, out: Iterable[NDArray[np.int32]]) -> None:
        """Fill two arrays with the counts and the terms of the non-zeros from `start`."""
        with self.watch:
            for array, own in zip(self._entries, out, strict=True):
                array.read(start, own)

    def take(
        self, places: Places, weigh: Weighting | None = None, dtype: DTypeLike = np.int32
    ) -> sparse.csr_matrix:
        """The rows at `places`, in one pass over the chunks that have any of them.

        `weigh` turns terms and counts into the values, which are of `dtype`.
        """
        starts, entries = self.indptr[places], self._entries
        lengths = self.indptr[places + 1] - starts
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        values, indices = np.empty(indptr[-1], dtype), np.empty(indptr[-1], np.int32)

        def fill(rows: Places) -> None:
            first, stop = int(starts[rows[0]]), int(starts[rows[-1]] + lengths[rows[-1]])
            counts, terms = (
                array.read(first, np.empty(stop - first, np.int32)) for array in entries
            )
            spans = [own.tolist() for own in (starts[rows] - first, indptr[rows], lengths[rows])]
            _copy(terms.data, indices.data, *spans)
            _copy((weigh(terms, counts) if weigh else counts).data, values.data, *spans)

        ascending = np.argsort(places)
        edges = np.flatnonzero(np.diff(starts[ascending] // _ENTRIES_IN_TASK)) + 1
        with self.watch, ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(fill, filter(len, np.split(ascending, edges))))
        return self._matrix(values, indices, indptr)

    @cached_property
    def times(self) -> NDArray[Any] | None:
        if self._manifest["time_kind"] == "order":
            return self.column("parent" if "parent" in self.columns else "id")
        return self.column("time") if self._manifest["time_kind"] else None

    @property
    def columns(self) -> list[str]:
        return [*self._columns, "split"]

    def column(self, name: str, places: Any = ...) -> NDArray[Any]:
        if name == "split":
            return np.array(SIDES, np.dtypes.StringDType())[self.split.sides[places]]
        if name not in self._columns:
            raise TopicmillError(
                f"the corpus {Location.shown(self._path)} has no column {name!r}. "
                f"It has {', '.join(self.columns)}."
            )
        column = self._columns[name]
        values = self.read(f"documents/{column['array']}", places)
        return values.view("datetime64[s]") if column["kind"] == "date" else values

    @cached_property
    def _columns(self) -> dict[str, dict[str, str]]:
        """A table's own "split" gets the prefix of any name that a corpus uses itself."""
        columns, renamed = {c["name"]: c for c in self._manifest["columns"]}, "split"
        while renamed in columns:
            renamed = f"source_{renamed}"
        return {renamed if name == "split" else name: column for name, column in columns.items()}

    @cached_property
    def _entries(self) -> tuple[Entries, Entries]:
        return Entries(self._path, self.group, "data"), Entries(self._path, self.group, "indices")

    def _matrix(self, values: Any, terms: Any, indptr: Places) -> sparse.csr_matrix:
        shape = len(indptr) - 1, self._manifest["terms"]
        matrix = sparse.csr_matrix((values, terms, indptr), shape=shape)
        matrix.has_canonical_format = True
        return matrix


def _copy(
    source: memoryview, target: memoryview, starts: list[int], targets: list[int], sizes: list[int]
) -> None:
    """A row at a time, which beats NumPy's indexing of each entry and needs no compiler."""
    for start, to, size in zip(starts, targets, sizes, strict=True):
        target[to : to + size] = source[start : start + size]
