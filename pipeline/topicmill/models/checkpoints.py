"""Checkpoints, kept as an output of their own beside the model until it is finished."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.models.contract import State
from topicmill.models.schedule import History
from topicmill.runtime.progress import log
from topicmill.store.arrays import open_group, read_array, write_array
from topicmill.store.location import Location
from topicmill.store.output import PathLike, drafting, is_finished, read_manifest

SECONDS_APART = 60.0
_MOST_SHARE_OF_TIME = 0.03
_KIND = "checkpoint"


class StoredCheckpoints:
    def __init__(self, model_path: PathLike, recipe: Mapping[str, Any]) -> None:
        self._place, self._recipe = Location(f"{Location(model_path).url}.checkpoint"), recipe
        self._due = time.monotonic() + SECONDS_APART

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
        if started < self._due:
            return
        with drafting(self._place.url, _KIND, self._recipe) as draft:
            for name, array in state.items():
                write_array(draft.group, name, array)
            draft.details["history"] = asdict(history)
        now = time.monotonic()
        self._due = now + (
            SECONDS_APART and max(SECONDS_APART, (now - started) / _MOST_SHARE_OF_TIME)
        )

    def remove(self) -> None:
        with suppress(TopicmillError):
            read_manifest(self._place.url, _KIND)
            self._place.fs.rm(self._place.path, recursive=True)
