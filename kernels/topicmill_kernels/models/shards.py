"""A shard of documents, and the sufficient statistics of its E-step, in fixed point.

Integers add up to the same bits in any order, so documents can be dealt to any number of shards.
Each term has its own unit, about 2^-30 of its tokens in the whole corpus, so no sum overflows.
"""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.vector.arrays import LINE, Doubles, Floats, Ints, Offsets
from topicmill_kernels.vector.simd import (
    WIDTH,
    Vector,
    add_wholes,
    as_floats,
    fma,
    larger,
    load,
    prefetch,
    spread,
    store,
    total,
)

CHUNK = 256  # rows whose changes are summed together, whichever thread takes them
_FLOOR = 1e-20  # keeps decaying counts clear of subnormal numbers, which are slow


class Csr(NamedTuple):
    """Documents by terms."""

    indptr: Offsets
    terms: Ints
    counts: Floats


class Topics(NamedTuple):
    """p(term | topic) for a shard's terms, as (table[rows[term]] + eta) * scale.

    table: (any, padded K). rows: (shard terms,). scale: (padded K,), zero in the padding.
    """

    table: Floats
    rows: Ints
    eta: np.float32
    scale: Floats


class SufficientStatistics(NamedTuple):
    """counts: (shard terms, padded K), or no rows to collect none. units: per token, by term."""

    counts: Ints
    units: Floats


class Block(NamedTuple):
    """The statistics of a step's tasks, stacked, with the slots of each model row as a list.

    first: (model rows,), a slot or -1. following: (slots,). units: per token, by term.
    """

    counts: Ints
    first: Ints
    following: Ints
    units: Floats


@kernel
def gather_documents(source: Csr, documents: Offsets, out: Csr, is_used: Ints) -> None:
    """Copy `documents` to `out`, whose indptr is set, and mark their terms in `is_used`."""
    for d in range(len(documents)):
        ahead = documents[min(d + 2, len(documents) - 1)]  # documents lie anywhere in memory
        begin = source.indptr[ahead]
        for i in range(begin, min(source.indptr[ahead + 1], begin + 8 * LINE), LINE):
            prefetch(source.terms, i)
            prefetch(source.counts, i)
        start, at = source.indptr[documents[d]], out.indptr[d]
        for i in range(out.indptr[d + 1] - at):
            term = np.uint32(source.terms[np.uint64(start + i)])
            out.terms[np.uint64(at + i)] = term
            out.counts[np.uint64(at + i)] = source.counts[np.uint64(start + i)]
            is_used[term] = 1


@kernel
def renumber(terms: Ints, is_used: Ints, rows: Ints) -> int:
    """Number the terms that are used from 0, in `terms`, and list them. Spoils `is_used`."""
    n_rows = 0
    for row in range(len(is_used)):
        rows[n_rows], used = row, is_used[row]
        is_used[row] = n_rows
        n_rows += used
    for i in range(len(terms)):
        terms[i] = is_used[np.uint32(terms[i])]
    return n_rows


@kernel
def add_term_counts(terms: Ints, counts: Floats, out: Doubles) -> None:
    for i in range(len(terms)):
        out[np.uint32(terms[i])] += counts[i]


@kernel
def link(rows: Ints, first_slot: int, block: Block) -> None:
    """Enter a task, whose statistics start at `first_slot`, in `block`."""
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        block.following[first_slot + i] = block.first[row]
        block.first[row] = first_slot + i


@kernel
def add_rows(counts: Ints, places: Ints, out: Ints) -> None:
    """Add each row of `counts` to that row of `out` which `places` gives."""
    for i in range(len(places)):
        for k in range(0, out.shape[1], WIDTH):
            store(out, (places[i], k), add_wholes(load(out, (places[i], k)), load(counts, (i, k))))


@inline
def _merged(block: Block, row: int, k: int) -> Vector:
    slot = block.first[row]
    units = load(block.counts, (slot, k))
    while block.following[slot] >= 0:
        slot = block.following[slot]
        units = add_wholes(units, load(block.counts, (slot, k)))
    return as_floats(units)


@kernel
def absorb(
    block: Block,
    table: Floats,
    gain: float,
    frequencies: Doubles,
    memory: float,
    changes: Floats,
    part: int,
    n_parts: int,
) -> None:
    """Reduce the block's statistics into `table`, for every `n_parts`-th chunk of rows from `part`.

    With no `frequencies`, add `gain` times the counts. With them, move each row's p(topic | term)
    towards the block's, as if the old estimate rested on `memory` times the term's frequency in
    tokens, and scale the row to that frequency. changes: (chunks, padded K), the column sums' rise.
    """
    n_rows, width = table.shape
    fresh = np.empty(width, np.float32)
    for chunk in range(part, len(changes), n_parts):
        for row in range(chunk * CHUNK, min((chunk + 1) * CHUNK, n_rows)):
            if block.first[row] < 0:
                continue
            ahead = min(row + 8, n_rows - 1)
            old_sum = new_sum = spread(0.0)
            for k in range(0, width, WIDTH):
                if block.first[ahead] >= 0:
                    prefetch(table, (ahead, k))
                units = _merged(block, row, k)
                store(fresh, k, units)
                new_sum += units
                old_sum += load(table, (row, k))
            old, new = total(old_sum), total(new_sum)
            if new == 0:  # as if no task had listed the row
                continue
            keep, add = 1.0, gain / block.units[row]
            if len(frequencies):
                past = memory * frequencies[row] if old > 0 else 0.0
                weight = frequencies[row] / (past + new * add)
                keep, add = weight * past / max(old, _FLOOR), weight * add
            for k in range(0, width, WIDTH):
                before = load(table, (row, k))
                after = larger(fma(before, keep, load(fresh, k) * add), _FLOOR)
                store(table, (row, k), after)
                store(changes, (chunk, k), load(changes, (chunk, k)) + (after - before))
