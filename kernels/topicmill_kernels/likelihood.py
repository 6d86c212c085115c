"""The likelihood of documents under given topics and shares."""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.lanes import WIDTH, Doubles, Floats, fma, load, spread, total
from topicmill_kernels.shards import Csr, Topics


@kernel
def log_likelihoods(shard: Csr, topics: Topics, theta: Floats, floor: float, out: Doubles) -> None:
    """out[d] = sum_w count_dw log(floor + sum_k theta_dk beta_wk). theta: (documents, padded K)."""
    for d in range(len(out)):
        out[d] = 0.0
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            row, chance = topics.rows[shard.terms[entry]], spread(0.0)
            for k in range(0, theta.shape[1], WIDTH):
                beta = (load(topics.table, (row, k)) + topics.eta) * load(topics.scale, k)
                chance = fma(beta, load(theta, (d, k)), chance)
            out[d] += shard.counts[entry] * np.log(floor + total(chance))
