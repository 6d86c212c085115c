"""Passes over a matrix's entries: tf-idf weights, and which documents have certain terms."""

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import lean_kernel
from topicmill_kernels.vector.arrays import Doubles, Ints

_DAMPED = 1 + np.log(np.maximum(np.arange(256), 1))


@lean_kernel
def weigh(terms: Ints, counts: NDArray[np.number], idf: Doubles, out: Doubles) -> None:
    """(1 + log count) * idf, where a count below 1 is as 1."""
    for i in range(len(terms)):
        count = counts[i]
        is_listed = 0 <= count < len(_DAMPED) and count == int(count)
        damped = _DAMPED[np.uint32(count)] if is_listed else 1 + np.log(max(np.float64(count), 1))
        out[i] = damped * idf[np.uint32(terms[i])]


@lean_kernel
def mark_documents(
    indptr: NDArray[np.integer], terms: Ints, places: Ints, out: NDArray[np.uint64]
) -> None:
    """Set bit d of out[:, places[term]] for each term of document d. out: (words of 64, places)."""
    for d in range(len(indptr) - 1):
        bit = np.uint64(1) << np.uint64(d & 63)
        for i in range(indptr[d], indptr[d + 1]):
            out[d >> 6, np.uint32(places[np.uint32(terms[np.uint64(i)])])] |= bit
