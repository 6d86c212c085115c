"""Which files in the jobs' folder are ours. It may be a project's own folder too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topicmill.errors import TopicmillError
from topicmill.runtime.batch_cluster import (
    KEY_FILES,
    KEYS,
    WORKER_CONFIG,
    WORKER_SCRIPT,
    remove_keys,
)
from topicmill.store.location import Location
from topicmill.store.locks import sole_writer
from topicmill.workflows.batch.jobs import DRIVER_SCRIPT, ORDER, STATE, JobState, Order

DRIVER_MODULE = "topicmill.cli.driver"
_MARKS = {DRIVER_SCRIPT: DRIVER_MODULE, WORKER_SCRIPT: WORKER_CONFIG}  # in any that we write


def require_own(folder: Path) -> None:
    """Refuse a folder in which a job would replace or remove something that we did not write."""
    has_order = Order.read(folder) is not None
    taken = [
        name
        for name in (ORDER, STATE, *_MARKS, KEYS)
        if os.path.lexists(folder / name) and not (has_order and _looks_ours(folder, name))
    ]
    if taken:
        raise TopicmillError(
            f"{folder} has {', '.join(taken)}, which topicmill did not write and would replace.\n"
            "Choose another --folder for the jobs."
        )


@contextmanager
def holding_keys(folder: Path) -> Iterator[None]:
    """Refuse while a driver is alive, whatever the queue says. A killed one's are removed."""
    with sole_writer(Location(folder / KEYS)):
        require_own(folder)
        remove_keys(folder)
        yield


def _looks_ours(folder: Path, name: str) -> bool:
    path = folder / name
    if name == KEYS:
        is_folder = path.is_dir() and not path.is_symlink()
        return is_folder and {f"{KEYS}/{inner}" for inner in os.listdir(path)} <= set(KEY_FILES)
    if name in _MARKS:
        return path.is_file() and _MARKS[name].encode() in path.read_bytes()
    return name == ORDER or JobState.read(folder) is not None
