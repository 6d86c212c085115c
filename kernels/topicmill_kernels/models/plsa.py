"""The tempered E-step of probabilistic latent semantic analysis (Hofmann 1999).

q(topic k | term w) is proportional to (theta_k beta_wk)^temper.
"""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.models.document import Scratch, add_to_sstats, take
from topicmill_kernels.models.mean_field import exponentiate, fetch, pull_of_terms
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats
from topicmill_kernels.vector.simd import WIDTH, larger, load, store
from topicmill_kernels.vector.special import log


@kernel
def tempered_topics(topics: Topics, temper: float, out: Floats) -> None:
    """Fill `out` with beta^temper, up to a factor for each term."""
    for i in range(len(out)):
        for k in range(0, out.shape[1], WIDTH):
            beta = (load(topics.table, (topics.rows[i], k)) + topics.eta) * load(topics.scale, k)
            store(out, (i, k), log(larger(beta, 1e-36)) * temper)
        exponentiate(out[i], topics.scale)


@kernel
def tempered_e_step(
    shard: Csr,
    topics: Topics,
    temper: float,
    sweeps: int,
    scratch: Scratch,
    theta: Floats,
    sstats: SufficientStatistics,
) -> None:
    """Take `sweeps` EM steps on `theta`, in place, counting the last. `topics` are tempered."""
    width = theta.shape[1]
    weights, pull = np.empty(width, np.float32), np.empty(width, np.float32)
    for d in range(len(theta)):
        n_terms = take(shard, topics, d, scratch)
        fetch(topics, scratch, n_terms)
        for _ in range(sweeps if n_terms else 0):
            for k in range(0, width, WIDTH):
                store(weights, k, log(larger(load(theta, (d, k)), 1e-36)) * temper)
            exponentiate(weights, topics.scale)
            pull_of_terms(scratch, n_terms, weights, pull)
            for k in range(0, width, WIDTH):
                store(theta, (d, k), load(weights, k) * load(pull, k))
        add_to_sstats(scratch, n_terms, weights, sstats)
