"""A stage's output is complete or visibly absent: its manifest is written last.

if not is_finished(path, "corpus", recipe, overwrite=overwrite):
    with drafting(path, "corpus", recipe) as draft:
        write_array(draft.group, ...)  # workers use open_group(draft.url, writable=True)
        draft.details.update(...)
"""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import zarr

from topicmill.errors import Interrupted, TopicmillError
from topicmill.store.arrays import open_group
from topicmill.store.journal import JOURNAL, Journal
from topicmill.store.location import UNFINISHED, Location
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import (
    FORMAT_VERSION,
    ROOT,
    Manifest,
    PathLike,
    digest,
    find_manifest,
    put_manifest,
)

_OWN = (ROOT, ROOT + UNFINISHED)


@dataclass(frozen=True)
class Draft:
    """An output being written. `details` join its manifest when the block ends."""

    url: str
    group: zarr.Group
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def journal(self) -> Journal:
        return Journal(self.url)


def is_finished(path: PathLike, kind: str, recipe: Mapping[str, Any], *, overwrite: bool) -> bool:
    """Whether `path` already holds the result of `recipe`; an error if it may not be written."""
    made_by = finished_recipe(path, kind)
    if made_by is None:
        return False
    changed = differences(made_by, recipe)
    if changed and not overwrite:
        raise TopicmillError(
            f"{Location(path)} holds a finished {kind} made with another {', '.join(changed)}.\n"
            "Pass --overwrite to replace it, or choose another output."
        )
    return not changed


def finished_recipe(path: PathLike, kind: str) -> dict[str, Any] | None:
    """How the output at `path` was made, if it is finished. A cut-off replacement is completed."""
    target = Location(path)
    if (find_manifest(_successor(target)) or {}).get("complete"):
        with sole_writer(target):
            _settle(target, kind)
    manifest = _ours(target, kind)
    return manifest["recipe"] if manifest and manifest["complete"] else None


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Name what changed in a recipe. A setting that only one release knows is no change."""
    names: list[str] = []
    new = json.loads(json.dumps(new))
    for key in (key for key in new if key in old and old[key] != new[key]):
        nested = key == "settings" and isinstance(old[key], dict) and isinstance(new[key], dict)
        names += differences(old[key], new[key]) if nested else [key]
    return names


@contextmanager
def drafting(
    path: PathLike, kind: str, recipe: Mapping[str, Any], keep: Collection[str] = ()
) -> Iterator[Draft]:
    """Write an output. One that it replaces stays whole until the new one is.

    The members in `keep` outlive an interruption with the journal, for the same recipe to go on.
    """
    target = Location(path)
    with sole_writer(target) as confirm_lock:
        _settle(target, kind)
        replacing = (_ours(target, kind) or {}).get("complete")
        place = _successor(target) if replacing else target
        made = {"topicmill": version("topicmill"), "recipe": dict(recipe)}
        unfinished = _head(kind) | {"draft": digest(made)}
        if _ours(place, kind) == unfinished:
            _empty(place, (*keep, JOURNAL))
        else:
            put_manifest(place, _head(kind))
            _empty(place)
            put_manifest(place, unfinished)
        draft = Draft(place.url, open_group(place.url, writable=True))
        try:
            yield draft
        except BaseException as error:
            is_futile = isinstance(error, TopicmillError) and not isinstance(error, Interrupted)
            with suppress(Exception):
                confirm_lock()
                if is_futile or not (keep and draft.journal.entries()):
                    _discard(place)
            raise
        confirm_lock()
        draft.journal.clear()
        done = {"complete": True, "created": f"{datetime.now(UTC):%FT%TZ}"}
        put_manifest(place, draft.details | _head(kind) | made | done)
        _settle(target, kind)


def remove_output(path: PathLike, kind: str) -> None:
    """Remove a `kind`, and any replacement for it, so that neither is ever left half there."""
    target = Location(path)
    for place in _successor(target), target:
        if _ours(place, kind):
            put_manifest(place, _head(kind))
        _discard(place)


def _head(kind: str) -> Manifest:
    return {"kind": kind, "format_version": FORMAT_VERSION, "complete": False}


def _successor(target: Location) -> Location:
    return target.beside("{}" + UNFINISHED)


def _settle(target: Location, kind: str) -> None:
    """Move a finished replacement in. Cut off at any point, this can be done again."""
    successor = _successor(target)
    new = find_manifest(successor)
    if not new or not new["complete"] or new["kind"] != kind:
        return
    old, receiving = _ours(target, kind), _head(kind) | {"receiving": digest(new)}
    if old and old != new:
        if old != receiving:
            put_manifest(target, _head(kind))
            _empty(target)
            put_manifest(target, receiving)
        _move_members(successor, target)
        put_manifest(target, new)
    put_manifest(successor, _head(kind))
    _discard(successor)


def _move_members(source: Location, target: Location) -> None:
    if source.is_local:
        for name in _members(source):
            os.rename(f"{source.path}/{name}", f"{target.path}/{name}")
    elif files := [path for path in source.fs.find(source.path) if path != f"{source.path}/{ROOT}"]:
        source.fs.copy(files, [target.path + path.removeprefix(source.path) for path in files])


def _ours(place: Location, kind: str) -> Manifest | None:
    """The manifest at a place that is free or holds a `kind`. Nothing else is ever replaced."""
    manifest = find_manifest(place)
    if manifest is None and place.exists():
        if place.fs.isfile(place.path) or set(place.names()) - {ROOT + UNFINISHED}:
            raise TopicmillError(f"{place} exists and is not topicmill's. Choose another output.")
    elif manifest is not None and manifest["kind"] != kind:
        raise TopicmillError(f"{place} holds a {manifest['kind']}. Choose another output.")
    return manifest


def _members(place: Location) -> list[str]:
    return [name for name in place.names() if name not in _OWN]


def _empty(place: Location, but: Collection[str] = ()) -> None:
    for name in _members(place):
        if name not in but:
            (place / name).remove()


def _discard(place: Location) -> None:
    """The manifest goes last, since it is what says that the rest is ours."""
    (place / JOURNAL).remove()
    _empty(place)
    place.remove()
