"""LDA's E-step by the zero-order collapsed update (CVB0; Asuncion et al. 2009).

q(topic k | term w) is proportional to beta_wk * (alpha_k + the document's other tokens in k).
A cell holds that product packed with beta_wk as bfloat16, each to about three digits: the sweeps
wait on the cache, and this halves what a long document keeps there.
"""

import numpy as np

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.models.document import (
    GROUP,
    TINY,
    Four,
    Scratch,
    add_group,
    add_to_sstats,
    four,
    load_beta,
    load_cells,
    prefetch_four,
    rows_of_group,
    store_cells,
    take,
)
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats, Ints
from topicmill_kernels.vector.simd import (
    WIDTH,
    Vector,
    fma,
    larger,
    load,
    pack_bfloat16,
    pack_low_of,
    spread,
    store,
    total,
    unpack_bfloat16,
)


@kernel
def collapsed_e_step(
    shard: Csr,
    topics: Topics,
    alpha: Floats,
    sweeps: int,
    tolerance: float,
    scratch: Scratch,
    gamma: Floats,
    sstats: SufficientStatistics,
) -> None:
    """Set `gamma` to alpha plus each document's expected topic counts, and add to `sstats`.

    alpha: (padded K,). gamma: (documents, padded K). A document gets `sweeps` sweeps after the
    first, or fewer if one moves less than `tolerance` of its tokens.
    """
    width = len(alpha)
    ones, before = np.ones(width, np.float32), np.empty(width, np.float32)
    for d in range(len(gamma)):
        mix = gamma[d]
        n_terms = take(shard, topics, d, scratch)
        for k in range(0, width, WIDTH):
            store(mix, k, load(alpha, k))
        for i in range(0, n_terms, GROUP):
            enter_group(topics, scratch, i, None, mix)
        for sweep in range(sweeps):
            for k in range(0, width, WIDTH):
                store(before, k, load(mix, k))
            for i in range(0, n_terms, GROUP):
                # Memory is idle during the sweeps, so they ask for what is needed next.
                if sweep == sweeps - 1 and len(sstats.counts):
                    _ask_for(sstats.counts, four(scratch.terms, i))
                elif sweep == 0 and d + 1 < len(gamma):
                    _ask_for_topics(shard, topics, d + 1, i)
                revise_group(scratch, i, alpha, None, mix)
            moved = mass = spread(0.0)
            for k in range(0, width, WIDTH):
                now = larger(load(mix, k), load(alpha, k))  # rounding may have gone below
                store(mix, k, now)
                moved += larger(now - load(before, k), 0.0)
                mass += now
            if total(moved) < tolerance * total(mass):
                break
        add_to_sstats(scratch, n_terms, ones, sstats)


@inline
def _ask_for(table: Floats | Ints, rows: Four) -> None:
    for k in range(0, table.shape[1], WIDTH):
        prefetch_four(table, rows, k)


@inline
def _ask_for_topics(shard: Csr, topics: Topics, d: int, i: int) -> None:
    start, rows = shard.indptr[d + 1] - i - GROUP, topics.rows
    if start >= shard.indptr[d]:
        t0, t1, t2, t3 = four(shard.terms, start)
        _ask_for(topics.table, (rows[t0], rows[t1], rows[t2], rows[t3]))


@inline
def enter_group(topics: Topics, scratch: Scratch, i: int, tilt: Floats | None, mix: Floats) -> None:
    """Give a group its first shares, from the terms before it. Any `tilt` multiplies them."""
    rows, ahead = rows_of_group(scratch, i)
    s0 = s1 = s2 = s3 = spread(TINY)
    for k in range(0, len(mix), WIDTH):
        m = _tilted(load(mix, k), tilt, k)
        b0, b1, b2, b3 = load_beta(topics, rows, ahead, k)
        q0, q1 = pack_bfloat16(b0 * m, b0), pack_bfloat16(b1 * m, b1)
        q2, q3 = pack_bfloat16(b2 * m, b2), pack_bfloat16(b3 * m, b3)
        store_cells(scratch, i, k, len(mix), (q0, q1, q2, q3))
        s0, s1, s2, s3 = s0 + q0, s1 + q1, s2 + q2, s3 + q3
    add_group(scratch, i, (s0, s1, s2, s3), mix)


@inline
def revise_group(scratch: Scratch, i: int, alpha: Floats, tilt: Floats | None, mix: Floats) -> None:
    """Replace a group's shares, and its part of `mix`."""
    n0, n1, n2, n3 = four(scratch.normalisers, i)
    c0, c1, c2, c3 = four(scratch.counts, i)
    w0, w1, w2, w3 = -n0 * c0, -n1 * c1, -n2 * c2, -n3 * c3
    s0 = s1 = s2 = s3 = spread(TINY)
    for k in range(0, len(mix), WIDTH):
        m, floor = load(mix, k), load(alpha, k)
        q0, q1, q2, q3 = load_cells(scratch, i, k, len(mix))
        store(mix, k, fma(q0, w0, fma(q1, w1, fma(q2, w2, fma(q3, w3, m)))))
        q0, q1 = _revised(q0, n0, m, floor, tilt, k), _revised(q1, n1, m, floor, tilt, k)
        q2, q3 = _revised(q2, n2, m, floor, tilt, k), _revised(q3, n3, m, floor, tilt, k)
        store_cells(scratch, i, k, len(mix), (q0, q1, q2, q3))
        s0, s1, s2, s3 = s0 + q0, s1 + q1, s2 + q2, s3 + q3
    add_group(scratch, i, (s0, s1, s2, s3), mix)


@inline
def _revised(
    cell: Vector, normaliser: float, mix: Vector, alpha: Vector, tilt: Floats | None, k: int
) -> Vector:
    others = larger(fma(cell, -normaliser, mix), alpha)  # all but one token of this term
    return pack_low_of(unpack_bfloat16(cell) * _tilted(others, tilt, k), cell)


@inline
def _tilted(weights: Vector, tilt: Floats | None, k: int) -> Vector:
    return weights if tilt is None else weights * load(tilt, k)
