"""Which test documents a model has never trained on, itself or through a model it started from."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus


@dataclass(frozen=True)
class Lineage:
    """No text with a key under `least_key` was trained on, where keys are `by` ids or content.

    Test documents have the lowest keys, so this holds from one edition of a source to the next.
    `held_out` is whether all test documents of the model's own corpus are such texts.
    """

    held_out: bool = False
    by: str | None = None
    least_key: int = 0

    @classmethod
    def of(cls, corpus: Corpus | None, n_test: int) -> Lineage:
        """Of a model that starts from nothing, and leaves out the first `n_test` stored rows."""
        held = corpus.stored.held_out if corpus else None
        if held is None or n_test < len(held.test_keys):
            return cls()
        return cls(n_test > 0, held.by, held.least_other_key)

    def after(self, start: Lineage) -> Lineage:
        """With what a model of the same corpus, from which this one started, had trained on."""
        by, least = self.by if self.by == start.by else None, min(self.least_key, start.least_key)
        return Lineage(self.held_out and start.held_out, by, least)

    def unseen(self, corpus: Corpus) -> NDArray[np.bool_]:
        """For each test document of a later edition, whether it is known to be new to the model."""
        held = corpus.stored.held_out
        if held is None or held.by != self.by:
            return np.zeros(corpus.stored.split.n_test, bool)
        return held.test_keys < np.uint64(self.least_key)

    def carried_to(self, corpus: Corpus) -> Lineage:
        return Lineage(bool(self.unseen(corpus).all()), self.by, self.least_key)


def stored_lineage(path: str, manifest: dict[str, Any]) -> Lineage:
    """The first release recorded none, so its models' are traced through what lies around them."""
    if "lineage" in manifest:
        return Lineage(**manifest["lineage"])
    from topicmill.store.corpus import Corpus
    from topicmill.store.related import find_related

    origin, recipe = manifest["trained_on"], manifest["recipe"]
    own = Lineage(origin["test"] > 0)
    with suppress(Exception):  # a model opens even if its folder or its corpus cannot be read
        if found := find_related(path, origin["corpus"]):
            own = Lineage.of(Corpus(*found), origin["test"])
    if recipe.get("previous model") and own.by != "id":  # rows changed sides between editions
        return Lineage()
    start = recipe.get("starting model", origin["started_from"])  # none, if it made its own
    if start is None:
        return own
    with suppress(Exception):
        found = find_related(path, start)
        if found and found[1]["trained_on"]["corpus"] == origin["corpus"]:
            return own.after(stored_lineage(*found))
    return Lineage()
