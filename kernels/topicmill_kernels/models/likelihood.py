"""The likelihood of documents under given topics and shares."""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.models.shards import Csr, Topics
from topicmill_kernels.vector.arrays import Doubles, Floats
from topicmill_kernels.vector.simd import WIDTH, fma, load, spread, total


@kernel
def score_documents(shard: Csr, topics: Topics, theta: Floats, floor: float, out: Doubles) -> None:
    """out[d] = sum_w count_dw log(floor + sum_k theta_dk beta_wk). theta: (documents, padded K)."""
    for d in range(len(out)):
        out[d] = 0.0
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            row, probability = topics.rows[shard.terms[entry]], spread(0.0)
            for k in range(0, theta.shape[1], WIDTH):
                beta = (load(topics.table, (row, k)) + topics.eta) * load(topics.scale, k)
                probability = fma(beta, load(theta, (d, k)), probability)
            out[d] += shard.counts[entry] * np.log(floor + total(probability))
