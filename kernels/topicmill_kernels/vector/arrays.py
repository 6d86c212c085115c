"""Array types, and rows that are padded and aligned for whole vectors."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH = 16  # numbers in a vector: a cache line of float32

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
Bytes = NDArray[np.uint8]


def padded(n_topics: int) -> int:
    """The row length that holds `n_topics`."""
    return -(-n_topics // WIDTH) * WIDTH


def aligned(*shape: int, dtype: type = np.float32, zeroed: bool = True) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load spans two."""
    size = math.prod(shape)
    memory: NDArray[Any] = (np.zeros if zeroed else np.empty)(size + WIDTH, dtype)
    start = -memory.ctypes.data // 4 % WIDTH
    return memory[start : start + size].reshape(shape)
