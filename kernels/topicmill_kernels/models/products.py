"""Products of a sparse matrix with dense ones."""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.models.shards import Csr
from topicmill_kernels.vector.arrays import Floats
from topicmill_kernels.vector.simd import WIDTH, fma, load, smaller, spread, store


@kernel
def add_gram_product(matrix: Csr, first: int, last: int, dense: Floats, out: Floats) -> None:
    """out += A' A dense, where A is rows `first` to `last` - 1. dense, out: (terms, padded)."""
    width = dense.shape[1]
    image = np.empty(width, np.float32)
    for d in range(first, last):
        for k in range(0, width, WIDTH):
            store(image, k, spread(0.0))
        for entry in range(matrix.indptr[d], matrix.indptr[d + 1]):
            term, weight = matrix.terms[np.uint64(entry)], matrix.counts[np.uint64(entry)]
            for k in range(0, width, WIDTH):
                store(image, k, fma(load(dense, (term, k)), weight, load(image, k)))
        for entry in range(matrix.indptr[d], matrix.indptr[d + 1]):
            term, weight = matrix.terms[np.uint64(entry)], matrix.counts[np.uint64(entry)]
            for k in range(0, width, WIDTH):
                store(out, (term, k), fma(load(image, k), weight, load(out, (term, k))))


@kernel
def least_hashes(matrix: Csr, hashes: Floats, out: Floats) -> None:
    """The product with minimum in place of sum: lower each row of `out` to its terms' `hashes`."""
    for d in range(len(out)):
        for entry in range(matrix.indptr[d], matrix.indptr[d + 1]):
            term = np.uint32(matrix.terms[np.uint64(entry)])
            for k in range(0, out.shape[1], WIDTH):
                store(out, (d, k), smaller(load(out, (d, k)), load(hashes, (term, k))))
