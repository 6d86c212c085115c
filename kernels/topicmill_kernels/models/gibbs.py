"""Collapsed Gibbs sampling for LDA (Griffiths and Steyvers 2004).

A document sees its own moves at once, and those of other documents after the step. A token's
topic is drawn in two levels: one of a vector's lanes, then a topic within that lane.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.shards import CHUNK, Block, Csr
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets
from topicmill_kernels.vector.simd import (
    WIDTH,
    add_wholes,
    as_floats,
    load,
    prefetch,
    spread,
    store,
    total,
)

UNASSIGNED = -1


class Sampler(NamedTuple):
    """table[rows[term]]: tokens by topic. totals: (padded K,), table's sums plus terms * eta."""

    table: Ints
    rows: Ints
    eta: np.float32
    totals: Floats
    alpha: Floats


@inline
def _mixed(state: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def resample(
    shard: Csr,
    sampler: Sampler,
    stream: int,
    topics: NDArray[np.int16],
    moves: Ints,
    tables: Offsets,
) -> None:
    """Draw each token's entry of `topics` afresh, and add the changes to `moves`, by term.

    Document d takes its random numbers from `stream` + d alone. Adds the numerators of Minka's
    fixed point for alpha to `tables`.
    """
    alpha, width = sampler.alpha, len(sampler.alpha)
    work, lanes = np.zeros((5, width), np.float32), np.zeros(WIDTH, np.float32)
    own, totals, weights, row, probabilities = work[0], work[1], work[2], work[3], work[4]
    token = 0
    for d in range(len(shard.indptr) - 1):
        state, last = _mixed(np.uint64(stream + d)), token
        for k in range(0, width, WIDTH):
            store(own, k, spread(0.0))
            store(totals, k, load(sampler.totals, k))
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            last += int(shard.counts[entry])
        for i in range(token, last):
            if topics[i] != UNASSIGNED:
                own[topics[i]] += 1
        for k in range(0, width, WIDTH):
            store(weights, k, (load(own, k) + load(alpha, k)) / load(totals, k))
        for entry in range(shard.indptr[d], shard.indptr[d + 1]):
            term, ahead = shard.terms[entry], shard.terms[min(entry + 6, len(shard.terms) - 1)]
            for k in range(0, width, WIDTH):
                prefetch(sampler.table, (sampler.rows[ahead], k))
                store(row, k, as_floats(load(sampler.table, (sampler.rows[term], k))))
            for _ in range(np.int64(shard.counts[entry])):
                old = topics[token]
                if old != UNASSIGNED:
                    _move(old, np.float32(-1), alpha, own, totals, row, weights)
                state += np.uint64(0x9E3779B97F4A7C15)
                uniform = np.float32(_mixed(state) >> np.uint64(40)) * np.float32(2.0**-24)
                new = _draw(row, sampler.eta, weights, uniform, probabilities, lanes)
                _move(new, np.float32(1), alpha, own, totals, row, weights)
                if new != old:
                    moves[term, new] += 1
                    if old != UNASSIGNED:
                        moves[term, old] -= 1
                topics[token] = new
                token += 1
        for k in range(width):
            if own[k] > 0:
                served = np.float32(0)
                for i in range(np.int64(own[k])):
                    served += alpha[k] / (alpha[k] + np.float32(i))
                tables[k] += np.int64(served * FIXED_POINT)


@inline
def _move(
    k: int, by: np.float32, alpha: Floats, own: Floats, totals: Floats, row: Floats, weights: Floats
) -> None:
    at = np.uint32(k)
    own[at] += by
    totals[at] += by
    row[at] += by
    weights[at] = (own[at] + alpha[at]) / totals[at]


@inline
def _draw(
    row: Floats,
    eta: np.float32,
    weights: Floats,
    uniform: np.float32,
    probabilities: Floats,
    lanes: Floats,
) -> int:
    """A topic, with probability proportional to (row + eta) * weights."""
    sums = spread(0.0)
    for k in range(0, len(row), WIDTH):
        sums += (load(row, k) + eta) * load(weights, k)
        store(probabilities, k, sums)
    store(lanes, 0, sums)
    target = uniform * total(sums) * np.float32(1 - 2e-6)  # rounding must not run off the end
    lane, below, running = 0, np.float32(0), np.float32(0)
    for j in range(WIDTH - 1):
        running += lanes[j]
        passed = running <= target
        lane += passed
        below = running if passed else below
    topic, target = lane, min(target - below, lanes[lane] * np.float32(1 - 2e-7))
    for k in range(0, len(row) - WIDTH, WIDTH):
        topic += WIDTH * (probabilities[np.uint32(k + lane)] <= target)
    return topic


@kernel
def add_moves(block: Block, table: Ints, changes: Ints, part: int, n_parts: int) -> None:
    """Add the shards' moves to every `n_parts`-th chunk of `table`, and their sums to `changes`."""
    for start in range(part * CHUNK, len(table), n_parts * CHUNK):
        for row in range(start, min(start + CHUNK, len(table))):
            slot = block.first[row]
            while slot >= 0:
                for k in range(0, len(changes), WIDTH):
                    moved = load(block.counts, (slot, k))
                    store(table, (row, k), add_wholes(load(table, (row, k)), moved))
                    store(changes, k, add_wholes(load(changes, k), moved))
                slot = block.following[slot]
