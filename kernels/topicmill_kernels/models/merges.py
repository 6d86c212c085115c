"""What merging two topics would do to a likelihood."""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.shards import Csr, Topics
from topicmill_kernels.vector.arrays import Floats, Offsets
from topicmill_kernels.vector.simd import WIDTH, fma, larger, load, spread, store, total
from topicmill_kernels.vector.special import log

_MIN_REST = 1e-4


@kernel
def add_merge_gains(
    shard: Csr, topics: Topics, theta: Floats, pairs: Offsets, out: Offsets
) -> None:
    """Add each pair's rise in log likelihood, in fixed point, with its counts and shares added."""
    size = -(-len(pairs) // WIDTH) * WIDTH
    beta, work = np.empty(theta.shape[1], np.float32), np.zeros((3, size), np.float32)
    pulls, changes, sums = work[0], work[1], work[2]
    for d in range(len(theta)):
        for i in range(len(pairs)):
            a, b = pairs[i, 0], pairs[i, 1]
            weight = topics.scale[b] / (topics.scale[a] + topics.scale[b])  # a's share of both
            pulls[i], sums[i] = weight * (theta[d, a] + theta[d, b]) - theta[d, a], 0
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            row, probability = topics.rows[shard.terms[entry]], spread(0.0)
            for k in range(0, len(beta), WIDTH):
                store(beta, k, (load(topics.table, (row, k)) + topics.eta) * load(topics.scale, k))
                probability = fma(load(beta, k), load(theta, (d, k)), probability)
            for i in range(len(pairs)):
                changes[i] = beta[np.uint64(pairs[i, 0])] - beta[np.uint64(pairs[i, 1])]
            for i in range(0, size, WIDTH):
                ratio = fma(
                    load(changes, i) * load(pulls, i), np.float32(1) / total(probability), 1.0
                )
                store(sums, i, fma(log(larger(ratio, 1e-9)), shard.counts[entry], load(sums, i)))
        for i in range(len(pairs)):
            out[i] += np.int64(sums[i] * FIXED_POINT)


@kernel
def add_removal_gains(shard: Csr, topics: Topics, theta: Floats, out: Offsets) -> None:
    """Add the rise in log likelihood if each topic's share went to the others, in proportion."""
    width = theta.shape[1]
    joint, gains = np.empty(width, np.float32), np.empty(width, np.float32)
    for d in range(len(theta)):
        gains[:] = 0
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            row, sums = topics.rows[shard.terms[entry]], spread(0.0)
            for k in range(0, width, WIDTH):
                beta = (load(topics.table, (row, k)) + topics.eta) * load(topics.scale, k)
                store(joint, k, beta * load(theta, (d, k)))
                sums += load(joint, k)
            for k in range(0, width, WIDTH):
                rest = larger(1.0 - load(joint, k) / total(sums), _MIN_REST)
                ratio = rest / larger(1.0 - load(theta, (d, k)), _MIN_REST)
                store(gains, k, fma(log(ratio), shard.counts[entry], load(gains, k)))
        for k in range(width):
            out[k] += np.int64(gains[k] * FIXED_POINT)
