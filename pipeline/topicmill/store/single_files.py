"""Files such as plots and tables, which appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from topicmill.errors import TopicmillError
from topicmill.store.location import Location, flush
from topicmill.store.manifests import PathLike


def ending_of(path: PathLike) -> str:
    """Such as ".csv", in lower case."""
    return os.path.splitext(Location.shown(os.fspath(path)))[1].lower()


@contextmanager
def writing(path: PathLike, *, overwrite: bool = True) -> Iterator[str]:
    """Yield a local path to write. That file, and any written beside it, then take their places."""
    place = Location(path)
    folder, _, name = place.path.rpartition("/")
    if place.fs.isdir(place.path):
        raise TopicmillError(f"{place} is a folder. Name a file.")
    _require_free(place, [name], overwrite)
    if place.is_local:
        os.makedirs(folder or "/", exist_ok=True)
    staging = tempfile.mkdtemp(prefix=".writing-", dir=folder or "/" if place.is_local else None)
    try:
        yield os.path.join(staging, name)
        names = sorted(os.listdir(staging), key=lambda other: other == name)
        _require_free(place, names, overwrite)
        move = os.replace if place.is_local else place.fs.put_file
        for written in names:
            flush(os.path.join(staging, written))
            move(os.path.join(staging, written), f"{folder}/{written}")
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _require_free(place: Location, names: list[str], overwrite: bool) -> None:
    for name in () if overwrite else names:
        if place.fs.exists(f"{place.path.rpartition('/')[0]}/{name}"):
            raise TopicmillError(f"{name} exists. Pass --overwrite, or choose another output.")
