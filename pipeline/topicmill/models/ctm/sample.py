"""Some training documents as a static model sees them, for other models to start from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.contract import Mixture
from topicmill.models.data.documents import Documents, in_order
from topicmill.models.data.shards import Shard
from topicmill_kernels.models.shards import Topics
from topicmill_kernels.vector.arrays import Doubles, Floats

_MAX_DOCUMENTS, _MAX_NNZ = 2000, 200_000  # enough for K means and variances, and quick to infer
_NNZ_FOR_CERTAINTY = 5000  # enough for one mean
_NNZ_FOR_BURSTINESS = 8_000_000  # one read, which sees all but the rarest terms


@dataclass(frozen=True)
class Sample:
    """shares: (documents, K)."""

    shard: Shard
    shares: Doubles

    @classmethod
    def of(cls, model: Mixture, documents: Documents) -> Self:
        train = documents.split.train
        size = min(_MAX_DOCUMENTS, 1 + len(train) * _MAX_NNZ // documents.nnz(train))
        counts, skipped = documents.matrix(train[:size]), documents.skipped[train[:size]]
        counts = counts if skipped.all() else counts[~skipped]
        [shard] = in_order(counts).part(range(counts.shape[0])).shards()
        weights = model.select(shard).infer(shard)[:, : model.n_topics]
        return cls(shard, weights / weights.sum(axis=1, keepdims=True, dtype=np.float64))

    def certainty(self, topics: Topics) -> float:
        """The chance that two draws of a token's topic agree, given the shard's `topics`."""
        csr = self.shard.csr
        if not len(csr.terms):
            return 1.0
        entries = np.arange(0, len(csr.terms), 1 + len(csr.terms) // _NNZ_FOR_CERTAINTY)
        shares = self.shares[csr.indptr.searchsorted(entries, side="right") - 1]
        beta = (topics.table[topics.rows[csr.terms[entries]]] + topics.eta) * topics.scale
        joint = shares * beta[:, : shares.shape[1]]
        agreement = (joint**2).sum(axis=1) / joint.sum(axis=1) ** 2
        return float(np.average(agreement, weights=csr.counts[entries]))


def burstiness(documents: Documents) -> Floats:
    """How many times a term occurs in the document of one of its tokens, on average.

    A slice's count varies that many times more than if each token came on its own.
    """
    counts = documents.matrix(documents.sample(_NNZ_FOR_BURSTINESS))
    values = counts.data.astype(np.float64)
    sums, squares = (np.bincount(counts.indices, v, counts.shape[1]) for v in (values, values**2))
    return np.maximum((squares + 1) / (sums + 1), 1).astype(np.float32)
