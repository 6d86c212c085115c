"""From counts and settings to a trained model, for commands and estimators alike."""

from dataclasses import astuple, dataclass, replace
from functools import reduce
from typing import Any, Self

from topicmill.errors import TopicmillError
from topicmill.models.contract import Model
from topicmill.models.data.documents import Documents
from topicmill.models.data.inputs import Data
from topicmill.models.data.near_duplicates import Copies, find_spare_copies
from topicmill.models.data.terms import Terms
from topicmill.models.data.timeline import Timeline
from topicmill.models.kinds import KINDS
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.trained.lineage import Lineage
from topicmill.models.trained.record import Provenance, Trained
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.loop import Checkpoints, take_pass, train
from topicmill.models.training.memory import DTM_TABLES, require_memory
from topicmill.models.training.schedule import History
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers
from topicmill.settings.models import ChainSettings, ModelSettings, SlicedSettings
from topicmill.store.split import Split


@dataclass(frozen=True)
class Fitting:
    """One model of a `kind` to train, and where."""

    kind: str
    data: Data
    settings: ModelSettings
    workers: Workers
    checkpoints: Checkpoints | None = None
    copies: Copies | None = None

    def downsampled(self, start: Trained | None = None) -> Self:
        """A `start` that trained on this corpus has found its near copies already."""
        if not (isinstance(self.settings, ChainSettings) and self.settings.thin_copies):
            return self
        documents, corpus = self.data.documents, self.data.corpus
        is_same = start and corpus and start.provenance.corpus == corpus.fingerprint
        copies = (start and is_same and start.copies) or find_spare_copies(documents, self.workers)
        return replace(self._on(copies.left_out_of(documents)), copies=copies) if copies else self

    def prepared(self, times: Any = None) -> Self:
        """With the documents as this kind takes them."""
        documents, split = self.data.documents, self.data.documents.split
        documents = documents.split_as(
            Split(len(documents), *self.settings.held_out(*astuple(split)))
        )
        if not isinstance(self.settings, SlicedSettings):
            return self._on(documents)
        if (times := self.data.times(times)) is None:
            raise TopicmillError(
                "a DTM needs each document's time. Ingest with --time COLUMN, or pass times to fit."
            )
        documents = documents.on(Timeline.cut(times, self.settings), times)
        if undated := int(documents.undated.sum()):
            log.warning("dtm: %s documents have no time, and are left out", f"{undated:,}")
        return self._on(documents)

    def following(self, start: Trained) -> Self:
        """With as many topics as `start`, if it can start from that."""
        if not KINDS[self.kind].learner:
            raise TopicmillError(f"{self.kind} starts from no other model. Leave out --init.")
        if not KINDS[start.kind].is_lda:
            ldas = ", ".join(name for name, other in KINDS.items() if other.is_lda)
            raise TopicmillError(f"the model to start from is a {start.kind}, not one of {ldas}.")
        start.require_terms(self.data.terms)
        if (asked := self.settings.topics) not in (None, n_topics := start.model.n_topics):
            raise TopicmillError(
                f"{asked} topics were asked for, but the model to start from has {n_topics}."
            )
        return replace(self, settings=self.settings.model_copy(update={"topics": n_topics}))

    def learner(
        self, start: Model | None, warm_start: WarmStart, terms: Terms | None = None
    ) -> Learner:
        """`terms` are those of counts that have no names of their own."""
        terms = terms if terms and not self.data.terms.names else self.data.terms
        setup = Setup(self.data.documents, start, warm_start, self.workers.central)
        return KINDS[self.kind].load("learner")(self.settings.with_columns(terms.term), setup)

    def record(self, model: Model, history: History, before: WarmStart, *paths: str) -> Trained:
        documents, corpus, terms = self.data.documents, self.data.corpus, self.data.terms
        provenance = Provenance(
            corpus=corpus.fingerprint if corpus else None,
            test=documents.split.n_test,
            validation=documents.split.n_validation,
            documents=before.other_documents + len(documents.split.train),
            entries=before.other_nnz + documents.nnz(documents.split.train),
            visited=before.visited + history.visited,
            steps=before.steps + history.steps,
            started_from=None,
            undated=int(documents.undated.sum()),
        )
        return Trained(
            terms.lexicon,
            terms.n_terms,
            self.kind,
            model,
            self.settings,
            history,
            provenance,
            corpus.document_frequencies if corpus else None,
            Lineage.of(corpus, provenance.test),
            tuple(dict.fromkeys([*documents.paths, *paths])),
            self.copies,
            feature_names=terms.feature_names,
        )

    def _on(self, documents: Documents) -> Self:
        return replace(self, data=replace(self.data, documents=documents))


def fit(job: Fitting, start: Trained | None = None, times: Any = None) -> Trained:
    """Train a model, from the topics of `start` if that is given."""
    job.data.require_words()
    kind, static = KINDS[job.kind], job.downsampled(start)
    job, warm_start, paths = static.prepared(times), WarmStart(), list[str]()
    documents, settings, workers = job.data.documents, job.settings, job.workers
    if start is None and kind.starts_from_lda:
        if documents.timeline:  # before the LDA's work is spent
            n_topics = settings.n_topics(len(documents))
            require_memory(documents.n_terms, n_topics, DTM_TABLES, len(documents.timeline))
        own = LdaSettings(
            **settings.model_dump(include={"topics", "eta", "seed"}), thin_copies=False
        )
        start = fit(Fitting("lda", static.data, own, workers))
        paths += start.paths or ()
    if start is not None:
        job, warm_start = job.following(start), start.warm_start
    with one_blas_thread():
        if kind.solver:
            model, history = kind.load("solver")(settings, documents, workers)
            return job.record(model, history, warm_start)
        is_new = start is None and kind.initialiser
        if is_new and (first := kind.load("initialiser")(settings, documents, workers)):
            learner = job.learner(*first)
            paths.append("overcomplete start")
        else:
            learner = job.learner(start.model if start else None, warm_start, start)
        history = train(learner, documents, workers, job.kind, job.checkpoints)
    if any(check.passes % 1 for check in history.curve):
        paths.append("checks within a pass")
    trained = job.record(learner.result(), history, warm_start, *paths, *learner.paths)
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


def fit_more(job: Fitting, before: Trained | None) -> Trained:
    """Take one pass over further documents."""
    warm_start = WarmStart()
    if before is None:
        job.data.require_words()
    else:
        job, old = job.following(before), before.provenance
        warm_start = WarmStart(old.steps, old.visited, old.entries, old.documents)
    with one_blas_thread():
        learner = job.learner(before.model if before else None, warm_start, before)
        history = take_pass(learner, job.data.documents, job.workers)
    trained = job.record(learner.result(), history, warm_start, *learner.paths)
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
