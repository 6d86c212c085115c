"""Carry a model over to a later corpus, with other terms, and train it a little further."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts
from topicmill.models.documents import Documents
from topicmill.models.driver import Checkpoints, train
from topicmill.models.fitting import (
    Data,
    descended,
    new_learner,
    prepared,
    record,
    with_fewer_copies,
)
from topicmill.models.heritage import Heritage, rescale
from topicmill.models.lda import Lda
from topicmill.models.lineage import Lineage
from topicmill.models.subjects import Renewal, admit_subjects
from topicmill.models.topic_updates import Past
from topicmill.models.trained import Trained
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.workers import Workers
from topicmill.settings.models import LdaSettings, ModelSettings
from topicmill_kernels.lanes import Doubles

# Training goes on for this many entries a topic, but for at least this much of a pass, and for
# at most one. The CTM and the DTM get half, as the LDA has by then placed all that is new.
ENTRIES_PER_TOPIC, LEAST_SHARE = 250_000, 0.25


def carry_lda(
    old: Trained,
    data: Data,
    settings: LdaSettings,
    workers: Workers,
    checkpoints: Checkpoints | None,
    protected: Collection[int],
) -> tuple[Trained, list[Renewal]]:
    """Topics keep their numbers. Those `protected` never give way to a new subject."""
    assert isinstance(old.model, Lda)
    require_same_topics(old.model.n_topics, settings)
    data.require_words()
    data = with_fewer_copies(data, settings, workers)
    heritage, n_topics = _heritage(old, data), old.model.n_topics
    counts = Counts.zeros(heritage.n_terms, n_topics)
    heritage.hand_down(old.model.counts.table, counts.table)
    rescale(counts, data.documents.frequencies)
    start = replace(old.model, counts=counts, alpha=old.model.alpha.copy())
    with one_blas_thread():
        seeded, growth = range(len(settings.seed_words)), _growth(old, data, heritage)
        renewals = admit_subjects(start, data.documents, growth, {*protected, *seeded})
    trained = _go_on("lda", replace(old, model=start), data, settings, workers, checkpoints)
    return descended(trained, old, _lineage(old, data)), renewals


def carry_follower(
    read_old: Callable[[], Trained],
    lda: Trained,
    renewals: list[Renewal],
    kind: str,
    data: Data,
    settings: ModelSettings,
    workers: Workers,
    checkpoints: Checkpoints | None,
) -> Trained:
    """A CTM or DTM, whose new terms and renewed topics come from `lda`, which is carried already.

    The old model is read late and dropped early, since a DTM is large.
    """
    renewed = tuple(topic for renewal in renewals for topic in vars(renewal).values())
    inherited = [lda.lineage]

    def inherit(learner: object) -> None:
        old = read_old()
        inherited.append(_lineage(old, data))
        learner.inherit(old.model, _heritage(old, data).renewing(renewed))  # type: ignore[attr-defined]

    data = prepared(with_fewer_copies(data, settings, workers), settings, None)
    trained = _go_on(kind, lda, data, settings, workers, checkpoints, inherit)
    return descended(trained, lda, *inherited)


def require_same_topics(n_topics: int, settings: ModelSettings) -> None:
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"the settings ask for {settings.topics} topics, and the current release has "
            f"{n_topics}, whose numbers a refresh keeps. For other topics, choose another output."
        )


def _heritage(old: Trained, data: Data) -> Heritage:
    return Heritage.between(old, data.terms)


def _lineage(old: Trained, data: Data) -> Lineage:
    assert data.corpus is not None
    return old.lineage.carried_to(data.corpus)


def _growth(old: Trained, data: Data, heritage: Heritage) -> Doubles:
    assert old.document_frequencies is not None and data.corpus is not None
    # A term that was not in the vocabulary may have been just too rare for it.
    limits = data.corpus.manifest["limits"]
    is_full = old.n_terms >= limits["max_terms"]
    rarest = old.document_frequencies.min() if is_full else limits["min_documents"]
    before = np.full(heritage.n_terms, rarest)
    before[heritage.new] = old.document_frequencies[heritage.old]
    growth = data.corpus.document_frequencies / np.maximum(before, 1)
    return growth / np.median(growth)


def _budget(documents: Documents, n_topics: int) -> int:
    entries = documents.entries(documents.split.train)
    return int(min(max(ENTRIES_PER_TOPIC * n_topics, LEAST_SHARE * entries), entries))


def _go_on(
    kind: str,
    start: Trained,
    data: Data,
    settings: ModelSettings,
    workers: Workers,
    checkpoints: Checkpoints | None,
    inherit: Callable[[object], None] | None = None,
) -> Trained:
    n_topics = start.model.n_topics
    settings = settings.model_copy(update={"topics": n_topics})
    window = _budget(data.documents, n_topics)
    budget = window // (2 if inherit else 1)
    is_tiny = not data.documents.split.n_test  # and so judged on its training documents
    if is_tiny or getattr(settings, "method", None) == "batch":
        budget = data.documents.entries(data.documents.split.train)
    past = Past(start.provenance.steps, start.provenance.visited)
    with one_blas_thread():
        learner = new_learner(kind, settings, data, start, replace(past, window=window), workers)
        if inherit:
            inherit(learner)
        history = train(learner, data.documents, workers, kind, checkpoints, budget)
    return record(kind, learner.result(), data, settings, history, past)
