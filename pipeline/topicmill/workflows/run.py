"""The whole chain, from a source to its models and their report."""

from collections.abc import Sequence

from topicmill.corpus import Paths, recipe_of
from topicmill.errors import TopicmillError
from topicmill.models.trained import KIND as MODEL
from topicmill.runtime.progress import log
from topicmill.settings.run import RunSettings
from topicmill.store.corpus import KIND as CORPUS
from topicmill.store.corpus import open_corpus
from topicmill.store.location import Location, pointed_at
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import stage_path
from topicmill.store.output import differences, finished_recipe
from topicmill.workflows.compiling import compiling_meanwhile
from topicmill.workflows.ingestion import files_of, ingest_sources
from topicmill.workflows.reporting import finish_run
from topicmill.workflows.training import Training, train_all


def run(settings: RunSettings, *, overwrite: bool) -> None:
    """Make each stage that is not there yet."""
    if pointed_at(f"{Location(settings.output).url}/"):
        raise TopicmillError(
            f"{Location(settings.output)} holds releases. Refresh it, or choose another output."
        )
    sources = files_of(settings.source, settings.fetch, settings.output, newest=overwrite)
    review(settings, sources, overwrite=overwrite)
    corpus = stage_path(settings.output, "corpus")
    with sole_writer(Location(settings.output) / "run"):
        with compiling_meanwhile(settings.compute.workers):
            ingest_sources(sources, corpus, settings.ingest, settings.compute, overwrite=overwrite)
        chain = chain_of(settings, settings.output)
        train_all(chain, settings.compute, overwrite=overwrite)
        finish_run(settings.output, [job.output for job in chain], settings.compute)


def review(settings: RunSettings, sources: Sequence[str], *, overwrite: bool) -> None:
    """Before any work, name every finished stage that this run would make differently."""
    made = finished_recipe(stage_path(settings.output, "corpus"), CORPUS)
    stale = (
        {"corpus": differences(made, recipe_of(Paths(sources), settings.ingest))} if made else {}
    )
    for job in _jobs(settings, settings.output):
        if before := finished_recipe(job.output, MODEL):
            wanted = job.recipe(made_inputs_only=True)
            inputs = {"corpus": "corpus"} | ({"starting model": "lda"} if job.init else {})
            wanted |= {name: "changing" for name, stage in inputs.items() if stale.get(stage)}
            stale[job.kind] = differences(before, wanted)
    lines = [f"{stage}: made with another {', '.join(why)}" for stage, why in stale.items() if why]
    if lines and not overwrite:
        raise TopicmillError(
            f"{Location(settings.output)} holds finished stages that this run would change.\n"
            + "\n".join(lines)
            + "\nPass --overwrite to redo just those, or choose another output."
        )
    for line in lines:
        log.info("redoing %s", line)


def chain_of(settings: RunSettings, folder: str) -> list[Training]:
    """The models that the corpus in `folder` can have."""
    jobs = _jobs(settings, folder)
    if jobs[-1].kind == "dtm" and open_corpus(jobs[-1].corpus).time_kind is None:
        log.info("dtm: skipped, since the corpus has no times or order; see ingest's --time")
        jobs.pop()
    return jobs


def _jobs(settings: RunSettings, folder: str) -> list[Training]:
    """LDA, and then the models that start from it, and so share its topic numbers."""
    corpus, lda = stage_path(folder, "corpus"), stage_path(folder, "lda")
    jobs = [Training("lda", settings.lda, corpus, lda)]
    for kind, own in (("ctm", settings.ctm), ("dtm", settings.dtm)):
        if kind in settings.models:
            thin = own.thin_copies and settings.lda.thin_copies
            inherited = own.model_copy(
                update={"eta": own.eta or settings.lda.eta, "thin_copies": thin}
            )
            jobs.append(Training(kind, inherited, corpus, stage_path(folder, kind), lda))
    return jobs
