"""Small inputs for kernels, and their tallies as plain numbers."""

import numpy as np
from scipy import sparse

from topicmill.models.documents import shard_of
from topicmill_kernels.lanes import aligned, padded
from topicmill_kernels.shards import UNITS, Tally


def random_counts(rng, n_documents=12, n_terms=60, density=0.3):
    """Counts with an empty first document."""
    dense = rng.poisson(2, (n_documents, n_terms)) * (rng.random((n_documents, n_terms)) < density)
    dense[0] = 0
    return sparse.csr_array(dense)


def whole_shard(counts, slices=None):
    slices = np.zeros(counts.shape[0], np.int32) if slices is None else slices.astype(np.int32)
    return shard_of(counts, 0, slices, counts.shape[1])


def expected_counts(model, shard):
    """One E-step's expected counts, (rows, K), and its other statistics."""
    rows, tokens = shard.needs.rows, shard.needs.tokens
    units = (UNITS / tokens).astype(np.float32)
    tally = Tally(aligned(len(rows), padded(model.n_topics), dtype=np.int32), units)
    statistics = model.select(rows, shared=True).e_step(shard, tally)
    counts = np.zeros((model.n_rows, model.n_topics))
    counts[rows] = tally.counts[:, : model.n_topics] / units[:, None]
    return counts, statistics
