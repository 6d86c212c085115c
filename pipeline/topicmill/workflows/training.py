"""Training stored models on a stored corpus, as a chain of Dask tasks."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from topicmill.models.checkpoints import StoredCheckpoints
from topicmill.models.fitting import Data, fit
from topicmill.models.trained import KIND, Trained
from topicmill.runtime.cluster import cluster, run_chain
from topicmill.runtime.progress import log
from topicmill.runtime.workers import current_workers
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.models import ModelSettings
from topicmill.store.corpus import open_corpus
from topicmill.store.location import Location
from topicmill.store.output import drafting, is_finished, read_manifest


@dataclass(frozen=True)
class Training:
    """One model to make. `corpus`, `output` and `init` are paths or URLs."""

    kind: str
    settings: ModelSettings
    corpus: str
    output: str
    init: str | None = None

    def recipe(self) -> dict[str, Any]:
        return {
            "model": self.kind,
            "corpus": open_corpus(self.corpus).fingerprint,
            "starting model": self.init and read_manifest(self.init, KIND)["fingerprint"],
            "settings": self.settings.model_dump(mode="json"),
        }


def train_all(chain: Sequence[Training], compute: ComputeSettings, *, overwrite: bool) -> None:
    """Train each model that is not there yet. Later ones may start from earlier ones."""
    pending = list(chain)
    while pending and _is_done(pending[0], overwrite):
        pending.pop(0)
    if pending:
        with cluster(compute, processes=False) as workers:
            run_chain(workers, {job.kind: partial(train_one, job, overwrite) for job in pending})


def train_one(job: Training, overwrite: bool) -> None:
    if _is_done(job, overwrite):
        return
    started, workers, recipe = time.monotonic(), current_workers(), job.recipe()
    checkpoints = StoredCheckpoints(job.output, recipe)
    start = Trained.read(job.init) if job.init else None
    with drafting(job.output, KIND, recipe) as draft:
        data = Data.of(open_corpus(job.corpus), workers)
        trained = fit(job.kind, data, job.settings, workers, start, checkpoints)
        trained.write(draft)
        corpus, output = Location(job.corpus), Location(job.output)
        if corpus.is_local and output.is_local:  # so that commands can find it
            draft.details["corpus_path"] = os.path.relpath(corpus.path, output.path)
        seconds = draft.details["seconds"] = round(time.monotonic() - started, 2)
    checkpoints.remove()
    log.info("%s: %s; %.1f s", job.kind, trained.history.stopped, seconds)


def _is_done(job: Training, overwrite: bool) -> bool:
    done = is_finished(job.output, KIND, job.recipe(), overwrite=overwrite)
    if done:
        log.info("%s: the model is already there", job.kind)
    return done
