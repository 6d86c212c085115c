"""Document completion: the perplexity of some of each document's tokens, given the others."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicmill.models.contract import Model
from topicmill.models.documents import Documents, shard_of
from topicmill.models.inference import as_shares
from topicmill.models.shards import Shard, divide
from topicmill.runtime.workers import Threads
from topicmill_kernels.lanes import Doubles, Ints
from topicmill_kernels.likelihood import log_likelihoods

_UNIFORM_SHARE = 1e-6  # keeps one impossible word from making the score infinite
_MOST_ENTRIES = 1_000_000


@dataclass(frozen=True)
class Completion:
    """Pairs of shards: the tokens that a model is shown, and those that it must predict."""

    pairs: list[tuple[Shard, Shard]]
    n_terms: int

    @classmethod
    def of(
        cls, seen: sparse.csr_array, hidden: sparse.csr_array, slices: Ints, n_parts: int
    ) -> "Completion":
        n_documents, n_terms = seen.shape

        def shard(matrix: sparse.csr_array, part: range) -> Shard:
            rows = slice(part.start, part.stop)
            return shard_of(matrix[rows], part.start, slices[rows], n_terms)

        parts = divide(seen.indptr, range(n_documents), n_parts)
        return cls([(shard(seen, part), shard(hidden, part)) for part in parts], n_terms)

    @classmethod
    def for_training(cls, documents: Documents, threads: Threads) -> "Completion":
        """On the validation documents, or on the training ones if the corpus has none to spare."""
        held_out = documents.split.validation
        usable = documents.entries(held_out) and (documents.slices[held_out] >= 0).any()
        part = held_out if usable else documents.split.train
        part = divide(documents.offsets, part, 1 + documents.entries(part) // _MOST_ENTRIES)[0]
        seen, hidden = deal_tokens(documents.matrix(part), documents.frequencies > 0)
        if not hidden.nnz:
            seen = hidden = documents.matrix(part)
        return cls.of(seen, hidden, documents.slices[part.start : part.stop], threads.count)

    def perplexity(self, model: Model, threads: Threads) -> float:
        counts = np.concatenate([hidden.csr.counts for _, hidden in self.pairs])
        tokens = max(counts.sum(dtype=np.float64), 1e-30)
        return float(np.exp(-self.log_likelihood(model, threads) / tokens))

    def log_likelihood(self, model: Model, threads: Threads) -> float:
        return float(self.by_document(model, threads).sum())

    def by_document(self, model: Model, threads: Threads) -> Doubles:
        """The log-likelihood of each document's hidden tokens."""

        def score(pair: tuple[Shard, Shard]) -> Doubles:
            seen, hidden = pair
            theta = as_shares(model.select(seen.needs.rows, shared=True).infer(seen))
            topics, out = model.select(hidden.needs.rows, shared=True).topics, np.empty(len(theta))
            weights = (theta * (1 - _UNIFORM_SHARE)).astype(np.float32)
            log_likelihoods(hidden.csr, topics, weights, _UNIFORM_SHARE / self.n_terms, out)
            return out

        return np.concatenate(threads.map(score, self.pairs))


def deal_tokens(
    counts: sparse.csr_array, known: np.ndarray, share: float = 0.5
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Deal each token to the seen part with probability `share`, dropping terms not `known`."""
    seen, hidden = counts.astype(np.float64), counts.astype(np.float64)
    fraction, whole = np.modf(hidden.data)
    seen.data = np.random.default_rng(0).binomial(whole.astype(np.int64), share) + share * fraction
    hidden.data -= seen.data
    for part in (seen, hidden):
        part.data *= known[part.indices]
        part.eliminate_zeros()
    return seen, hidden
