"""Each topic's size and quality, and flags for those that are of little use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from topicmill.evaluation.coherence import TOP_WORDS, coherence
from topicmill.evaluation.distances import topic_distances
from topicmill.models.counts import top_terms
from topicmill.models.data.documents import StoredDocuments
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import DEAD, as_probabilities, generic_topics
from topicmill_kernels.vector.arrays import Doubles, Offsets

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

DUPLICATE = 0.3  # Hellinger distance


@dataclass(frozen=True)
class Diagnostics:
    """For each topic. `duplicate_of` is a larger topic that it nearly repeats, or -1.

    `exclusivity` is its top words' mean share of their probability in all topics.
    """

    share: Doubles
    npmi: Doubles
    exclusivity: Doubles
    generic: NDArray[np.bool_]
    dead: NDArray[np.bool_]
    duplicate_of: Offsets


def diagnose(trained: Trained, corpus: Corpus | None = None) -> Diagnostics:
    """With no corpus, `npmi` is NaN."""
    topics, share = as_probabilities(trained.model.weights), trained.model.topic_shares
    tops = top_terms(topics, TOP_WORDS)
    npmi = coherence(tops, StoredDocuments(corpus)).npmi if corpus else np.full(len(share), np.nan)
    exclusivity = (np.take_along_axis(topics, tops, axis=1) / topics.sum(axis=0)[tops]).mean(axis=1)
    dead = share < DEAD / len(share)
    generic = generic_topics(trained)
    rank = np.argsort(np.argsort(-share, kind="stable"))
    distances = np.where(rank[:, None] > rank, topic_distances(topics), np.inf)
    nearest = np.where(~dead & (distances.min(axis=1) < DUPLICATE), distances.argmin(axis=1), -1)
    return Diagnostics(share, npmi, exclusivity, generic, dead, nearest)
