"""Array types, and rows that are padded and aligned for whole vectors."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

LINE = 16  # float32 numbers in a cache line, and in the widest vector

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
Bytes = NDArray[np.uint8]


def padded(n_topics: int) -> int:
    """The row length that holds `n_topics`."""
    return -(-n_topics // LINE) * LINE


def aligned(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no load spans two."""
    size = math.prod(shape)
    memory: NDArray[Any] = np.zeros(size + LINE, dtype)
    start = -memory.ctypes.data // 4 % LINE
    return memory[start : start + size].reshape(shape)


class Buffers:
    """Memory by name, to use again and again: the system takes long to hand out fresh pages."""

    def __init__(self) -> None:
        self._memory: dict[str, NDArray[Any]] = {}

    def empty(self, name: str, *shape: int, dtype: type = np.float32) -> NDArray[Any]:
        """An aligned array of four-byte numbers, which lasts until `name` is asked for again."""
        size = math.prod(shape)
        if len(self._memory.get(name, ())) <= size:
            self._memory[name] = aligned(size + size // 4 + 1)
        return self._memory[name][:size].view(dtype).reshape(shape)
