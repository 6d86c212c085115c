"""Which terms have a chain in which topics: those with tokens enough to show a change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from topicmill.models.training.memory import MAX_CHAINS_PER_TERM
from topicmill_kernels.models.slices import ChainIndex
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets

# A pair needs this share of its term's tokens, but at least and at most so many.
MIN_SHARE, MIN_TOKENS, AMPLE_TOKENS = 0.01, 2.0, 30.0
_TILE = 4096  # rows compared at once, to need no second table


@dataclass(frozen=True)
class Chains:
    """In order of term and then topic: term w has those from starts[w] to starts[w + 1]."""

    starts: Offsets
    topics: Ints

    @classmethod
    def with_evidence(cls, counts: Floats) -> Self:
        """counts: (terms, K). A term with MIN_TOKENS in all has a chain in its main topic."""
        tokens, found = counts.sum(axis=1), []
        needed = np.minimum((MIN_SHARE * tokens).clip(MIN_TOKENS, AMPLE_TOKENS), counts.max(axis=1))
        needed[tokens < MIN_TOKENS] = np.inf
        for first in range(0, len(counts), _TILE):
            rows = slice(first, first + _TILE)
            found.append(
                first * counts.shape[1] + np.flatnonzero(counts[rows] >= needed[rows, None])
            )
        terms, topics = np.divmod(np.concatenate(found), counts.shape[1])
        if len(terms) > (most := MAX_CHAINS_PER_TERM * len(counts)):
            kept = np.sort(np.argsort(needed[terms] / counts[terms, topics], kind="stable")[:most])
            terms, topics = terms[kept], topics[kept]
        return cls(terms.searchsorted(np.arange(len(counts) + 1)), topics.astype(np.int32))

    @classmethod
    def everywhere(cls, n_terms: int, n_topics: int) -> Self:
        topics = np.tile(np.arange(n_topics, dtype=np.int32), n_terms)
        return cls(np.arange(n_terms + 1) * n_topics, topics)

    def __len__(self) -> int:
        return len(self.topics)

    @property
    def index(self) -> ChainIndex:
        return ChainIndex(self.starts, self.topics)

    @property
    def cells(self) -> tuple[Ints, Ints]:
        """Their places in a table of terms by topics."""
        terms = np.arange(len(self.starts) - 1, dtype=np.int32)
        return terms.repeat(np.diff(self.starts)), self.topics

    def of_term(self, term: int) -> slice:
        return slice(int(self.starts[term]), int(self.starts[term + 1]))

    def of_topic(self, topic: int) -> tuple[Offsets, Offsets]:
        """Its chains, and their terms."""
        order, sorted_topics = self._by_topic
        own = order[slice(*sorted_topics.searchsorted(np.array([topic, topic + 1], np.int32)))]
        return own, self.starts.searchsorted(own, side="right") - 1

    @cached_property
    def _by_topic(self) -> tuple[Offsets, Ints]:
        order = np.argsort(self.topics.astype(np.int16), kind="stable")
        return order, self.topics[order]
