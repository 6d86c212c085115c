"""The whole chain, from a source to its models and their report."""

from topicmill.runtime.progress import log
from topicmill.settings.run import RunSettings
from topicmill.store.corpus import open_corpus
from topicmill.store.output import stage_path
from topicmill.workflows.ingestion import ingest_sources
from topicmill.workflows.reporting import finish_run
from topicmill.workflows.training import Training, train_all


def run(settings: RunSettings, *, overwrite: bool) -> None:
    """Make each stage that is not there yet."""
    corpus = stage_path(settings.output, "corpus")
    ingest_sources(settings.source, corpus, settings.ingest, settings.compute, overwrite=overwrite)
    chain = _chain(settings, corpus)
    train_all(chain, settings.compute, overwrite=overwrite)
    finish_run(settings.output, [job.output for job in chain], settings.compute)


def _chain(settings: RunSettings, corpus: str) -> list[Training]:
    """LDA, and then the models that start from it, and so share its topic numbers."""
    lda = stage_path(settings.output, "lda")
    chain = [Training("lda", settings.lda, corpus, lda)]
    for kind, own in (("ctm", settings.ctm), ("dtm", settings.dtm)):
        if kind not in settings.models:
            continue
        if kind == "dtm" and open_corpus(corpus).time_kind is None:
            log.info("dtm: skipped, since the corpus has no times or order; see ingest's --time")
            continue
        inherited = own.model_copy(update={"eta": own.eta or settings.lda.eta})
        chain.append(Training(kind, inherited, corpus, stage_path(settings.output, kind), lda))
    return chain
