"""Small inputs for kernels, and their statistics as plain numbers."""

import numpy as np
from scipy import sparse

from topicmill.models.counts import units_for
from topicmill.models.data.documents import in_order
from topicmill_kernels.models.shards import SufficientStatistics
from topicmill_kernels.vector.arrays import aligned, padded


def random_counts(rng, n_documents=12, n_terms=60, density=0.3):
    """Counts with an empty first document."""
    dense = rng.poisson(2, (n_documents, n_terms)) * (rng.random((n_documents, n_terms)) < density)
    dense[0] = 0
    return sparse.csr_array(dense)


def whole_shard(counts):
    [shard] = in_order(counts).part(range(counts.shape[0])).shards()
    return shard


def empty_sstats(shard, n_topics):
    units = units_for(np.bincount(shard.csr.terms, shard.csr.counts, len(shard.rows)))
    return SufficientStatistics(aligned(len(shard.rows), padded(n_topics), dtype=np.int32), units)


def expected_counts(model, shard):
    """One E-step's expected counts, (terms, K), and its other statistics."""
    sstats = empty_sstats(shard, model.n_topics)
    statistics = model.select(shard).e_step(shard, sstats)
    counts = np.zeros(model.counts.values.shape)
    counts[shard.rows] = sstats.counts[:, : model.n_topics] / sstats.units[:, None]
    return counts, statistics
