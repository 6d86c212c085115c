"""A topic's leading words."""

import numpy as np

from topicmill.models.trained import Trained
from topicmill_kernels.lanes import Floats


def top_words(
    trained: Trained, n: int, rows: Floats | None = None
) -> list[list[tuple[str, float]]]:
    """The `n` likeliest terms of each topic, or of each of `rows`, with their probabilities."""
    vocabulary = trained.vocabulary
    if rows is None:
        rows = trained.model.counts.smoothed(trained.model.eta)
    n = min(n, trained.n_terms)
    topics = []
    for weights in np.ascontiguousarray(rows):
        best = np.argpartition(-weights, n - 1)[:n]
        best = best[np.lexsort((best, -weights[best]))]
        chances = weights[best] / weights.sum(dtype=np.float64)
        topics.append([(vocabulary[term], float(p)) for term, p in zip(best, chances, strict=True)])
    return topics
