"""A corpus's entries sorted by term, in segments of rows. docs/queries.md gives the format."""

import os

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from topicmill.store.arrays import damaged, open_group, read_array, write
from topicmill.store.location import Location

KIND = "word index"
SEGMENT_ROWS = 1 << 16
_CHECKSUM_BYTES = 4


def write_postings(group: zarr.Group, name: str, values: NDArray[np.generic]) -> None:
    """One chunk without compression, of which a query then reads only its own terms."""
    padded = values if len(values) else np.zeros(1, values.dtype)
    array = group.create_array(
        name, shape=padded.shape, dtype=padded.dtype, chunks=padded.shape, compressors=Crc32cCodec()
    )
    write(array, ..., padded)


class WordIndex:
    """Segment s has the rows from starts[s], and a term's postings from offsets[s, term]."""

    def __init__(self, path: str) -> None:
        self._place, self._group = Location(path), open_group(path)
        self.starts: NDArray[np.int64] = read_array(self._group, "starts")
        self.offsets: NDArray[np.int32] = read_array(self._group, "offsets")
        self.sums: NDArray[np.uint32] = read_array(self._group, "sums")
        self.norms: NDArray[np.float32] = read_array(self._group, "norms")

    def postings(self, segment: int) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
        """Rows and levels. From a disk they are mapped, and the reader checks each term's sum."""
        size = max(1, int(self.offsets[segment, -1]))
        return self._mapped(f"rows/{segment}", "<u2", size), self._mapped(
            f"levels/{segment}", "u1", size
        )

    def damaged(self, segment: int) -> Exception:
        return damaged(self._group.store, f"segment {segment} fails its checksum")

    def _mapped(self, name: str, dtype: str, size: int) -> NDArray:
        if not self._place.is_local:
            return read_array(self._group, name)
        path, expected = f"{self._place.path}/{name}/c/0", size * np.dtype(dtype).itemsize
        if not os.path.isfile(path) or os.path.getsize(path) != expected + _CHECKSUM_BYTES:
            raise damaged(self._group.store, f"{name} is missing or cut short")
        return np.asarray(np.memmap(path, dtype, "r", shape=size))
