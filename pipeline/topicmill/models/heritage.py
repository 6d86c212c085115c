"""What a model of a new corpus takes over from the model of the corpus before it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts
from topicmill.models.terms import Terms
from topicmill_kernels.lanes import Doubles, Floats, Offsets


@dataclass(frozen=True)
class Heritage:
    """The terms that both have, by their `old` and `new` columns, and the topics made afresh."""

    old: Offsets
    new: Offsets
    n_terms: int
    renewed: tuple[int, ...] = ()

    @classmethod
    def between(cls, before: Terms, after: Terms) -> Self:
        if before.lexicon is None or after.lexicon is None:
            raise TopicmillError("a model fitted to a bare matrix has no terms to carry over.")
        columns = {key: column for column, key in enumerate(before.lexicon.keys)}
        found = np.array([columns.get(key, -1) for key in after.lexicon.keys])
        return cls(found[found >= 0], np.flatnonzero(found >= 0), after.n_terms)

    def renewing(self, topics: tuple[int, ...]) -> Self:
        return replace(self, renewed=topics)

    def hand_down(self, old: Floats, new: Floats) -> None:
        """Put `old` in the place of `new`, both terms by topics, but for what is new."""
        fresh = new[:, self.renewed]
        new[self.new] = old[self.old]
        new[:, self.renewed] = fresh


def rescale(counts: Counts, frequencies: Doubles) -> None:
    """Give each term its frequency in the new corpus."""
    sums = counts.values.sum(axis=1, dtype=np.float64)
    factors = np.divide(frequencies, sums, out=np.zeros_like(sums), where=sums > 0)
    counts.values[:] *= factors.astype(np.float32)[:, None]
    counts.settle()
