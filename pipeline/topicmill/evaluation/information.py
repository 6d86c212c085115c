"""Entropy and mutual information, in nats. They describe a model, and do not rank it."""

from dataclasses import dataclass

import numpy as np

from topicmill.queries.measures import entropy
from topicmill_kernels.vector.arrays import Doubles


@dataclass(frozen=True)
class Information:
    """Mean H(theta_d); I(W;Z); I(D;Z)."""

    document_entropy: float
    word_information: float
    document_information: float


def information(topics: Doubles, theta: Doubles, lengths: Doubles) -> Information:
    """topics: (K, terms), and theta: (documents, K), with rows that sum to 1."""
    entropies, prevalence = entropy(theta), np.average(theta, axis=0, weights=lengths)
    return Information(
        float(entropies[lengths > 0].mean()),
        float(entropy(prevalence @ topics) - prevalence @ entropy(topics)),
        float(entropy(prevalence) - np.average(entropies, weights=lengths)),
    )
