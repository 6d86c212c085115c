"""Ingest on the cluster that suits it."""

from collections.abc import Sequence

from dask.system import CPU_COUNT

from topicmill.corpus import Paths, Source, ingest, is_ingested, locate, suits_processes
from topicmill.runtime.current import workers_for
from topicmill.runtime.progress import log
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.releases import FetchSettings
from topicmill.store.corpus import Corpus
from topicmill.workflows.config import wiki_of


def files_of(
    sources: Sequence[str], settings: FetchSettings, output: str, *, newest: bool
) -> Sequence[str]:
    """`sources`; or for a wiki, the files of the dump that `output` has begun, or of the newest."""
    if (wiki := wiki_of(sources)) is None:
        return sources
    from topicmill.workflows.fetching import Downloads

    downloads = Downloads(wiki, settings, output)
    return downloads.fetch(downloads.chosen(newest=newest))


def ingest_sources(
    sources: Sequence[str] | Source | Corpus,
    output: str,
    settings: IngestSettings,
    compute: ComputeSettings,
    *,
    overwrite: bool,
) -> None:
    source = locate(Paths(sources), settings) if isinstance(sources, Sequence) else sources
    if is_ingested(source, output, settings, overwrite=overwrite):
        log.info("the corpus is already there")
        return
    with workers_for(
        compute, processes=suits_processes(source, settings, compute.workers or CPU_COUNT)
    ):
        ingest(source, output, overwrite=overwrite, **settings.model_dump(exclude_unset=True))
