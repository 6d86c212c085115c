"""Read a corpus's counts in the caller's thread.

Training streams them many times. Zarr passes every read through one event loop, which costs
several times the decoding, so this takes the chunks of these two arrays straight from the files.
"""

from functools import lru_cache, partial

import numpy as np
import zarr
from numcodecs import CRC32C, Blosc
from numpy.typing import NDArray

from topicmill.store.arrays import damaged, open_array
from topicmill.store.location import Location

_RECENT_CHUNKS = 4  # neighbouring ranges of rows share the chunk at their edge


class Entries:
    """One int32 array of "X", whose codecs are Blosc and then CRC-32C."""

    def __init__(self, corpus: str, group: zarr.Group, name: str) -> None:
        self._array = open_array(group, f"X/{name}")
        # No method: a cycle would keep each task's chunks until the next full garbage collection.
        self._decode = partial(_decode, self._array, Location(corpus))
        self._chunk = lru_cache(_RECENT_CHUNKS)(self._decode)

    def read(self, start: int, out: NDArray[np.int32]) -> NDArray[np.int32]:
        [size], stop = self._array.chunks, start + len(out)
        for first in range(start - start % size, stop, size):
            low, high = max(start, first), min(stop, first + size)
            own = out[low - start : high - start]
            if len(own) == size:
                self._decode(first // size, own)
            else:
                own[:] = self._chunk(first // size)[low - first : high - first]
        return out


def _decode(
    array: zarr.Array, corpus: Location, number: int, out: NDArray[np.int32] | None = None
) -> NDArray[np.int32]:
    key = f"{array.path}/c/{number}"
    try:
        stored = corpus.fs.cat_file(f"{corpus.path}/{key}")
        return np.frombuffer(Blosc().decode(CRC32C(location="end").decode(stored), out), "<i4")
    except FileNotFoundError:
        raise damaged(array.store, f"chunk {key} is missing") from None
    except (ValueError, RuntimeError):
        raise damaged(array.store, f"chunk {key} fails its checksum") from None
