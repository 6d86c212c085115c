"""From counts and settings to a trained model, for commands and estimators alike."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import reduce
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.models.data.documents import StoredDocuments
from topicmill.models.data.inputs import Data
from topicmill.models.data.near_duplicates import downsampled
from topicmill.models.data.timeline import Timeline
from topicmill.models.kinds import KINDS
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.trained.lineage import Lineage
from topicmill.models.trained.record import Provenance, Trained
from topicmill.models.training.learner import Learner
from topicmill.models.training.loop import Checkpoints, take_pass, train
from topicmill.models.training.memory import DTM_TABLES, require_memory
from topicmill.models.training.schedule import History
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers
from topicmill.settings.models import ChainSettings, ModelSettings, SlicedSettings
from topicmill.store.split import Split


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
    can, data = KINDS[kind], downsampled_data(data, settings, workers)
    static, data = data, prepared(data, settings, times)
    paths: list[str] = []
    if start is None and can.starts_from_lda:
        if timeline := data.documents.timeline:  # before the LDA's work is spent
            n_topics = settings.n_topics(len(data.documents))
            require_memory(data.documents.n_terms, n_topics, DTM_TABLES, len(timeline))
        shared = settings.model_dump(include={"topics", "eta", "seed"})
        start = fit("lda", static, LdaSettings(**shared, thin_copies=False), workers)
        paths += start.paths or ()
    warm_start = WarmStart()
    if start is not None:
        settings = _with_topics_of(kind, start, data, settings)
        warm_start = WarmStart(start.provenance.steps, start.provenance.visited)
    with one_blas_thread():
        if can.solver:
            model, history = can.load("solver")(settings, data.documents, workers)
            return record(kind, model, data, settings, history, warm_start, paths)
        arguments = settings, data.documents, workers.central
        if start is None and can.initialiser and (first := can.load("initialiser")(*arguments)):
            sampled = WarmStart(visited=first[1])
            learner = can.load("learner")(*arguments[:2], first[0], sampled, workers.central)
            paths.append(can.initialiser.partition(":")[2].replace("_", " "))
        else:
            learner = new_learner(kind, settings, data, start, warm_start, workers)
        history = train(learner, data.documents, workers, kind, checkpoints)
    if any(check.passes % 1 for check in history.curve):
        paths.append("checks within a pass")
    paths += learner.paths
    trained = record(kind, learner.result(), data, settings, history, warm_start, paths)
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
    warm_start = WarmStart()
    if before is None:
        data.require_words()
    else:
        settings, old = _with_topics_of(kind, before, data, settings), before.provenance
        warm_start = WarmStart(old.steps, old.visited, old.entries, old.documents)
    with one_blas_thread():
        learner = new_learner(kind, settings, data, before, warm_start, workers)
        history = take_pass(learner, data.documents, workers)
    trained = record(kind, learner.result(), data, settings, history, warm_start, learner.paths)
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


def downsampled_data(data: Data, settings: ModelSettings, workers: Workers) -> Data:
    if not (isinstance(settings, ChainSettings) and settings.thin_copies):
        return data
    return replace(data, documents=downsampled(data.documents, workers.central))


def prepared(data: Data, settings: ModelSettings, times: Any) -> Data:
    """The documents as this kind of model takes them."""
    split = data.documents.split
    own = Split(split.n_documents, *settings.held_out(*astuple(split)))
    data = replace(data, documents=data.documents.split_as(own))
    if not isinstance(settings, SlicedSettings):
        return data
    times = data.times(times)
    if times is None:
        raise TopicmillError(
            "a DTM needs each document's time. Ingest with --time COLUMN, or pass times to fit."
        )
    documents = data.documents.on(Timeline.cut(times, settings), times)
    if undated := int(documents.undated.sum()):
        log.warning("dtm: %s documents have no time, and are left out", f"{undated:,}")
    return replace(data, documents=documents)


def new_learner(
    kind: str,
    settings: ModelSettings,
    data: Data,
    start: Trained | None,
    warm_start: WarmStart,
    workers: Workers,
) -> Learner:
    terms = start if start and not data.terms.names else data.terms
    settings, model = settings.with_columns(terms.term), start and start.model
    return KINDS[kind].load("learner")(settings, data.documents, model, warm_start, workers.central)


def _with_topics_of(
    kind: str, start: Trained, data: Data, settings: ModelSettings
) -> ModelSettings:
    if not KINDS[kind].learner:
        raise TopicmillError(f"{kind} starts from no other model. Leave out --init.")
    if not KINDS[start.kind].is_lda:
        ldas = ", ".join(name for name, other in KINDS.items() if other.is_lda)
        raise TopicmillError(f"the model to start from is a {start.kind}, not one of {ldas}.")
    start.require_terms(data.terms)
    n_topics = start.model.n_topics
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"{settings.topics} topics were asked for, but the model to start from has {n_topics}."
        )
    return settings.model_copy(update={"topics": n_topics})


def record(
    kind: str,
    model: Any,
    data: Data,
    settings: ModelSettings,
    history: History,
    warm_start: WarmStart,
    paths: Sequence[str],
) -> Trained:
    split, corpus = data.documents.split, data.corpus
    provenance = Provenance(
        corpus=corpus.fingerprint if corpus else None,
        test=split.n_test,
        validation=split.n_validation,
        documents=warm_start.other_documents + len(split.train),
        entries=warm_start.other_nnz + data.documents.nnz(split.train),
        visited=warm_start.visited + history.visited,
        steps=warm_start.steps + history.steps,
        started_from=None,
        undated=int(data.documents.undated.sum()),
    )
    terms, documents = data.terms, data.documents
    paths = [*["streamed corpus"] * isinstance(documents, StoredDocuments), *paths]
    paths += ["near-duplicates downsampled"] * bool(documents.skipped.any())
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
        tuple(dict.fromkeys(paths)),
        feature_names=terms.feature_names,
    )
