"""The whole chain, from a source to its models and their report."""

from collections.abc import Sequence

from topicmill.corpus import Paths, Source, locate, recipe_of
from topicmill.errors import TopicmillError
from topicmill.models.kinds import KINDS
from topicmill.models.trained.names import own_names, report_left
from topicmill.models.trained.record import KIND as MODEL
from topicmill.report.page import default_path, require_replaceable_report
from topicmill.runtime.progress import log
from topicmill.store.corpus import KIND as CORPUS
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location, pointed_at
from topicmill.store.locks import sole_writer
from topicmill.store.output import differences, finished_recipe, require_replaceable
from topicmill.store.runs import MODELS, is_output, stage_path, why_stale
from topicmill.store.word_index import KIND as INDEX
from topicmill.workflows.compiling import compiling_meanwhile
from topicmill.workflows.config import RunSettings
from topicmill.workflows.ingestion import files_of, ingest_sources
from topicmill.workflows.removal import outputs_of, remove_stage
from topicmill.workflows.reporting import finish_run
from topicmill.workflows.training import Training, train_all


def run(settings: RunSettings, *, overwrite: bool) -> None:
    """Make each stage that is not there yet."""
    if pointed_at(f"{Location(settings.output).url}/"):
        raise TopicmillError(
            f"{Location(settings.output)} holds releases. Refresh it, or choose another output."
        )
    folder = settings.output
    require_room(settings)
    sources = files_of(settings.source, settings.fetch, folder, newest=overwrite)
    source = review(settings, sources, overwrite=overwrite)
    corpus = stage_path(folder, "corpus")
    with sole_writer(Location(folder) / "run"):
        with compiling_meanwhile(settings.compute.workers):
            ingest_sources(source, corpus, settings.ingest, settings.compute, overwrite=overwrite)
        chain = chain_of(settings, folder)
        train_all(chain, settings.compute, overwrite=overwrite)
        _clear_stale(folder, overwrite=overwrite)
        finish_run(folder, [job.output for job in chain], settings.compute)


def require_room(settings: RunSettings) -> None:
    """Refuse if something of the user's is where the run would write."""
    require_replaceable_report(default_path(settings.output, ""))
    for stage in "corpus", *(job.kind for job in _jobs(settings, settings.output)):
        for path, kind in outputs_of(settings.output, stage).items():
            if kind != INDEX and finished_recipe(path, kind) is None:
                require_replaceable(path, kind)


def review(settings: RunSettings, sources: Sequence[str], *, overwrite: bool) -> Source | Corpus:
    """Before any work, name every finished stage that this run would change. Gives the source."""
    source = locate(Paths(sources), settings.ingest, settings.output)
    folder, jobs = settings.output, _jobs(settings, settings.output)
    corpus, changed = stage_path(folder, "corpus"), {}
    if made := finished_recipe(corpus, CORPUS):
        changed["corpus"] = differences(made, recipe_of(source, corpus, settings.ingest))
    for job in jobs:
        if before := finished_recipe(job.output, MODEL):
            wanted = job.recipe(made_inputs_only=True)
            inputs = {"corpus": "corpus"} | ({"starting model": "lda"} if job.init else {})
            wanted |= {name: "changing" for name, stage in inputs.items() if changed.get(stage)}
            changed[job.kind] = differences(before, wanted)
    lines = {stage: f"made with another {', '.join(why)}" for stage, why in changed.items() if why}
    for kind in (kind for kind in MODELS if kind not in (job.kind for job in jobs)):
        if lines.keys() & {"corpus", "lda"} and is_output(stage_path(folder, kind)):
            lines[kind] = "left out, and so to be removed with what it was made from"
    if lines and not overwrite:
        raise TopicmillError(
            f"{Location(folder)} holds finished stages that this run would change.\n"
            + "".join(f"{stage}: {line}\n" for stage, line in lines.items())
            + "Pass --overwrite to redo just those, or choose another output."
        )
    for stage, line in lines.items():
        for path, kind in outputs_of(folder, stage).items():
            require_replaceable(path, kind)
        log.info("redoing %s: %s", stage, line)
    return source


def _clear_stale(folder: str, *, overwrite: bool) -> None:
    """Models that this run left out would go on describing the corpus or the topics before."""
    for kind in MODELS:
        if not (cause := why_stale(path := stage_path(folder, kind))):
            continue
        if overwrite:
            log.warning("%s: removing it, since %s", kind, cause)
            report_left(own_names(path), path)
            remove_stage(folder, kind)
        else:
            log.warning("%s: stale, since %s; --overwrite removes it", kind, cause)


def chain_of(settings: RunSettings, folder: str) -> list[Training]:
    """The models that the corpus in `folder` can have."""
    jobs = _jobs(settings, folder)
    if KINDS[jobs[-1].kind].has_times and open_corpus(jobs[-1].corpus).time_kind is None:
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
