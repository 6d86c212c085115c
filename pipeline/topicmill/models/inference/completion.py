"""Document completion: the perplexity of some of each document's tokens, given the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.models.contract import Mixture
from topicmill.models.data.documents import Documents, in_order
from topicmill.models.data.shards import Shard, divide
from topicmill.models.data.timeline import Times
from topicmill.models.inference.transform import as_shares, by_time
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.likelihood import score_documents
from topicmill_kernels.models.shards import Csr, Topics
from topicmill_kernels.vector.arrays import Doubles

_UNIFORM_SHARE = 1e-6  # keeps one impossible word from making the score infinite
_MAX_NNZ = 1_000_000  # bounds the cost of a check


@dataclass(frozen=True)
class Completion:
    """Pairs of shards: the tokens that a model is shown, and those that it must predict."""

    pairs: list[tuple[Shard, Shard]]
    shape: tuple[int, int]

    @classmethod
    def of(cls, seen: Documents, hidden: Any, n_parts: int) -> Self:
        """`hidden` is a matrix, with a row for each of `seen`'s positions."""
        everything = range(len(seen))
        both = seen, seen.like(hidden, everything)
        both[1].skipped = seen.skipped
        pairs = [
            pair
            for run in divide(seen.offsets, everything, n_parts)
            for pair in zip(*(half.part(run).shards() for half in both), strict=True)
        ]
        return cls(pairs, hidden.shape)

    @classmethod
    def for_training(cls, documents: Documents, threads: Threads) -> Self:
        """On the validation documents, or on the training ones if the corpus has none to spare."""
        held_out = documents.split.validation
        usable = documents.nnz(held_out) and not documents.undated[held_out].all()
        part = held_out if usable else documents.split.train
        part = divide(documents.offsets, part, 1 + documents.nnz(part) // _MAX_NNZ)[0]
        seen, hidden = deal_tokens(documents.matrix(part), documents.frequencies > 0)
        if not hidden.nnz:
            seen = hidden = documents.matrix(part)
        return cls.of(documents.like(seen, part), hidden, threads.count)

    @property
    def tokens(self) -> Doubles:
        """The counts that are hidden."""
        return np.concatenate([np.zeros(0), *(hidden.csr.counts for _, hidden in self.pairs)])

    def perplexity(self, model: Mixture, threads: Threads) -> float:
        return perplexity(self.by_document(model, threads), self.tokens)

    def map(
        self, score: Callable[[Csr, Topics, Doubles], Any], model: Mixture, threads: Threads
    ) -> list[Any]:
        """`score` of each shard's hidden tokens, their topics, and the shares inferred for them."""

        def of_pair(pair: tuple[Shard, Shard]) -> Any:
            seen, hidden = pair
            theta = as_shares(model.select(seen).infer(seen))
            return score(hidden.csr, model.select(hidden).topics, theta)

        return threads.map(of_pair, self.pairs)

    def by_document(self, model: Mixture, threads: Threads) -> Doubles:
        """The log-likelihood of each document's hidden tokens."""

        def score(hidden: Csr, topics: Topics, theta: Doubles) -> Doubles:
            weights, out = (theta * (1 - _UNIFORM_SHARE)).astype(np.float32), np.empty(len(theta))
            score_documents(hidden, topics, weights, _UNIFORM_SHARE / self.shape[1], out)
            return out

        found = np.zeros(self.shape[0])
        for (seen, _), own in zip(self.pairs, self.map(score, model, threads), strict=True):
            found[seen.documents] = own
        return found


def log_likelihoods(
    model: Mixture, seen: Any, hidden: Any, times: Times | None, threads: Threads
) -> Doubles:
    """Of each row's `hidden` tokens, given the model's own inference from those `seen`."""
    found = np.zeros(seen.shape[0])
    for own, chosen in by_time(model, in_order(seen), times):
        found += Completion.of(chosen, hidden, threads.count).by_document(own, threads)
    return found


def perplexity(log_likelihoods: Doubles, tokens: NDArray[Any]) -> float:
    return float(np.exp(-log_likelihoods.sum() / max(tokens.sum(dtype=np.float64), 1e-30)))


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
