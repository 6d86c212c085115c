"""Distances between documents, by their topics, their words, or both."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.settings.queries import METRICS
from topicmill.store.weights import tfidf_matrix
from topicmill_kernels.vector.arrays import Doubles

# The topics' part in the blend. docs/performance.md says how these were chosen.
SEARCH_WEIGHT, PAIRING_WEIGHT = 0.1, 0.02
_BLOCK_NUMBERS = 1 << 22


def entropy(probabilities: Doubles) -> Doubles:
    """In nats, along the last axis."""
    return -np.einsum("...k,...k", probabilities, np.log(probabilities + 1e-300))


@dataclass(frozen=True)
class Measure:
    """A metric, and which topics it keeps."""

    metric: str
    kept: NDArray[np.bool_]
    topic_weight: float = SEARCH_WEIGHT

    @classmethod
    def of(cls, metric: str, n_topics: int, without: Iterable[int] = ()) -> "Measure":
        if metric not in METRICS:
            raise TopicmillError(f"{metric!r} is not a metric. Known: {', '.join(METRICS)}.")
        kept = ~np.isin(np.arange(n_topics), list(without))
        if not kept.any():
            raise TopicmillError("that leaves out every topic. Keep at least one.")
        return cls(metric, kept)

    @property
    def uses_words(self) -> bool:
        return self.metric in ("blend", "tfidf")

    @property
    def uses_topics(self) -> bool:
        return self.metric != "tfidf"

    def restricted(self, shares: NDArray[Any]) -> Doubles:
        """The shares of the kept topics, summing to 1 again."""
        kept = shares[:, self.kept].astype(np.float64)
        return kept / np.maximum(kept.sum(axis=1, keepdims=True), 1e-300)

    def between(self, shares: NDArray[Any], others: NDArray[Any], cosines: Any = None) -> Doubles:
        """From each row of `shares` to each of `others`, given their words' `cosines` if used."""
        if self.metric == "tfidf":
            return np.maximum(1 - cosines, 0)
        p, q = self.restricted(shares), self.restricted(others)
        if self.metric == "jensen-shannon":
            return _jensen_shannon(p, q)
        cross = np.sqrt(p) @ np.sqrt(q).T if self.takes_roots else p @ q.T
        return self.from_sums(cross, (p**2).sum(axis=1)[:, None], (q**2).sum(axis=1), cosines)

    @property
    def takes_roots(self) -> bool:
        return self.metric not in ("cosine", "euclidean")

    def from_sums(self, cross: Any, squares: Any, other_squares: Any, cosines: Any) -> Any:
        """From sum(pq), or sum(sqrt(pq)) if it `takes_roots`; and from sum(pp) and sum(qq).

        Jensen-Shannon gets Hellinger's distance, which is within 17% of it.
        """
        if self.metric == "cosine":
            return np.maximum(1 - cross / np.sqrt(np.maximum(squares * other_squares, 1e-30)), 0)
        if self.metric == "euclidean":
            return np.sqrt(np.maximum(squares + other_squares - 2 * cross, 0))
        if self.metric == "blend":
            return np.maximum(1 - self.topic_weight * cross - (1 - self.topic_weight) * cosines, 0)
        return np.sqrt(np.maximum(1 - cross, 0))


def _jensen_shannon(p: Doubles, q: Doubles) -> Doubles:
    """The square root of the divergence in nats, as scipy has it."""
    out, step = np.empty((len(p), len(q))), max(1, _BLOCK_NUMBERS // q.size)
    for i in range(0, len(p), step):
        out[i : i + step] = entropy((p[i : i + step, None] + q) / 2)
    return np.sqrt(np.maximum(out - entropy(p)[:, None] / 2 - entropy(q) / 2, 0))


def unit_tfidf(counts: sparse.csr_matrix, idf: Doubles) -> sparse.csr_matrix:
    """Rows of (1 + log f) * idf, of length 1."""
    weights = tfidf_matrix(counts, idf)
    lengths = np.sqrt(np.asarray(weights.power(2).sum(axis=1)).ravel())
    weights.data /= np.repeat(np.maximum(lengths, 1e-300), np.diff(weights.indptr))
    return weights
