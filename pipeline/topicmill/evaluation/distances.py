"""Distances between topics, and how alike two models' topics are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError
from topicmill.evaluation.settings import DISTANCES
from topicmill.models.trained.words import as_probabilities
from topicmill.queries.measures import entropy
from topicmill_kernels.vector.arrays import Doubles

_TINY = 1e-300


def topic_distances(
    rows: NDArray[Any], other_rows: NDArray[Any] | None = None, metric: str = "hellinger"
) -> Doubles:
    """From each row of weights to each other one.

    "hellinger" is in [0, 1]; "jensen-shannon" and "kl" are divergences, in nats.
    """
    p = as_probabilities(rows)
    q = p if other_rows is None else as_probabilities(other_rows)
    if metric == "hellinger":
        found = np.sqrt(np.maximum(1 - np.sqrt(p) @ np.sqrt(q).T, 0))
    elif metric == "kl":
        found = -entropy(p)[:, None] - p @ np.log(q + _TINY).T
    elif metric == "jensen-shannon":
        mixed = np.array([entropy((row + q) / 2) for row in p])
        found = mixed - (entropy(p)[:, None] + entropy(q)) / 2
    else:
        raise TopicmillError(f"{metric!r} is not one of {', '.join(DISTANCES)}.")
    if other_rows is None:
        np.fill_diagonal(found, 0)
    return np.maximum(found, 0)


def agreement(rows: NDArray[Any], other_rows: NDArray[Any]) -> float:
    """1 less the mean Hellinger distance between topics matched one to one."""
    from scipy.optimize import linear_sum_assignment

    distances = topic_distances(rows, other_rows)
    return float(1 - distances[linear_sum_assignment(distances)].mean())
