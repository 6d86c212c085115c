"""Carry a model over to a later corpus, with other terms, and train it a little further."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts
from topicmill.models.data.documents import Documents
from topicmill.models.data.inputs import Data
from topicmill.models.fitting import descended, downsampled_data, new_learner, prepared, record
from topicmill.models.lda.model import Lda
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.trained.lineage import Lineage
from topicmill.models.trained.record import Trained
from topicmill.models.training.loop import Checkpoints, train
from topicmill.models.training.topic_updates import WarmStart
from topicmill.models.warm_start.alignment import Alignment
from topicmill.models.warm_start.emerging_topics import Renewal, admit_emerging_topics
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.workers import Workers
from topicmill.settings.models import ModelSettings
from topicmill_kernels.vector.arrays import Doubles

# Training goes on for this many non-zeros a topic, but for at least this much of a pass, and for
# at most one. The CTM and the DTM get half, as the LDA has by then placed all that is new.
REFIT_NNZ_PER_TOPIC, MIN_SHARE = 250_000, 0.25


def refit_lda(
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
    data = downsampled_data(data, settings, workers)
    alignment, n_topics = _alignment(old, data), old.model.n_topics
    counts = Counts.zeros(alignment.n_terms, n_topics)
    alignment.copy_over(old.model.counts.table, counts.table)
    counts.rescale(data.documents.frequencies)
    start = replace(old.model, counts=counts, alpha=old.model.alpha.copy())
    with one_blas_thread():
        seeded, growth = range(len(settings.seed_words)), _growth(old, data, alignment)
        renewals = admit_emerging_topics(start, data.documents, growth, {*protected, *seeded})
    trained = _go_on("lda", replace(old, model=start), data, settings, workers, checkpoints)
    return descended(trained, old, _lineage(old, data)), renewals


def refit_follower(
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

    def start_from(learner: object) -> None:
        old = read_old()
        inherited.append(_lineage(old, data))
        learner.start_from(old.model, _alignment(old, data).renewing(renewed))  # type: ignore[attr-defined]

    data = prepared(downsampled_data(data, settings, workers), settings, None)
    trained = _go_on(kind, lda, data, settings, workers, checkpoints, start_from)
    return descended(trained, lda, *inherited)


def require_same_topics(n_topics: int, settings: ModelSettings) -> None:
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"the settings ask for {settings.topics} topics, and the current release has "
            f"{n_topics}, whose numbers a refresh keeps. For other topics, choose another output."
        )


def _alignment(old: Trained, data: Data) -> Alignment:
    return Alignment.between(old, data.terms)


def _lineage(old: Trained, data: Data) -> Lineage:
    assert data.corpus is not None
    return old.lineage.carried_to(data.corpus)


def _growth(old: Trained, data: Data, alignment: Alignment) -> Doubles:
    assert old.document_frequencies is not None and data.corpus is not None
    # A term that was not in the vocabulary may have been just too rare for it.
    limits = data.corpus.manifest["limits"]
    is_full = old.n_terms >= limits["max_terms"]
    rarest = old.document_frequencies.min() if is_full else limits["min_documents"]
    before = np.full(alignment.n_terms, rarest)
    before[alignment.new] = old.document_frequencies[alignment.old]
    growth = data.corpus.document_frequencies / np.maximum(before, 1)
    return growth / np.median(growth)


def _budget(documents: Documents, n_topics: int) -> int:
    entries = documents.nnz(documents.split.train)
    return int(min(max(REFIT_NNZ_PER_TOPIC * n_topics, MIN_SHARE * entries), entries))


def _go_on(
    kind: str,
    start: Trained,
    data: Data,
    settings: ModelSettings,
    workers: Workers,
    checkpoints: Checkpoints | None,
    start_from: Callable[[object], None] | None = None,
) -> Trained:
    n_topics = start.model.n_topics
    settings = settings.model_copy(update={"topics": n_topics})
    window = _budget(data.documents, n_topics)
    budget = window // (2 if start_from else 1)
    is_tiny = not data.documents.split.n_test  # and so judged on its training documents
    if is_tiny or getattr(settings, "method", None) == "batch":
        budget = data.documents.nnz(data.documents.split.train)
    warm_start = WarmStart(start.provenance.steps, start.provenance.visited)
    with one_blas_thread():
        learner = new_learner(
            kind, settings, data, start, replace(warm_start, window=window), workers
        )
        if start_from:
            start_from(learner)
        history = train(learner, data.documents, workers, kind, checkpoints, budget)
    return record(kind, learner.result(), data, settings, history, warm_start, learner.paths)
