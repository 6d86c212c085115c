import numpy as np
from scipy import sparse

from topicmill_kernels.models.search import (
    COUNT_OF_LEVEL,
    ROOT_SCALE,
    add_products,
    invert,
    share_sums,
)


def test_share_sums_match_numpy():
    rng = np.random.default_rng(0)
    roots = rng.integers(0, ROOT_SCALE + 1, (7, 5001), np.uint16)
    linear, square = rng.random((2, 7), np.float32)
    topics, out = np.array([0, 2, 6], np.int32), np.zeros((3, 5001), np.float32)
    share_sums(roots, topics, linear, square, out)
    p = (roots[topics] / ROOT_SCALE) ** 2
    cross = linear[topics] @ np.sqrt(p) + square[topics] @ p
    np.testing.assert_allclose(out, [cross, p.sum(0), (p**2).sum(0)], rtol=1e-5)


def test_postings_give_the_matrix_product_and_notice_a_flipped_bit():
    rng = np.random.default_rng(1)
    dense = np.exp(rng.uniform(0, 11, (300, 40))).astype(np.int32) * (rng.random((300, 40)) < 0.3)
    matrix, by_term = sparse.csr_matrix(dense), sparse.csc_matrix(dense)
    rows, levels = np.empty(matrix.nnz, np.uint16), np.empty(matrix.nnz, np.uint8)
    sums = np.zeros(40, np.uint32)
    invert(matrix.indptr, matrix.indices, matrix.data, by_term.indptr.copy(), rows, levels, sums)
    np.testing.assert_array_equal(rows, by_term.indices)
    small = by_term.data <= 128
    np.testing.assert_array_equal(levels[small], by_term.data[small])
    np.testing.assert_allclose(COUNT_OF_LEVEL[levels], by_term.data, rtol=0.03)

    terms, weights = np.array([3, 9, 39], np.int32), np.array([1, 2, 0.5], np.float32)
    out = np.zeros(1 << 16, np.float32)
    arguments = by_term.indptr, rows, levels, sums, terms, weights, COUNT_OF_LEVEL.astype("f4"), out
    assert add_products(*arguments)
    np.testing.assert_allclose(out[:300], dense[:, terms] @ weights, rtol=0.03)
    rows[by_term.indptr[9]] ^= 4
    assert not add_products(*arguments)
