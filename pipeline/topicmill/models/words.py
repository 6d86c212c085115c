"""A topic's leading words."""

import numpy as np

from topicmill.models.trained import Trained


def top_words(trained: Trained, n: int) -> list[list[tuple[str, float]]]:
    """Each topic's `n` likeliest terms, with their probabilities."""
    counts, vocabulary = trained.model.counts, trained.vocabulary
    n = min(n, trained.n_terms)
    topics = []
    for weights in np.ascontiguousarray(counts.smoothed(trained.model.eta)):
        best = np.argpartition(-weights, n - 1)[:n]
        best = best[np.lexsort((best, -weights[best]))]
        chances = weights[best] / weights.sum(dtype=np.float64)
        topics.append([(vocabulary[term], float(p)) for term, p in zip(best, chances, strict=True)])
    return topics
