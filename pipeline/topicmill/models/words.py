"""A topic's leading words."""

import numpy as np

from topicmill.models.trained import Trained
from topicmill_kernels.lanes import Doubles, Floats, Offsets


def top_terms(rows: Floats | Doubles, n: int) -> Offsets:
    """The columns of each row's `n` largest weights, largest first."""
    n, tops = min(n, rows.shape[1]), []
    for weights in np.ascontiguousarray(rows):
        best = np.argpartition(-weights, n - 1)[:n]
        tops.append(best[np.lexsort((best, -weights[best]))])
    return np.array(tops)


def top_words(
    trained: Trained, n: int, rows: Floats | None = None
) -> list[list[tuple[str, float]]]:
    """The `n` likeliest terms of each topic, or of each of `rows`, with their probabilities."""
    vocabulary = trained.vocabulary
    if rows is None:
        rows = trained.model.counts.smoothed(trained.model.eta)
    tops = top_terms(rows, n)
    chances = np.take_along_axis(rows, tops, axis=1) / rows.sum(1, np.float64, keepdims=True)
    return [
        [(vocabulary[term], chance) for term, chance in zip(*topic, strict=True)]
        for topic in zip(tops.tolist(), chances.tolist(), strict=True)
    ]
