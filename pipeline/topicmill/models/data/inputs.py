"""What a user gives a model: a corpus, a matrix or a DataFrame."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.data.documents import Documents, StoredDocuments, from_matrix
from topicmill.models.data.terms import Terms
from topicmill.models.data.timeline import Times
from topicmill.runtime.workers import Workers

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus


def is_corpus(value: Any) -> TypeGuard[Corpus]:
    module = sys.modules.get("topicmill.store.corpus")  # a matrix need not wait for Zarr to load
    return module is not None and isinstance(value, module.Corpus)


def column_names(counts: Any) -> tuple[str, ...] | None:
    """A DataFrame's, unless its columns are only numbered."""
    columns = [] if is_corpus(counts) else list(getattr(counts, "columns", ()))
    return tuple(map(str, columns)) if any(isinstance(name, str) for name in columns) else None


@dataclass(frozen=True)
class Data:
    """Documents, with the corpus that they are from, or else their DataFrame's column names."""

    documents: Documents
    corpus: Corpus | None
    feature_names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, counts: Any, workers: Workers, *, hold_out: bool = True) -> Data:
        if is_corpus(counts):
            return cls(StoredDocuments(counts, workers.central), counts)
        return cls(from_matrix(counts, hold_out=hold_out), None, column_names(counts))

    @property
    def terms(self) -> Terms:
        lexicon = self.corpus.lexicon if self.corpus else None
        return Terms(lexicon, self.documents.n_terms, feature_names=self.feature_names)

    def times(self, given: Any = None) -> Times | None:
        """The `given` times, or else the corpus's own, in the user's order."""
        if given is not None:
            times, n_documents = Times.of(given), len(self.documents)
            is_one = np.ndim(given) == 0
            return replace(times, values=times.values.repeat(n_documents)) if is_one else times
        if self.corpus is None or self.corpus.time_kind is None:
            return None
        return Times.of(self.corpus.times, self.corpus.time_kind)

    def require_words(self) -> None:
        if not self.documents.nnz(self.documents.split.train):
            raise TopicmillError("the corpus is empty: no document to train on has any term.")
