"""Checkpoints, kept as an output of their own beside the model until it is finished."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.models.counts import State
from topicmill.models.training.schedule import History
from topicmill.runtime import stopping
from topicmill.runtime.progress import log
from topicmill.store.arrays import open_group, read_array, write_array
from topicmill.store.code_version import code_version
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, read_manifest
from topicmill.store.output import differences, drafting, finished_recipe, remove_output

SECONDS_APART = float(os.environ.get("TOPICMILL_CHECKPOINT_SECONDS", 60))
_MAX_SHARE_OF_TIME = 0.03  # a large model is saved less often, to keep within this
KIND = "checkpoint"


def checkpoint_of(model_path: PathLike) -> Location:
    return Location(model_path).beside("{}.checkpoint")


class StoredCheckpoints:
    def __init__(self, model_path: PathLike, recipe: Mapping[str, Any]) -> None:
        self._place, self._recipe = checkpoint_of(model_path), {**recipe, "code": code_version()}
        self._due = time.monotonic() + SECONDS_APART
        self.seconds = 0.0  # spent on writing

    def restore(self, state: State) -> History:
        url = self._place.url
        if (made_by := finished_recipe(url, KIND)) is None:
            return History()
        if changed := differences({"code": None} | made_by, self._recipe):
            log.info("starting again: the checkpoint was made with another %s", ", ".join(changed))
            return History()
        group, history = open_group(url), History.parse(read_manifest(url)["history"])
        for name, array in state.items():
            array[...] = read_array(group, name)
        log.info("resuming from step %d", history.steps)
        return history

    def offer(self, state: State, history: History) -> None:
        started = time.monotonic()
        if started < self._due and not stopping.is_requested():
            return
        with drafting(self._place.url, KIND, self._recipe) as draft:
            for name, array in state.items():
                write_array(draft.group, name, array)
            draft.details["history"] = asdict(history)
        now = time.monotonic()
        self.seconds += now - started
        self._due = now + (
            SECONDS_APART and max(SECONDS_APART, (now - started) / _MAX_SHARE_OF_TIME)
        )

    def remove(self) -> None:
        with suppress(TopicmillError):  # something else has its name
            remove_output(self._place.url, KIND)

    def remove_if_spent(self) -> None:
        """One that was left by a run that died just after it finished the model."""
        with suppress(TopicmillError):
            made_by = finished_recipe(self._place.url, KIND)
            if made_by and set(differences(made_by, self._recipe)) <= {"code"}:
                self.remove()
