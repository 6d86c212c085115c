"""LDA's training E-step on one core, against what memory and arithmetic allow.

    python scripts/benchmark_kernels.py FOLDER   # which holds referee.py and its matrices

The memory limit is the time to read each entry's row of the topics and add to its row of counts,
with nothing computed. The arithmetic limit is the sweeps' vector operations at the measured peak
rate. Both are those of a dense E-step, which shortlists avoid.
"""

import importlib
import sys
from dataclasses import replace
from functools import partial

import numpy as np
from numba import njit

from benchmarks.peers import timed
from topicmill import LDA
from topicmill.models.counts import units_for
from topicmill.models.data.documents import in_order
from topicmill.models.lda.model import TRAINING_SWEEPS
from topicmill_kernels.models.shards import SufficientStatistics
from topicmill_kernels.vector.arrays import aligned
from topicmill_kernels.vector.simd import (
    WIDTH,
    add_wholes,
    fma,
    load,
    prefetch,
    spread,
    store,
    total,
    truncated,
)

OPERATIONS = 8 + 8 * TRAINING_SWEEPS + 5  # for sixteen topics of a term: enter, revise, sstats
NNZ, ROUNDS = 1_000_000, 20_000_000


@njit
def only_arithmetic(x):
    a = b = c = d = e = f = g = h = spread(x)
    p = q = r = s = spread(x)
    a, b, c, d, e, f, g, q, r, s = (
        a + 1,
        b + 2,
        c + 3,
        d + 4,
        e + 5,
        f + 6,
        g + 7,
        q + 1,
        r + 2,
        s + 3,
    )
    for _ in range(ROUNDS):  # eight multiplications and eight additions, which have other ports
        a, b, c, d = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x)
        e, f, g, h = fma(e, x, x), fma(f, x, x), fma(g, x, x), fma(h, x, x)
        p, q, r, s = p + x + x, q + x + x, r + x + x, s + x + x
    return total(a + b + c + d + e + f + g + h + p + q + r + s)


@njit
def only_memory(terms, topics, counts):
    for i in range(len(terms) - 8):
        term, ahead = terms[i], terms[i + 8]
        row, next_row = topics.rows[term], topics.rows[ahead]
        for k in range(0, counts.shape[1], WIDTH):
            prefetch(topics.table, (next_row, k))
            prefetch(counts, (ahead, k))
            read = truncated(load(topics.table, (row, k)))
            store(counts, (term, k), add_wholes(load(counts, (term, k)), read))


def least(work):
    return min(timed(work)[1] for _ in range(4))


def main(folder):
    sys.path.insert(0, folder)
    operation = least(partial(only_arithmetic, np.float32(0.5))) / (16 * ROUNDS)
    print(f"{1e-9 / operation:.1f} vector operations a nanosecond. Nanoseconds for each non-zero:")
    print("matrix          K  E-step  if dense  memory limit  arithmetic limit")
    for name in "simplewiki", "enwiki":
        counts = importlib.import_module("referee").load(name).train
        part = counts[: counts.indptr.searchsorted(NNZ)]
        [shard] = in_order(part).part(range(part.shape[0])).shards()
        for n_topics in 20, 100, 1000:
            model = LDA(n_topics, passes=1).fit(counts).trained_.model
            own = model.select(shard)
            cells = aligned(len(shard.rows), len(own.alpha), dtype=np.int32)
            sstats = SufficientStatistics(cells, units_for(part.sum(axis=0).A1[shard.rows]))
            times = [
                least(partial(own.e_step, shard, sstats)),
                least(partial(replace(own, top_l=False).e_step, shard, sstats)),
                least(partial(only_memory, shard.csr.terms, own.topics, cells)),
                OPERATIONS * operation * len(own.alpha) / WIDTH * part.nnz,
            ]
            print(
                f"{name:11} {n_topics:5}",
                *(f"{1e9 * t / part.nnz:10.0f}" for t in times),
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
