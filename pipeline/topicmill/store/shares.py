"""Every document's topic shares, stored beside a model. docs/queries.md gives the format."""

from functools import cached_property
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from topicmill.store.arrays import open_array, open_group, read, read_array
from topicmill.store.corpus_rows import StoredRows
from topicmill.store.manifests import Unchanged, read_manifest

KIND = "set of document shares"
TOP_DOCUMENTS = 20


class StoredShares:
    """By place: in the corpus's stored order. A document without a term has a row of zeros."""

    def __init__(self, path: str) -> None:
        self.path, self._group = path, open_group(path)
        self._watch = Unchanged(path, read_manifest(path, KIND), "recipe")
        self.array: zarr.Array = open_array(self._group, "shares")

    def __len__(self) -> int:
        return self.array.shape[0]

    @property
    def blocks(self) -> list[slice]:
        """The places of each chunk."""
        step = self.array.chunks[0]
        return [slice(i, min(i + step, len(self))) for i in range(0, len(self), step)]

    def __getitem__(self, places: object) -> NDArray[np.float32]:
        with self._watch:
            return read(self.array, places)

    @cached_property
    def top_places(self) -> NDArray[np.int64]:
        """Each topic's most typical documents, best first: (K, up to 20), padded with -1."""
        with self._watch:
            return read_array(self._group, "top/rows")

    @cached_property
    def top_shares(self) -> NDArray[np.float32]:
        with self._watch:
            return read_array(self._group, "top/shares")


class Shares:
    """Documents by topics, in the source's order. Indexing reads only the rows asked for."""

    def __init__(self, stored: StoredShares, rows: StoredRows) -> None:
        self.stored, self._rows = stored, rows

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.array.shape

    @property
    def path(self) -> str:
        return self.stored.path

    def __getitem__(self, selection: Any) -> NDArray[np.float32]:
        rows, *topics = selection if isinstance(selection, tuple) else (selection,)
        places = self._rows.places[rows]
        wanted, step = np.ravel(places), self.stored.array.chunks[0]
        found, ascending = np.empty((len(wanted), self.shape[1]), np.float32), np.argsort(wanted)
        edges = np.flatnonzero(np.diff(wanted[ascending] // step)) + 1
        for own in filter(len, np.split(ascending, edges)):  # a chunk at a time
            first, last = wanted[own[[0, -1]]].tolist()
            found[own] = self.stored[first : last + 1][wanted[own] - first]
        return found.reshape(*np.shape(places), self.shape[1])[..., *topics]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    @property
    def top_rows(self) -> NDArray[np.int64]:
        """Each topic's most typical documents, best first: (K, up to 20), padded with -1."""
        places = self.stored.top_places
        return np.where(places >= 0, self._rows.source_rows[places], -1)

    @property
    def top_shares(self) -> NDArray[np.float32]:
        return self.stored.top_shares
