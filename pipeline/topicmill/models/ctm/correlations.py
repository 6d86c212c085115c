"""How topics go together, from the covariance of their log weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from topicmill_kernels.vector.arrays import Doubles

WEAKEST, NEIGHBOURS = 0.2, 4  # weaker or more edges leave the graph too dense to read
_FALSE_EDGES = 0.01  # the chance of any, if no topics are correlated
_NOISE = 1.5  # inferred weights give noisier correlations than observed ones would
_POLISHES = 50  # rounds of median polish, which are cheap


@dataclass(frozen=True)
class Edge:
    first: int
    second: int
    correlation: float


def correlations(covariance: Doubles) -> Doubles:
    """The correlations, without the negative ones that shares summing to 1 make by themselves.

    Shares fix the covariance only up to adding u_i + u_j. This takes the u under which each
    topic's median covariance with the others is zero: most pairs are assumed to be unrelated.
    Two topics leave nothing to measure against, and count as unrelated.
    """
    n_topics = len(covariance)
    if n_topics < 3:
        return np.eye(n_topics)
    others, corrected = ~np.eye(n_topics, dtype=bool), covariance.copy()
    for _ in range(_POLISHES):
        excess = np.median(corrected[others].reshape(n_topics, -1), axis=1) / 2
        corrected -= excess[:, None] + excess
    values, vectors = np.linalg.eigh(corrected)
    corrected = (vectors * values.clip(1e-6 * values.max())) @ vectors.T
    deviations = np.sqrt(corrected.diagonal())
    result = (corrected + corrected.T) / (2 * np.outer(deviations, deviations))
    np.fill_diagonal(result, 1)
    return result


def topic_graph(correlations: Doubles, n_documents: int) -> list[Edge]:
    """Join each topic to its few strongest positive correlates that chance does not explain."""
    n_pairs = max(1, len(correlations) * (len(correlations) - 1) // 2)
    least = max(WEAKEST, -_NOISE * ndtri(_FALSE_EDGES / n_pairs) / np.sqrt(n_documents))
    strengths = correlations - np.eye(len(correlations))
    pairs = {
        (min(i, j), max(i, j))
        for i, row in enumerate(strengths)
        for j in np.argsort(-row)[:NEIGHBOURS].tolist()
        if row[j] >= least
    }
    edges = (Edge(i, j, float(correlations[i, j])) for i, j in sorted(pairs))
    return sorted(edges, key=lambda edge: -edge.correlation)
