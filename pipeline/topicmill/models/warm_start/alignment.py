"""Vocabulary alignment: which terms of a new model were terms of an old one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.contract import Mixture
from topicmill.models.data.terms import Terms
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets


@dataclass(frozen=True)
class Alignment:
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

    def cosines(self, before: Mixture, after: Mixture) -> Floats:
        """From old topics to new. A term that only one model has counts against a match."""
        old, new = (
            model.counts.values[rows] / (np.linalg.norm(model.counts.values, axis=0) + 1e-30)
            for model, rows in ((before, self.old), (after, self.new))
        )
        return old.T @ new

    def renewing(self, topics: tuple[int, ...]) -> Self:
        return replace(self, renewed=topics)

    def old_chains(self, old: tuple[Ints, Ints], new: tuple[Ints, Ints], n_topics: int) -> Offsets:
        """For each `new` (term, topic), its place among the `old`, which are sorted; or else -1."""
        old_terms = np.full(self.n_terms, -1)
        old_terms[self.new] = self.old
        keys, wanted = old[0] * np.int64(n_topics) + old[1], old_terms[new[0]] * n_topics + new[1]
        places = keys.searchsorted(wanted)
        is_found = (np.append(keys, keys.max(initial=0) + 1)[places] == wanted) & (
            places < len(keys)
        )
        return np.where(is_found & ~np.isin(new[1], self.renewed), places, -1)

    def copy_over(self, old: Floats, new: Floats) -> None:
        """Put `old` in the place of `new`, both terms by topics, but for what is new."""
        fresh = new[:, self.renewed]
        new[self.new] = old[self.old]
        new[:, self.renewed] = fresh
