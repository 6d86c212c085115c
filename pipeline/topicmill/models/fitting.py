"""From counts and settings to a trained model, for commands and estimators alike."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeGuard

from threadpoolctl import ThreadpoolController

from topicmill.errors import TopicmillError
from topicmill.models.contract import Learner
from topicmill.models.documents import Documents, from_corpus, from_matrix
from topicmill.models.driver import Checkpoints, take_pass, train
from topicmill.models.kinds import learner_class
from topicmill.models.schedule import History
from topicmill.models.topic_updates import Past
from topicmill.models.trained import Provenance, Trained
from topicmill.runtime.workers import Workers
from topicmill.settings.models import ModelSettings

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus


def is_corpus(value: Any) -> TypeGuard[Corpus]:
    module = sys.modules.get("topicmill.store.corpus")  # a matrix need not wait for Zarr to load
    return module is not None and isinstance(value, module.Corpus)


@dataclass(frozen=True)
class Data:
    """Documents, and the corpus that they are from, if any."""

    documents: Documents
    corpus: Corpus | None

    @classmethod
    def of(cls, counts: Any, workers: Workers, *, hold_out: bool = True) -> Data:
        if is_corpus(counts):
            return cls(from_corpus(counts, workers), counts)
        return cls(from_matrix(counts, hold_out=hold_out), None)

    def require_terms_of(self, trained: Trained) -> None:
        if self.documents.n_terms != trained.n_terms:
            raise TopicmillError(
                f"X has {self.documents.n_terms} features, but {trained.kind.upper()} is expecting "
                f"{trained.n_terms} features as input: the model has other terms than the counts."
            )
        if self.corpus and trained.lexicon and self.corpus.lexicon.keys != trained.lexicon.keys:
            raise TopicmillError(f"{self.corpus} has other terms than the model was trained on.")

    def require_words(self) -> None:
        if not self.documents.entries(self.documents.split.train):
            raise TopicmillError("the corpus is empty: no document to train on has any term.")


def fit(
    kind: str,
    data: Data,
    settings: ModelSettings,
    workers: Workers,
    start: Trained | None = None,
    checkpoints: Checkpoints | None = None,
) -> Trained:
    """Train a model of `kind`, from the topics of `start` if that is given."""
    data.require_words()
    past = Past()
    if start is not None:
        settings = _with_topics_of(start, data, settings)
        past = Past(start.provenance.steps, start.provenance.visited)
    with _learner(kind, settings, data, start, past, workers) as learner:
        history = train(learner, data.documents, workers, kind, checkpoints)
    trained = _record(kind, learner.result(), data, settings, history, past)
    if start is None:
        return trained
    return replace(trained, provenance=replace(trained.provenance, started_from=start.fingerprint))


def fit_more(
    kind: str, data: Data, settings: ModelSettings, workers: Workers, before: Trained | None
) -> Trained:
    """Take one pass over further documents."""
    past = Past()
    if before is None:
        data.require_words()
    else:
        settings, old = _with_topics_of(before, data, settings), before.provenance
        past = Past(old.steps, old.visited, old.entries, old.documents)
    with _learner(kind, settings, data, before, past, workers) as learner:
        history = take_pass(learner, data.documents, workers)
    trained = _record(kind, learner.result(), data, settings, history, past)
    if before is None:
        return trained
    return replace(
        trained,
        provenance=replace(trained.provenance, corpus=None),
        lexicon=before.lexicon,
        document_frequencies=before.document_frequencies,
    )


@contextmanager
def _learner(
    kind: str,
    settings: ModelSettings,
    data: Data,
    start: Trained | None,
    past: Past,
    workers: Workers,
) -> Iterator[Learner]:
    learner_of = learner_class(kind)
    with _blas().limit(limits=1):  # its threads would compete with ours, and reorder sums
        yield learner_of(settings, data.documents, start and start.model, past, workers.central)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _with_topics_of(start: Trained, data: Data, settings: ModelSettings) -> ModelSettings:
    data.require_terms_of(start)
    n_topics = start.model.n_topics
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"{settings.topics} topics were asked for, but the model to start from has {n_topics}."
        )
    return settings.model_copy(update={"topics": n_topics})


def _record(
    kind: str, model: Any, data: Data, settings: ModelSettings, history: History, past: Past
) -> Trained:
    split, corpus = data.documents.split, data.corpus
    provenance = Provenance(
        corpus=corpus.fingerprint if corpus else None,
        test=split.n_test,
        validation=split.n_validation,
        documents=past.other_documents + len(split.train),
        entries=past.other_entries + data.documents.entries(split.train),
        visited=past.visited + history.visited,
        steps=past.steps + history.steps,
        started_from=None,
    )
    terms = (corpus.lexicon, corpus.document_frequencies) if corpus else (None, None)
    return Trained(kind, model, settings, history, provenance, *terms)
