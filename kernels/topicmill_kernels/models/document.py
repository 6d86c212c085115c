"""One document's terms, laid out for repeated sweeps.

Terms go in groups of four, from the last to the first: ids rank by frequency, so the rare and
telling terms come first. Four at a time hides the wait for each one's normalising sum. A group's
cells hold a number for each of its terms and topics, a vector of topics at a time.
"""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import inline
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats, Ints, aligned
from topicmill_kernels.vector.simd import (
    WIDTH,
    Vector,
    add_wholes,
    fma,
    load,
    prefetch,
    store,
    total,
    truncated,
)

GROUP = 4
TINY = 1e-37  # added to sums that are divided by
_AHEAD = 2 * GROUP  # terms between asking for a row and using it

Four = tuple[Vector, Vector, Vector, Vector]


class Scratch(NamedTuple):
    """All but `cells` have an entry for each term. `rows` are those of the topics' table."""

    cells: Floats
    terms: Ints
    rows: Ints
    counts: Floats
    normalisers: Floats


def scratch_for(shard: Csr, width: int) -> Scratch:
    return scratch_of(int(np.diff(shard.indptr).max(initial=0)), width)


def scratch_of(n_terms: int, width: int) -> Scratch:
    size = n_terms + GROUP + _AHEAD
    terms, counts = np.zeros(size, np.int32), np.zeros(size, np.float32)
    return Scratch(aligned(size * width), terms, terms.copy(), counts, counts.copy())


@inline
def take(shard: Csr, topics: Topics, d: int, scratch: Scratch) -> int:
    """Copy document `d`'s terms, followed by some with no tokens, and return their number."""
    end = shard.indptr[d + 1]
    n_terms = end - shard.indptr[d]
    for i in range(n_terms):
        term = shard.terms[np.uint64(end - 1 - i)]
        scratch.terms[i], scratch.rows[i] = term, topics.rows[np.uint32(term)]
        scratch.counts[i] = shard.counts[np.uint64(end - 1 - i)]
    pad_terms(scratch, n_terms)
    return n_terms


@inline
def pad_terms(scratch: Scratch, n_terms: int) -> None:
    for i in range(n_terms, n_terms + GROUP + _AHEAD):
        scratch.terms[i], scratch.rows[i], scratch.counts[i] = 0, scratch.rows[0], 0


@inline
def four(values: Floats | Ints, i: int) -> Four:
    at = np.uint64(i)
    return (
        values[at],
        values[at + np.uint64(1)],
        values[at + np.uint64(2)],
        values[at + np.uint64(3)],
    )


@inline
def load_cells(scratch: Scratch, i: int, k: int, width: int) -> Four:
    cells, at = scratch.cells, i * width + GROUP * k
    return (
        load(cells, at),
        load(cells, at + WIDTH),
        load(cells, at + 2 * WIDTH),
        load(cells, at + 3 * WIDTH),
    )


@inline
def store_cells(scratch: Scratch, i: int, k: int, width: int, values: Four) -> None:
    cells, at = scratch.cells, i * width + GROUP * k
    store(cells, at, values[0])
    store(cells, at + WIDTH, values[1])
    store(cells, at + 2 * WIDTH, values[2])
    store(cells, at + 3 * WIDTH, values[3])


@inline
def load_beta(topics: Topics, rows: Four, ahead: Four, k: int) -> Four:
    """p(term | topic) for a group's `rows`, asking meanwhile for the rows `ahead`."""
    table, eta, scale = topics.table, topics.eta, load(topics.scale, k)
    prefetch_four(table, ahead, k)
    return (
        (load(table, (rows[0], k)) + eta) * scale,
        (load(table, (rows[1], k)) + eta) * scale,
        (load(table, (rows[2], k)) + eta) * scale,
        (load(table, (rows[3], k)) + eta) * scale,
    )


@inline
def prefetch_four(table: Floats | Ints, rows: Four, k: int) -> None:
    prefetch(table, (rows[0], k))
    prefetch(table, (rows[1], k))
    prefetch(table, (rows[2], k))
    prefetch(table, (rows[3], k))


@inline
def rows_of_group(scratch: Scratch, i: int) -> tuple[Four, Four]:
    """A group's rows, and those to ask for now."""
    return four(scratch.rows, i), four(scratch.rows, i + _AHEAD)


@inline
def add_group(scratch: Scratch, i: int, sums: Four, out: Floats) -> None:
    """Keep the reciprocals of a group's `sums`, and add count * that * cells to `out`."""
    at, one = np.uint64(i), np.float32(1)
    n0, n1 = one / total(sums[0]), one / total(sums[1])
    n2, n3 = one / total(sums[2]), one / total(sums[3])
    scratch.normalisers[at], scratch.normalisers[at + np.uint64(1)] = n0, n1
    scratch.normalisers[at + np.uint64(2)], scratch.normalisers[at + np.uint64(3)] = n2, n3
    c0, c1, c2, c3 = four(scratch.counts, i)
    w0, w1, w2, w3 = n0 * c0, n1 * c1, n2 * c2, n3 * c3
    for k in range(0, len(out), WIDTH):
        q0, q1, q2, q3 = load_cells(scratch, i, k, len(out))
        store(out, k, fma(q0, w0, fma(q1, w1, load(out, k))) + fma(q2, w2, q3 * w3))


@inline
def add_to_sstats(
    scratch: Scratch, n_terms: int, factor: Floats, sstats: SufficientStatistics
) -> None:
    """Add count * normaliser * `factor` * cells, for each term.

    A common term's unit is coarse, so rounding is dithered, which keeps the mean of small shares.
    """
    width = len(factor)
    for i in range(n_terms if len(sstats.counts) else 0):
        term, ahead = np.uint32(scratch.terms[i]), scratch.terms[i + _AHEAD]
        normaliser, units = scratch.normalisers[i], scratch.counts[i] * sstats.units[term]
        at = (i & -GROUP) * width + (i & (GROUP - 1)) * WIDTH
        dither = np.float32((i * 40503 + n_terms * 27145) & 0xFFFF) * np.float32(2.0**-16)
        for k in range(0, width, WIDTH):
            prefetch(sstats.counts, (ahead, k))
            share = load(scratch.cells, at + GROUP * k) * load(factor, k) * normaliser
            whole = truncated(fma(share, units, dither))
            store(sstats.counts, (term, k), add_wholes(load(sstats.counts, (term, k)), whole))
