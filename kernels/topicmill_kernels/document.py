"""One document's terms, laid out for repeated sweeps.

Terms go in groups of four, from the last to the first: ids rank by frequency, so the rare and
telling terms come first. Four at a time hides the wait for each one's normalising sum.
"""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import inline
from topicmill_kernels.lanes import (
    WIDTH,
    Floats,
    Ints,
    Lanes,
    add_wholes,
    aligned,
    fma,
    load,
    prefetch,
    spread,
    store,
    total,
    truncated,
)
from topicmill_kernels.shards import Csr, Tally, Topics

GROUP = 4
TINY = 1e-37  # added to sums that are divided by
BETA, SHARE = 0, GROUP * WIDTH  # where a cell keeps p(term | topic), and unnormalised q(topic)
CELL = 2 * GROUP * WIDTH


class Scratch(NamedTuple):
    """cells: a CELL for each group and 16 topics. The rest have an entry for each term."""

    cells: Floats
    terms: Ints
    counts: Floats
    normalisers: Floats


def scratch_for(shard: Csr, width: int) -> Scratch:
    longest = int((shard.indptr[1:] - shard.indptr[:-1]).max(initial=0)) + 3 * GROUP
    terms, counts = np.zeros(longest, np.int32), np.zeros(longest, np.float32)
    return Scratch(aligned(2 * longest * width), terms, counts, counts.copy())


@inline
def take(shard: Csr, d: int, scratch: Scratch) -> int:
    """Copy document `d`'s terms, padded with absent ones, and return how many to visit."""
    end = shard.indptr[d + 1]
    n_terms = end - shard.indptr[d]
    for i in range(n_terms):
        scratch.terms[i] = shard.terms[np.uint64(end - 1 - i)]
        scratch.counts[i] = shard.counts[np.uint64(end - 1 - i)]
    for i in range(n_terms, n_terms + 3 * GROUP):
        scratch.terms[i] = scratch.counts[i] = 0
    return n_terms


@inline
def load_four(cells: Floats, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        load(cells, at),
        load(cells, at + WIDTH),
        load(cells, at + 2 * WIDTH),
        load(cells, at + 3 * WIDTH),
    )


@inline
def store_four(cells: Floats, at: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(cells, at, a)
    store(cells, at + WIDTH, b)
    store(cells, at + 2 * WIDTH, c)
    store(cells, at + 3 * WIDTH, d)


@inline
def four(values: Floats, i: int) -> tuple[float, float, float, float]:
    at = np.uint32(i)
    return values[at], values[at + 1], values[at + 2], values[at + 3]


@inline
def normalise(scratch: Scratch, i: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    """Keep the reciprocal of each of a group's sums over topics."""
    at, one = np.uint32(i), np.float32(1)
    scratch.normalisers[at] = one / total(a)
    scratch.normalisers[at + 1] = one / total(b)
    scratch.normalisers[at + 2] = one / total(c)
    scratch.normalisers[at + 3] = one / total(d)


@inline
def enter_group(topics: Topics, scratch: Scratch, i: int, mix: Floats) -> None:
    """Fetch a group's beta, and give it shares in proportion to beta * `mix`."""
    table, eta, rows = topics.table, topics.eta, topics.rows
    t0, t1, t2, t3 = four(scratch.terms, i)
    r0, r1, r2, r3 = rows[t0], rows[t1], rows[t2], rows[t3]
    t0, t1, t2, t3 = four(scratch.terms, i + 2 * GROUP)
    a0, a1, a2, a3 = rows[t0], rows[t1], rows[t2], rows[t3]
    s0 = s1 = s2 = s3 = spread(TINY)
    for k in range(0, len(mix), WIDTH):
        prefetch(table, (a0, k))
        prefetch(table, (a1, k))
        prefetch(table, (a2, k))
        prefetch(table, (a3, k))
        at, scale, m = 2 * i * len(mix) + 2 * GROUP * k, load(topics.scale, k), load(mix, k)
        b0, b1 = (load(table, (r0, k)) + eta) * scale, (load(table, (r1, k)) + eta) * scale
        b2, b3 = (load(table, (r2, k)) + eta) * scale, (load(table, (r3, k)) + eta) * scale
        q0, q1, q2, q3 = b0 * m, b1 * m, b2 * m, b3 * m
        store_four(scratch.cells, at + BETA, b0, b1, b2, b3)
        store_four(scratch.cells, at + SHARE, q0, q1, q2, q3)
        s0, s1, s2, s3 = s0 + q0, s1 + q1, s2 + q2, s3 + q3
    normalise(scratch, i, s0, s1, s2, s3)


@inline
def add_group(scratch: Scratch, i: int, part: int, out: Floats) -> None:
    """out += count * normaliser * the BETA or SHARE `part`, for the group from term `i`."""
    n0, n1, n2, n3 = four(scratch.normalisers, i)
    c0, c1, c2, c3 = four(scratch.counts, i)
    w0, w1, w2, w3 = n0 * c0, n1 * c1, n2 * c2, n3 * c3
    at = 2 * i * len(out) + part
    for k in range(0, len(out), WIDTH):
        q0, q1, q2, q3 = load_four(scratch.cells, at + 2 * GROUP * k)
        store(out, k, fma(q0, w0, fma(q1, w1, load(out, k))) + fma(q2, w2, q3 * w3))


@inline
def add_to_tally(scratch: Scratch, n_terms: int, part: int, factor: Floats, tally: Tally) -> None:
    """Tally count * normaliser * `factor` * the BETA or SHARE `part`, for each term."""
    width = len(factor)
    for i in range(n_terms if len(tally.counts) else 0):
        term, ahead = np.uint32(scratch.terms[i]), scratch.terms[i + 2 * GROUP]
        weight = scratch.normalisers[i]
        units = scratch.counts[i] * tally.units[term]
        at = 2 * (i & -GROUP) * width + (i & (GROUP - 1)) * WIDTH + part
        for k in range(0, width, WIDTH):
            prefetch(tally.counts, (ahead, k))
            share = load(scratch.cells, at + 2 * GROUP * k) * load(factor, k) * weight
            nearest = truncated(fma(share, units, 0.5))
            store(tally.counts, (term, k), add_wholes(load(tally.counts, (term, k)), nearest))
