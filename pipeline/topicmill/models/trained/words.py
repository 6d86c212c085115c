"""A topic's leading words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.models.counts import top_terms
from topicmill.models.trained.record import Trained
from topicmill_kernels.vector.arrays import Doubles, Floats

GENERIC = 2 / 3  # of how far the median topic's top words stand out from the corpus, in logs
DEAD = 0.05  # of an equal share


def as_probabilities(weights: NDArray[Any]) -> Doubles:
    probabilities = np.array(weights, np.float64, order="C")
    return np.divide(probabilities, probabilities.sum(axis=-1, keepdims=True), out=probabilities)


def top_words(
    trained: Trained, n: int, rows: Floats | None = None
) -> list[list[tuple[str, float]]]:
    """The `n` likeliest terms of each topic, or of each of `rows`, with their probabilities."""
    vocabulary = trained.vocabulary
    if rows is None:
        rows = trained.model.weights
    tops = top_terms(rows, n)
    probabilities = np.take_along_axis(rows, tops, axis=1) / rows.sum(1, np.float64, keepdims=True)
    return [
        [(vocabulary[term], probability) for term, probability in zip(*topic, strict=True)]
        for topic in zip(tops.tolist(), probabilities.tolist(), strict=True)
    ]


def generic_topics(trained: Trained) -> NDArray[np.bool_]:
    """Whether each topic's leading words are common everywhere."""
    topics, share = as_probabilities(trained.model.weights), trained.model.topic_shares
    leading, live = top_terms(topics, 20), share >= DEAD / len(share)
    lift = np.log(np.take_along_axis(topics, leading, axis=1) / (share @ topics)[leading]).mean(1)
    return live & (lift < GENERIC * np.median(lift[live])) & (len(share) > 1)
