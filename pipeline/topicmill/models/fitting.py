"""From counts and settings to a trained model, for commands and estimators alike."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.auditions import audition, sample_entries
from topicmill.models.contract import Learner
from topicmill.models.documents import Documents, from_corpus, from_matrix
from topicmill.models.driver import Checkpoints, take_pass, train
from topicmill.models.kinds import LDA_SHAPED, learner_class
from topicmill.models.lda_learner import LdaLearner
from topicmill.models.lineage import Lineage
from topicmill.models.lsa import fit_lsa
from topicmill.models.memory import DTM_TABLES, require_memory
from topicmill.models.repeats import thinned
from topicmill.models.schedule import History
from topicmill.models.terms import Terms
from topicmill.models.timeline import UNDATED, Timeline, Times
from topicmill.models.topic_updates import Past
from topicmill.models.trained import Provenance, Trained
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers
from topicmill.settings.models import (
    ChainSettings,
    DtmSettings,
    HdpSettings,
    LdaSettings,
    LsaSettings,
    ModelSettings,
)
from topicmill.store.split import Split

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

_MOST_FOR_MERGES = 3000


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
            return cls(from_corpus(counts, workers), counts)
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

    def require_terms_of(self, trained: Trained) -> None:
        trained.require_same(self.terms, trained.kind.upper())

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
    times: Any = None,
) -> Trained:
    """Train a model of `kind`, from the topics of `start` if that is given."""
    data.require_words()
    data = with_fewer_copies(data, settings, workers)
    static, data = data, prepared(data, settings, times)
    if start is None and settings.starts_from_lda:
        if (timeline := data.documents.timeline) is not None:  # before the LDA's work is spent
            n_topics = settings.n_topics(len(data.documents))
            require_memory(data.documents.n_terms, n_topics, DTM_TABLES, len(timeline))
        shared = LdaSettings(
            topics=settings.topics, eta=settings.eta, seed=settings.seed, thin_copies=False
        )  # `static` is thinned already, if it is to be
        start = fit("lda", static, shared, workers)
    past = Past()
    if start is not None:
        settings = _with_topics_of(start, data, settings)
        past = Past(start.provenance.steps, start.provenance.visited)
    with one_blas_thread():
        if isinstance(settings, LsaSettings):
            model, history = fit_lsa(settings, data.documents, workers)
            return record(kind, model, data, settings, history, past)
        if kind == "lda" and start is None:
            learner = _first_lda_learner(settings, data, workers)
        else:
            learner = new_learner(kind, settings, data, start, past, workers)
        history = train(learner, data.documents, workers, kind, checkpoints)
    trained = record(kind, learner.result(), data, settings, history, past)
    if start is None:
        return trained
    # Another corpus, or a bare matrix, may hold this one's test documents under any ids.
    is_same = start.provenance.corpus == trained.provenance.corpus
    return descended(trained, start, start.lineage if is_same else Lineage())


def descended(trained: Trained, parent: Trained, *inherited: Lineage) -> Trained:
    """`trained`, as started from `parent`, and with what its ancestors had trained on."""
    provenance = replace(trained.provenance, started_from=parent.fingerprint)
    lineage = reduce(Lineage.after, inherited, trained.lineage)
    return replace(trained, provenance=provenance, lineage=lineage)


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
    with one_blas_thread():
        learner = new_learner(kind, settings, data, before, past, workers)
        history = take_pass(learner, data.documents, workers)
    trained = record(kind, learner.result(), data, settings, history, past)
    if before is None:
        return trained
    return replace(
        trained,
        provenance=replace(trained.provenance, corpus=None),
        lineage=Lineage(),
        lexicon=before.lexicon,
        feature_names=before.feature_names,
        document_frequencies=before.document_frequencies,
    )


def with_fewer_copies(data: Data, settings: ModelSettings, workers: Workers) -> Data:
    if not (isinstance(settings, ChainSettings) and settings.thin_copies):
        return data
    return replace(data, documents=thinned(data.documents, workers.central))


def prepared(data: Data, settings: ModelSettings, times: Any) -> Data:
    """The documents as this kind of model takes them."""
    split = data.documents.split
    if isinstance(settings, DtmSettings):
        return _in_slices(data, data.times(times), settings)
    if isinstance(settings, LsaSettings):  # it has no held-out score
        split = Split(split.n_documents, 0, 0)
    elif isinstance(settings, HdpSettings):  # its merges are judged on held-out documents
        n_validation = min(split.n_documents // 10, _MOST_FOR_MERGES)
        split = replace(split, n_validation=max(n_validation, split.n_validation))
    return replace(data, documents=data.documents.split_as(split))


def _in_slices(data: Data, times: Times | None, settings: DtmSettings) -> Data:
    if times is None:
        raise TopicmillError(
            "a DTM needs each document's time. Ingest with --time COLUMN, or pass times to fit."
        )
    documents = data.documents.on(Timeline.cut(times, settings), times)
    if undated := int((documents.slices == UNDATED).sum()):
        log.warning("dtm: %s documents have no time, and are left out", f"{undated:,}")
    return replace(data, documents=documents)


def new_learner(
    kind: str,
    settings: ModelSettings,
    data: Data,
    start: Trained | None,
    past: Past,
    workers: Workers,
) -> Learner:
    if isinstance(settings, LdaSettings) and settings.seed_words:
        terms = start if start and not data.terms.names else data.terms
        columns = [[terms.term(word) for word in group] for group in settings.seed_words]
        settings = settings.model_copy(update={"seed_words": columns})
    return learner_class(kind)(
        settings, data.documents, start and start.model, past, workers.central
    )


def _first_lda_learner(settings: Any, data: Data, workers: Workers) -> Learner:
    if not (sampled := sample_entries(settings, data.documents)):
        return new_learner("lda", settings, data, None, Past(), workers)
    start = audition(settings, data.documents, workers.central)
    return LdaLearner(settings, data.documents, start, Past(visited=sampled), workers.central)


def _with_topics_of(start: Trained, data: Data, settings: ModelSettings) -> ModelSettings:
    if isinstance(settings, LsaSettings):
        raise TopicmillError("lsa starts from no other model. Leave out --init.")
    if start.kind not in LDA_SHAPED:
        raise TopicmillError(
            f"the model to start from is a {start.kind}, not one of {', '.join(LDA_SHAPED)}."
        )
    data.require_terms_of(start)
    n_topics = start.model.n_topics
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"{settings.topics} topics were asked for, but the model to start from has {n_topics}."
        )
    return settings.model_copy(update={"topics": n_topics})


def record(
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
        undated=int((data.documents.slices == UNDATED).sum()),
    )
    terms = data.terms
    return Trained(
        terms.lexicon,
        terms.n_terms,
        kind,
        model,
        settings,
        history,
        provenance,
        corpus.document_frequencies if corpus else None,
        Lineage.of(corpus, split.n_test),
        feature_names=terms.feature_names,
    )
