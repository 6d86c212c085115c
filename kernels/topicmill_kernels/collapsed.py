"""LDA's E-step by the zero-order collapsed update (CVB0; Asuncion et al. 2009).

q(topic k | term w) is proportional to beta_wk * (alpha_k + the document's other tokens in k).
"""

import numpy as np

from topicmill_kernels.document import (
    BETA,
    GROUP,
    SHARE,
    TINY,
    Scratch,
    add_group,
    add_to_tally,
    enter_group,
    four,
    load_four,
    normalise,
    store_four,
    take,
)
from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.lanes import WIDTH, Floats, fma, larger, load, spread, store, total
from topicmill_kernels.shards import Csr, Tally, Topics


@kernel
def collapsed_e_step(
    shard: Csr,
    topics: Topics,
    alpha: Floats,
    sweeps: int,
    tolerance: float,
    scratch: Scratch,
    gamma: Floats,
    tally: Tally,
) -> None:
    """Set `gamma` to alpha plus each document's expected topic counts, and tally them by term.

    alpha: (padded K,). gamma: (documents, padded K). A document gets `sweeps` sweeps after the
    first, or fewer if one moves less than `tolerance` of its tokens.
    """
    width = len(alpha)
    ones, before = np.ones(width, np.float32), np.empty(width, np.float32)
    for d in range(len(gamma)):
        mix = gamma[d]
        n_terms = take(shard, d, scratch)
        for k in range(0, width, WIDTH):
            store(mix, k, load(alpha, k))
        for i in range(0, n_terms, GROUP):
            enter_group(topics, scratch, i, mix)
            add_group(scratch, i, SHARE, mix)
        for _ in range(sweeps):
            for k in range(0, width, WIDTH):
                store(before, k, load(mix, k))
            for i in range(0, n_terms, GROUP):
                _revise_group(scratch, i, alpha, mix)
                add_group(scratch, i, SHARE, mix)
            moved = mass = spread(0.0)
            for k in range(0, width, WIDTH):
                now = larger(load(mix, k), load(alpha, k))  # rounding may have gone below
                store(mix, k, now)
                moved += larger(now - load(before, k), 0.0)
                mass += now
            if total(moved) < tolerance * total(mass):
                break
        add_to_tally(scratch, n_terms, SHARE, ones, tally)


@inline
def _revise_group(scratch: Scratch, i: int, alpha: Floats, mix: Floats) -> None:
    """Give a group new shares, each leaving out its own token, and take the old from `mix`."""
    n0, n1, n2, n3 = four(scratch.normalisers, i)
    c0, c1, c2, c3 = four(scratch.counts, i)
    w0, w1, w2, w3 = -n0 * c0, -n1 * c1, -n2 * c2, -n3 * c3
    s0 = s1 = s2 = s3 = spread(TINY)
    for k in range(0, len(mix), WIDTH):
        at, m, floor = 2 * i * len(mix) + 2 * GROUP * k, load(mix, k), load(alpha, k)
        b0, b1, b2, b3 = load_four(scratch.cells, at + BETA)
        q0, q1, q2, q3 = load_four(scratch.cells, at + SHARE)
        store(mix, k, fma(q0, w0, fma(q1, w1, fma(q2, w2, fma(q3, w3, m)))))
        q0, q1 = b0 * larger(fma(q0, -n0, m), floor), b1 * larger(fma(q1, -n1, m), floor)
        q2, q3 = b2 * larger(fma(q2, -n2, m), floor), b3 * larger(fma(q3, -n3, m), floor)
        store_four(scratch.cells, at + SHARE, q0, q1, q2, q3)
        s0, s1, s2, s3 = s0 + q0, s1 + q1, s2 + q2, s3 + q3
    normalise(scratch, i, s0, s1, s2, s3)
