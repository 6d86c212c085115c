"""Small inputs for kernels, and their statistics as plain numbers."""

import numpy as np
from scipy import sparse

from topicmill.models.data.documents import shard_of
from topicmill.models.data.shards import Placement
from topicmill_kernels.models.shards import UNITS, SufficientStatistics
from topicmill_kernels.vector.arrays import aligned, padded


def random_counts(rng, n_documents=12, n_terms=60, density=0.3):
    """Counts with an empty first document."""
    dense = rng.poisson(2, (n_documents, n_terms)) * (rng.random((n_documents, n_terms)) < density)
    dense[0] = 0
    return sparse.csr_array(dense)


def whole_shard(counts, slices=None):
    slices = np.zeros(counts.shape[0], np.int32) if slices is None else slices.astype(np.int32)
    return shard_of(counts, Placement(0, slices, np.zeros(len(slices), bool)))


def expected_counts(model, shard):
    """One E-step's expected counts, (rows, K), and its other statistics."""
    rows, tokens = shard.needs.rows, shard.needs.tokens
    units = (UNITS / tokens).astype(np.float32)
    sstats = SufficientStatistics(aligned(len(rows), padded(model.n_topics), dtype=np.int32), units)
    statistics = model.select(rows, shared=True).e_step(shard, sstats)
    counts = np.zeros((model.n_rows, model.n_topics))
    counts[rows] = sstats.counts[:, : model.n_topics] / units[:, None]
    return counts, statistics
