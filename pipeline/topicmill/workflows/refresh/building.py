"""Make one release from the one before it, and judge it."""

from dataclasses import asdict, replace
from typing import Any

from topicmill.corpus import Source
from topicmill.evaluation.changes import DocumentChanges, perplexities, term_changes, topic_changes
from topicmill.models.trained.names import own_names
from topicmill.models.trained.record import Trained
from topicmill.models.warm_start.refitting import require_same_topics
from topicmill.runtime.current import current_workers
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest, read_manifest
from topicmill.store.releases import CHANGES, Release, Releases
from topicmill.store.runs import MODELS, stage_path
from topicmill.workflows.config import RunSettings
from topicmill.workflows.ingestion import ingest_sources
from topicmill.workflows.reporting import finish_run
from topicmill.workflows.run import chain_of
from topicmill.workflows.training import Training, train_all


def build_release(
    settings: RunSettings,
    source: Source | Corpus,
    releases: Releases,
    release: Release,
    previous: str | None,
    force: bool,
) -> tuple[dict[str, Any], list[str]]:
    """What changed since the run in the folder `previous`, and the checks that failed.

    Work ends at the first failed check, unless `force`.
    """
    folder, limits = releases.path(release), settings.refresh
    changes: dict[str, Any] = {"release": release.name, "previous": None}
    faults: list[str] = []
    if previous:
        require_same_topics(read_manifest(stage_path(previous, "lda"))["topics"], settings.lda)
    corpus = stage_path(folder, "corpus")
    ingest_sources(source, corpus, settings.ingest, settings.compute, overwrite=True)
    if previous:
        old = open_corpus(stage_path(previous, "corpus"))
        documents = DocumentChanges.between(old, open_corpus(corpus))
        changes |= {"previous": previous.rpartition("/")[2], "documents": vars(documents)}
        if documents.after < (1 - limits.most_removed) * documents.before:
            faults.append(f"it has {documents.after:,} documents, down from {documents.before:,}")
    if force or not faults:
        chain = [_carried(job, previous) for job in chain_of(settings, folder)]
        train_all(chain, settings.compute, overwrite=True)
        for job in chain:
            faults += _judge(job, settings, changes) if job.previous else []
    if force or not faults:
        finish_run(folder, [job.output for job in chain], settings.compute)
    releases.write(release, CHANGES, changes)
    return changes, faults


def _carried(job: Training, previous: str | None) -> Training:
    """A CTM or DTM is carried over only if its topics were the LDA's, and its times the same."""
    if previous is None:
        return job
    old = stage_path(previous, job.kind)
    if job.init:
        lda, made = read_manifest(stage_path(previous, "lda")), find_manifest(Location(old)) or {}
        times = {
            open_corpus(path).time_kind for path in (job.corpus, stage_path(previous, "corpus"))
        }
        if made.get("trained_on", {}).get("started_from") != lda["fingerprint"] or len(times) > 1:
            return job
        return replace(job, previous=old)
    kinds = (stage_path(previous, kind) for kind in MODELS)
    named = {topic for path in kinds for topic, name in own_names(path).items() if name}
    return replace(job, previous=old, protected=tuple(sorted(named)))


def _judge(job: Training, settings: RunSettings, changes: dict[str, Any]) -> list[str]:
    assert job.previous
    old = Trained.read(job.previous)
    new = Trained.read(job.output)
    limits = settings.refresh
    faults = []
    threads = current_workers(settings.compute.workers).central
    before, after = perplexities(old, new, open_corpus(job.corpus), threads)
    changes.setdefault("perplexity", {})[job.kind] = {"before": before, "after": after}
    if not after <= before * (1 + limits.most_worse):
        faults.append(f"the {job.kind}'s perplexity rose from {before:,.1f} to {after:,.1f}")
    if job.init is None:
        topics, renewals = topic_changes(old, new), read_manifest(job.output)["renewals"]
        changes |= {"terms": term_changes(old, new), "topics": list(map(asdict, topics))}
        changes["renewals"] = renewals
        meant = {topic for renewal in renewals for topic in renewal.values()}
        moved = sum(change.moved and change.topic not in meant for change in topics)
        if moved > limits.most_moved * len(topics):
            faults.append(f"{moved} of its {len(topics)} topics moved")
    return faults
