"""One time slice of a DTM as a table of terms by topics, and that table's statistics by chain."""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.models.shards import Topics
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets
from topicmill_kernels.vector.simd import WIDTH, load, store


class ChainIndex(NamedTuple):
    """Term w has the chains from starts[w] to starts[w + 1], and each of them a topic."""

    starts: Offsets
    topics: Ints


@kernel
def fill_slice(static: Topics, index: ChainIndex, probabilities: Floats, out: Floats) -> None:
    """`static`'s rows, but with the `probabilities` of chains where there are any."""
    for i in range(len(out)):
        term = static.rows[i]
        for k in range(0, out.shape[1], WIDTH):
            store(out, (i, k), (load(static.table, (term, k)) + static.eta) * load(static.scale, k))
        for chain in range(np.uint64(index.starts[term]), np.uint64(index.starts[term + 1])):
            out[i, np.uint32(index.topics[chain])] = probabilities[chain]


@kernel
def add_by_chain(
    counts: Ints, rows: Ints, index: ChainIndex, worth: Offsets, out: Ints, by_topic: Offsets
) -> None:
    """Add `counts`, (rows, padded K), to `out`: each chain's, and after those each term's sum.

    Adds their columns to `by_topic`, in a unit of which one of row i's is `worth[i]`.
    """
    n_chains = index.starts[-1]
    for i in range(len(rows)):
        term, row, tokens = rows[i], counts[i], 0
        for k in range(len(row)):
            tokens += row[k]
            by_topic[k] += row[k] * worth[i]
        out[n_chains + term] += tokens
        for chain in range(np.uint64(index.starts[term]), np.uint64(index.starts[term + 1])):
            out[chain] += row[np.uint32(index.topics[chain])]
