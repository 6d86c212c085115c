"""LDA's mean-field E-step (Blei et al. 2003; Hoffman et al. 2010).

q(topic k | term w) is proportional to exp(E log theta_k) * exp(E log beta_wk).
"""

import numpy as np

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.models.document import (
    GROUP,
    TINY,
    Scratch,
    add_group,
    add_to_sstats,
    load_beta,
    load_cells,
    rows_of_group,
    store_cells,
    take,
)
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats
from topicmill_kernels.vector.simd import (
    WIDTH,
    Vector,
    fma,
    if_less,
    larger,
    largest,
    load,
    spread,
    store,
    total,
)
from topicmill_kernels.vector.special import digamma, exp

# exp(digamma(0.01)) is 2e-44, beyond float32. Only ratios within a row matter, so each row is
# scaled to a maximum of 1 and floored here, where the product of two is still a normal number.
_LOWEST_LOG = -40.0
_ABSENT = -1e30


@inline
def exponentiate(logs: Floats, live: Floats) -> None:
    """Replace `logs` by exp(logs - their maximum), and by zero where `live` is zero."""
    top = spread(_ABSENT)
    for k in range(0, len(logs), WIDTH):
        top = larger(top, if_less(0.0, load(live, k), load(logs, k), _ABSENT))
    highest = largest(top)
    for k in range(0, len(logs), WIDTH):
        weight = exp(larger(load(logs, k) - highest, _LOWEST_LOG))
        store(logs, k, if_less(0.0, load(live, k), weight, 0.0))


@inline
def _safe_digamma(x: Vector) -> Vector:
    return digamma(larger(x, 1e-12))  # the padding is zero


@kernel
def expected_log_topics(topics: Topics, factor: float, out: Floats) -> None:
    """Fill `out` with exp(E log beta), up to a factor for each term.

    lambda = `factor` * (table + eta).
    """
    width = out.shape[1]
    baseline = np.empty(width, np.float32)
    for k in range(0, width, WIDTH):
        store(baseline, k, digamma(factor / larger(load(topics.scale, k), 1e-15)))
    for i in range(len(out)):
        for k in range(0, width, WIDTH):
            weight = (load(topics.table, (topics.rows[i], k)) + topics.eta) * factor
            store(out, (i, k), _safe_digamma(weight) - load(baseline, k))
        exponentiate(out[i], topics.scale)


@inline
def fetch(topics: Topics, scratch: Scratch, n_terms: int) -> None:
    """Put each term's beta in its cells."""
    width = len(topics.scale)
    for i in range(0, n_terms, GROUP):
        rows, ahead = rows_of_group(scratch, i)
        for k in range(0, width, WIDTH):
            store_cells(scratch, i, k, width, load_beta(topics, rows, ahead, k))


@inline
def pull_of_terms(scratch: Scratch, n_terms: int, weights: Floats, out: Floats) -> None:
    """out_k = sum_w count_w beta_wk / (beta_w . weights); times weights, the expected counts."""
    for k in range(0, len(out), WIDTH):
        store(out, k, spread(0.0))
    for i in range(0, n_terms, GROUP):
        s0 = s1 = s2 = s3 = spread(TINY)
        for k in range(0, len(out), WIDTH):
            w = load(weights, k)
            b0, b1, b2, b3 = load_cells(scratch, i, k, len(out))
            s0, s1, s2, s3 = fma(b0, w, s0), fma(b1, w, s1), fma(b2, w, s2), fma(b3, w, s3)
        add_group(scratch, i, (s0, s1, s2, s3), out)


@kernel
def mean_field_e_step(
    shard: Csr,
    topics: Topics,
    alpha: Floats,
    sweeps: int,
    tolerance: float,
    scratch: Scratch,
    gamma: Floats,
    sstats: SufficientStatistics,
) -> None:
    """Set each document's Dirichlet parameters `gamma`, and add its counts to `sstats`.

    `topics` gives exp(E log beta). A document starts from equal gammas, and gets `sweeps` updates,
    or fewer if one changes gamma by less than `tolerance` in sum.
    """
    width = len(alpha)
    weights, pull = np.empty(width, np.float32), np.empty(width, np.float32)
    for d in range(len(gamma)):
        mix = gamma[d]
        n_terms = take(shard, topics, d, scratch)
        for k in range(0, width, WIDTH):
            store(mix, k, if_less(0.0, load(alpha, k), 1.0, 0.0))
        fetch(topics, scratch, n_terms)
        settled = False
        for sweep in range(sweeps + 1):
            for k in range(0, width, WIDTH):
                store(weights, k, _safe_digamma(load(mix, k)))
            exponentiate(weights, alpha)
            pull_of_terms(scratch, n_terms, weights, pull)
            if settled or sweep == sweeps:  # the statistics follow the final gamma
                break
            change = spread(0.0)
            for k in range(0, width, WIDTH):
                now = fma(load(weights, k), load(pull, k), load(alpha, k))
                change += larger(now - load(mix, k), load(mix, k) - now)
                store(mix, k, now)
            settled = total(change) < tolerance
        add_to_sstats(scratch, n_terms, weights, sstats)
