"""Every document's topic shares, stored beside a model. docs/queries.md gives the format."""

from functools import cached_property

import numpy as np
import zarr
from numpy.typing import NDArray

from topicmill.store.arrays import open_array, open_group, read, read_array
from topicmill.store.manifests import Watch, read_manifest

KIND = "set of document shares"
TOP_DOCUMENTS = 20


class StoredShares:
    """Rows are the corpus's. A document without a term has a row of zeros."""

    def __init__(self, path: str) -> None:
        self.path, self._group = path, open_group(path)
        self._watch = Watch(path, read_manifest(path, KIND), "recipe")
        self.array: zarr.Array = open_array(self._group, "shares")

    def __len__(self) -> int:
        return self.array.shape[0]

    @property
    def blocks(self) -> list[slice]:
        """The rows of each chunk."""
        step = self.array.chunks[0]
        return [slice(i, min(i + step, len(self))) for i in range(0, len(self), step)]

    def __getitem__(self, rows: object) -> NDArray[np.float32]:
        with self._watch:
            return read(self.array, rows)

    @cached_property
    def top_rows(self) -> NDArray[np.int64]:
        """Each topic's most typical documents, best first: (K, up to 20), padded with -1."""
        with self._watch:
            return read_array(self._group, "top/rows")

    @cached_property
    def top_shares(self) -> NDArray[np.float32]:
        with self._watch:
            return read_array(self._group, "top/shares")
