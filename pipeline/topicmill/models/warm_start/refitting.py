"""Carry a model over to a later corpus, with other terms, and train it a little further."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts
from topicmill.models.fitting import Fitting, descended
from topicmill.models.lda.model import Lda
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.trained.record import Trained
from topicmill.models.training.learner import Learner
from topicmill.models.training.loop import train
from topicmill.models.warm_start.alignment import Alignment
from topicmill.models.warm_start.emerging_topics import Renewal, admit_emerging_topics
from topicmill.runtime.blas import one_blas_thread
from topicmill.settings.models import ModelSettings
from topicmill.store.corpus import Corpus
from topicmill_kernels.vector.arrays import Doubles

# Training goes on for this many non-zeros a topic, but for at least this much of a pass, and for
# at most one. The CTM and the DTM get half, as the LDA has by then placed all that is new.
REFIT_NNZ_PER_TOPIC, MIN_SHARE = 250_000, 0.25


def refit_lda(
    job: Fitting, old: Trained, protected: Collection[int]
) -> tuple[Trained, list[Renewal]]:
    """Topics keep their numbers. Those `protected` never give way to a new subject."""
    assert isinstance(old.model, Lda) and isinstance(job.settings, LdaSettings)
    require_same_topics(old.model.n_topics, job.settings)
    job.data.require_words()
    protected, job = {*protected, *range(len(job.settings.seed_words))}, job.downsampled()
    documents, corpus = job.data.documents, _corpus(job)
    alignment = Alignment.between(old, job.data.terms)
    counts = Counts.zeros(alignment.n_terms, old.model.n_topics)
    alignment.copy_over(old.model.counts.table, counts.table)
    counts.rescale(documents.frequencies)
    start = replace(old.model, counts=counts, alpha=old.model.alpha.copy())
    with one_blas_thread():
        renewals = admit_emerging_topics(
            start, documents, _growth(old, corpus, alignment), protected
        )
    trained = _go_on(job, replace(old, model=start))
    return descended(trained, old, old.lineage.carried_to(corpus)), renewals


def refit_follower(
    job: Fitting, read_old: Callable[[], Trained], lda: Trained, renewals: list[Renewal]
) -> Trained:
    """A CTM or DTM, whose new terms and renewed topics come from `lda`, which is refitted already.

    The old model is read late and dropped early, since a DTM is large.
    """
    renewed = tuple(topic for renewal in renewals for topic in vars(renewal).values())
    lineages = [lda.lineage]

    def start_from_old(learner: Any) -> None:
        old = read_old()
        lineages.append(old.lineage.carried_to(_corpus(job)))
        learner.start_from(old.model, Alignment.between(old, job.data.terms).renewing(renewed))

    trained = _go_on(job.downsampled(lda).prepared(), lda, start_from_old)
    return descended(trained, lda, *lineages)


def require_same_topics(n_topics: int, settings: ModelSettings) -> None:
    if settings.topics not in (None, n_topics):
        raise TopicmillError(
            f"the settings ask for {settings.topics} topics, and the current release has "
            f"{n_topics}, whose numbers a refresh keeps. For other topics, choose another output."
        )


def _corpus(job: Fitting) -> Corpus:
    assert job.data.corpus is not None
    return job.data.corpus


def _growth(old: Trained, corpus: Corpus, alignment: Alignment) -> Doubles:
    assert old.document_frequencies is not None
    # A term that was not in the vocabulary may have been just too rare for it.
    limits = corpus.manifest["limits"]
    is_full = old.n_terms >= limits["max_terms"]
    rarest = old.document_frequencies.min() if is_full else limits["min_documents"]
    before = np.full(alignment.n_terms, rarest)
    before[alignment.new] = old.document_frequencies[alignment.old]
    growth = corpus.document_frequencies / np.maximum(before, 1)
    return growth / np.median(growth)


def _go_on(job: Fitting, start: Trained, adapt: Callable[[Learner], None] | None = None) -> Trained:
    documents, n_topics = job.data.documents, start.model.n_topics
    job = replace(job, settings=job.settings.model_copy(update={"topics": n_topics}))
    nnz = documents.nnz(documents.split.train)
    window = int(min(max(REFIT_NNZ_PER_TOPIC * n_topics, MIN_SHARE * nnz), nnz))
    is_tiny = not documents.split.n_test  # and so judged on its training documents
    is_whole = is_tiny or getattr(job.settings, "method", None) == "batch"
    budget = nnz if is_whole else window // (2 if adapt else 1)
    with one_blas_thread():
        learner = job.learner(start.model, replace(start.warm_start, window=window))
        if adapt:
            adapt(learner)
        history = train(learner, documents, job.workers, job.kind, job.checkpoints, budget)
    return job.record(learner.result(), history, start.warm_start, *learner.paths)
