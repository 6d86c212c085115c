"""A stage's output is complete or visibly absent: its manifest is written last.

if not is_finished(path, "corpus", recipe, overwrite=overwrite):
    with drafting(path, "corpus", recipe) as draft:
        write_array(draft.group, ...)  # workers use open_group(draft.url, writable=True)
        draft.details.update(...)
"""

import errno
import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import zarr

from topicmill.errors import Interrupted, TopicmillError
from topicmill.store.arrays import is_sound, open_group
from topicmill.store.code_version import code_version
from topicmill.store.journal import JOURNAL, Journal
from topicmill.store.layout import members, own_files, require_only_own_files
from topicmill.store.location import UNFINISHED, Location, flush_below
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
    changed = differences(made_by or {}, recipe)
    if changed and not overwrite:
        raise TopicmillError(
            f"{Location(path)} holds a finished {kind} made with another {', '.join(changed)}.\n"
            "Pass --overwrite to replace it, or choose another output."
        )
    if made_by is None or changed:
        require_replaceable(path, kind)
        return False
    return True


def require_replaceable(path: PathLike, kind: str) -> None:
    """Refuse a place where a `kind` cannot be written without harm to something else."""
    target = Location(path)
    for place in target, successor_of(target):
        if _ours(place, kind):
            require_only_own_files(place, kind)


def finished_recipe(path: PathLike, kind: str) -> dict[str, Any] | None:
    """How the output at `path` was made, if it is finished. A cut-off replacement is completed."""
    target = Location(path)
    if (find_manifest(successor_of(target)) or {}).get("complete"):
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
    """Write an output. One that it replaces stays whole until the new one is on the disk.

    The members in `keep` outlive an interruption with the journal, for the same recipe and the
    same code to go on.
    """
    target = Location(path)
    with sole_writer(target) as confirm_lock:
        _settle(target, kind)
        require_replaceable(path, kind)
        replacing = (_ours(target, kind) or {}).get("complete")
        place = successor_of(target) if replacing else target
        made = {"topicmill": version("topicmill"), "recipe": dict(recipe)}
        unfinished = _head(kind) | {"draft": digest([made, code_version()])}
        if _ours(place, kind) == unfinished and _is_intact(place, kind, keep):
            _empty(place, kind, but=(*keep, JOURNAL))
        else:
            put_manifest(place, _head(kind))
            _empty(place, kind)
            put_manifest(place, unfinished)
        draft = Draft(place.url, open_group(place.url, writable=True))
        try:
            yield draft
        except BaseException as error:
            is_futile = isinstance(error, TopicmillError) and not isinstance(error, Interrupted)
            with suppress(Exception):
                confirm_lock()
                if is_futile or not (keep and draft.journal.entries()):
                    _discard(place, kind)
            raise
        confirm_lock()
        draft.journal.clear()
        done = {"complete": True, "created": f"{datetime.now(UTC):%FT%TZ}"}
        _publish(place, _head(kind) | draft.details | made | done)
        _settle(target, kind)


def remove_output(path: PathLike, kind: str) -> None:
    """Remove a `kind`, and any replacement for it, so that neither is ever left half there."""
    target = Location(path)
    require_replaceable(path, kind)
    for place in successor_of(target), target:
        if _ours(place, kind):
            _discard(place, kind)


def successor_of(target: Location) -> Location:
    """Where a replacement is built: beside the output, or inside one that is on another disk."""
    beside = target.beside("{}" + UNFINISHED)
    if not target.is_local or not os.path.isdir(target.path) or beside.exists():
        return beside
    disks = {os.stat(path).st_dev for path in (target.path, os.path.dirname(target.path))}
    return beside if len(disks) == 1 else target / f"replacement{UNFINISHED}"


def _head(kind: str) -> Manifest:
    return {"kind": kind, "format_version": FORMAT_VERSION, "complete": False}


def _is_intact(draft: Location, kind: str, kept: Collection[str]) -> bool:
    """A draft is flushed only when it is done, so a power cut may have emptied its files."""
    files = own_files(draft, kind) if draft.is_local else []
    return all(
        is_sound(file, (draft / file).read() or b"")
        for file in files
        if file.partition("/")[0] in kept and not file.endswith(UNFINISHED)
    )


def _publish(place: Location, manifest: Manifest) -> None:
    if place.is_local:
        flush_below(place.path, members(place, manifest["kind"]))
    put_manifest(place, manifest)


def _settle(target: Location, kind: str) -> None:
    """Move a finished replacement in. Cut off at any point, this can be done again."""
    successor = successor_of(target)
    new = find_manifest(successor)
    if not new or not new["complete"] or new["kind"] != kind:
        return
    old, receiving = _ours(target, kind), _head(kind) | {"receiving": digest(new)}
    if old and old != new:
        require_only_own_files(target, kind)
        if old != receiving:
            put_manifest(target, _head(kind))
            _empty(target, kind)
            put_manifest(target, receiving)
        _move_members(successor, target, kind)
        _publish(target, new)
    _discard(successor, kind)


def _move_members(source: Location, target: Location, kind: str) -> None:
    if source.is_local:
        for name in members(source, kind):
            paths = f"{source.path}/{name}", f"{target.path}/{name}"
            try:
                os.rename(*paths)
            except OSError as error:  # between two mounts, even of one disk
                if error.errno != errno.EXDEV:
                    raise
                shutil.copytree(*paths, dirs_exist_ok=True)
    elif files := own_files(source, kind):
        source.fs.copy(*([f"{place.path}/{file}" for file in files] for place in (source, target)))


def _ours(place: Location, kind: str) -> Manifest | None:
    """The manifest at a place that is free or holds a `kind`. Nothing else is ever replaced."""
    manifest = find_manifest(place)
    if manifest is None and place.exists():
        if place.fs.isfile(place.path) or set(place.names()) - {ROOT + UNFINISHED}:
            raise TopicmillError(f"{place} exists and is not topicmill's. Choose another output.")
    elif manifest is not None and manifest["kind"] != kind:
        raise TopicmillError(f"{place} holds a {manifest['kind']}. Choose another output.")
    return manifest


def _empty(place: Location, kind: str, but: Collection[str] = ()) -> None:
    """The journal goes first, since it says that the rest is there."""
    for name in sorted(members(place, kind), key=lambda name: name != JOURNAL):
        if name not in but:
            (place / name).remove()


def _discard(place: Location, kind: str) -> None:
    """The manifest goes last, since it is what says that the rest is ours."""
    require_only_own_files(place, kind)
    if (find_manifest(place) or {}).get("complete"):
        put_manifest(place, _head(kind))
    _empty(place, kind)
    (place / ROOT).remove()
    place.remove_if_empty()
