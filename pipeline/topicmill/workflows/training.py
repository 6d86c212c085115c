"""Training stored models on a stored corpus, as a chain of Dask tasks."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask

from topicmill.models.data.inputs import Data
from topicmill.models.data.timeline import Timeline, Times
from topicmill.models.fitting import Fitting, fit
from topicmill.models.kinds import KINDS
from topicmill.models.trained.names import carry_names
from topicmill.models.trained.record import KIND, Trained
from topicmill.models.training.checkpoints import StoredCheckpoints
from topicmill.models.training.memory import DTM_TABLES, require_memory
from topicmill.models.warm_start.emerging_topics import Renewal
from topicmill.models.warm_start.refitting import refit_follower, refit_lda
from topicmill.runtime.current import current_workers, workers_for
from topicmill.runtime.progress import log
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.models import ModelSettings, SlicedSettings
from topicmill.store.corpus import KIND as CORPUS
from topicmill.store.corpus import open_corpus
from topicmill.store.location import Location
from topicmill.store.manifests import read_manifest
from topicmill.store.output import drafting, finished_recipe, is_finished


@dataclass(frozen=True)
class Training:
    """One model to make. `corpus`, `output` and `init` are paths or URLs.

    `previous` is the same model of an earlier corpus, to carry over, keeping `protected` topics.
    """

    kind: str
    settings: ModelSettings
    corpus: str
    output: str
    init: str | None = None
    previous: str | None = None
    protected: tuple[int, ...] = ()

    def recipe(self, *, made_inputs_only: bool = False) -> dict[str, Any]:
        recipe: dict[str, Any] = {"model": self.kind}
        inputs = {"corpus": (self.corpus, CORPUS), "starting model": (self.init, KIND)}
        if self.previous:
            inputs["previous model"], recipe["named topics"] = (self.previous, KIND), self.protected
        for name, (path, kind) in inputs.items():
            if not (made_inputs_only and path and finished_recipe(path, kind) is None):
                recipe[name] = path and read_manifest(path, kind)["fingerprint"]
        return recipe | {"settings": self.settings.model_dump(mode="json")}


def train_all(chain: Sequence[Training], compute: ComputeSettings, *, overwrite: bool) -> None:
    """Train each model that is not there yet. Later ones may start from earlier ones."""
    pending = list(chain)
    while pending and _is_done(pending[0], overwrite):
        pending.pop(0)
    if pending:
        _require_feasible(pending)
        last = None
        for job in pending:
            stage = partial(train_one, job, overwrite)
            last = dask.delayed(_after)(last, stage, dask_key_name=job.kind)
        with workers_for(compute):  # the chain stays in this process, which outlives any worker
            dask.compute(last, scheduler="synchronous")


def _after(_previous: None, stage: Callable[[], None]) -> None:
    stage()


def train_one(job: Training, overwrite: bool) -> None:
    if _is_done(job, overwrite):
        return
    started, workers, recipe = time.monotonic(), current_workers(), job.recipe()
    checkpoints = StoredCheckpoints(job.output, recipe)
    start = Trained.read(job.init) if job.init else None
    with drafting(job.output, KIND, recipe) as draft:
        data = Data.of(open_corpus(job.corpus), workers)
        fitting = Fitting(job.kind, data, job.settings, workers, checkpoints)
        trained = (
            _refit(job, fitting, start, draft.details) if job.previous else fit(fitting, start)
        )
        trained.write(draft)
        if job.init and KINDS[job.kind].finds_topics:  # others have their start's names, by number
            carry_names(job.init, trained, job.output)
        carry_names(job.output, trained, job.output)
        corpus, output = Location(job.corpus), Location(job.output)
        if corpus.is_local and output.is_local:  # so that commands can find it
            draft.details["corpus_path"] = os.path.relpath(corpus.path, output.path)
        seconds = draft.details["seconds"] = round(time.monotonic() - started, 2)
        draft.details["checkpoint_seconds"] = round(checkpoints.seconds, 2)
    checkpoints.remove()
    log.info("%s: %s; %.1f s", job.kind, trained.history.stopped, seconds)


def _require_feasible(chain: Sequence[Training]) -> None:
    """Refuse a DTM's slices or size now, rather than after the models before it."""
    first = chain[0]
    for job in chain:
        if isinstance(job.settings, SlicedSettings):
            corpus = open_corpus(job.corpus)
            if corpus.time_kind is None:
                continue
            known = first.previous or first.init
            asked = first.settings.n_topics(len(corpus))
            n_topics = read_manifest(known, KIND)["topics"] if known else asked
            timeline = Timeline.cut(Times.of(corpus.times, corpus.time_kind), job.settings)
            require_memory(corpus.shape[1], n_topics, DTM_TABLES, len(timeline))


def _refit(
    job: Training, fitting: Fitting, lda: Trained | None, details: dict[str, Any]
) -> Trained:
    read_old = partial(Trained.read, job.previous or "")
    if lda is None or job.init is None:
        trained, renewals = refit_lda(fitting, read_old(), job.protected)
        details["renewals"] = list(map(vars, renewals))
        return trained
    renewals = [Renewal(**renewal) for renewal in read_manifest(job.init)["renewals"]]
    return refit_follower(fitting, read_old, lda, renewals)


def _is_done(job: Training, overwrite: bool) -> bool:
    done = is_finished(job.output, KIND, recipe := job.recipe(), overwrite=overwrite)
    if done:
        StoredCheckpoints(job.output, recipe).remove_if_spent()
        log.info("%s: the model is already there", job.kind)
    return done
