"""The whole chain, from a source to its models."""

from topicmill.settings.run import RunSettings
from topicmill.store.output import stage_path
from topicmill.workflows.ingestion import ingest_sources
from topicmill.workflows.training import Training, train_all


def run(settings: RunSettings, *, overwrite: bool) -> None:
    """Make each stage that is not there yet."""
    corpus, lda = (stage_path(settings.output, stage) for stage in ("corpus", "lda"))
    ingest_sources(settings.source, corpus, settings.ingest, settings.compute, overwrite=overwrite)
    train_all([Training("lda", settings.lda, corpus, lda)], settings.compute, overwrite=overwrite)
