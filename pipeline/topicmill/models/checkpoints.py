"""Checkpoints, kept as an output of their own beside the model until it is finished."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.models.contract import State
from topicmill.models.schedule import History
from topicmill.runtime import stopping
from topicmill.runtime.progress import log
from topicmill.store.arrays import open_group, read_array, write_array
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, read_manifest
from topicmill.store.output import drafting, is_finished, remove_output

SECONDS_APART = float(os.environ.get("TOPICMILL_CHECKPOINT_SECONDS", 60))
_MOST_SHARE_OF_TIME = 0.03
_KIND = "checkpoint"


def checkpoint_of(model_path: PathLike) -> Location:
    return Location(model_path).beside("{}.checkpoint")


class StoredCheckpoints:
    def __init__(self, model_path: PathLike, recipe: Mapping[str, Any]) -> None:
        self._place, self._recipe = checkpoint_of(model_path), recipe
        self._due = time.monotonic() + SECONDS_APART
        self.seconds = 0.0  # spent on writing

    def restore(self, state: State) -> History:
        url = self._place.url
        if not is_finished(url, _KIND, self._recipe, overwrite=True):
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
        with drafting(self._place.url, _KIND, self._recipe) as draft:
            for name, array in state.items():
                write_array(draft.group, name, array)
            draft.details["history"] = asdict(history)
        now = time.monotonic()
        self.seconds += now - started
        self._due = now + (
            SECONDS_APART and max(SECONDS_APART, (now - started) / _MOST_SHARE_OF_TIME)
        )

    def remove(self) -> None:
        with suppress(TopicmillError):  # something else has its name
            remove_output(self._place.url, _KIND)

    def remove_if_spent(self) -> None:
        """One that was left by a run that died just after it finished the model."""
        with suppress(TopicmillError):
            if is_finished(self._place.url, _KIND, self._recipe, overwrite=True):
                self.remove()
