"""A stage's output is complete or visibly absent: its manifest is written last.

if not is_finished(path, "corpus", recipe, overwrite=overwrite):
    with drafting(path, "corpus", recipe) as draft:
        write_array(draft.group, ...)  # workers use open_group(draft.url, writable=True)
        draft.details.update(...)
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import locket
import zarr

from topicmill.errors import TopicmillError
from topicmill.store.arrays import open_group
from topicmill.store.location import Location

FORMAT_VERSION = 1
_ROOT = "zarr.json"
_KEY = "topicmill"

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Draft:
    """An output being written. `details` join its manifest when the block ends."""

    url: str
    group: zarr.Group
    details: dict[str, Any] = field(default_factory=dict)


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_manifest(path: PathLike, kind: str | None = None) -> dict[str, Any]:
    """The manifest of a finished output, which must be a `kind` if that is given."""
    place = Location(path)
    manifest = _find(place)
    if manifest is None:
        cause = "holds no topicmill corpus or model" if place.fs.exists(place.path) else "is absent"
        raise TopicmillError(f"{place} {cause}. Check the path.")
    if not manifest["complete"]:
        raise TopicmillError(f"{place} is unfinished. Run the command that makes it again.")
    if kind and manifest["kind"] != kind:
        raise TopicmillError(f"{place} is a {manifest['kind']}, and a {kind} is needed here.")
    return manifest


def stage_path(folder: str, stage: str) -> str:
    """Where a run keeps a stage's output."""
    return f"{folder.rstrip('/')}/{stage}.zarr"


def stage_or_self(path: str, stage: str) -> str:
    """That stage, if `path` is the folder of a run; or else `path`."""
    return stage_path(path, stage) if is_output(stage_path(path, stage)) else path


def is_output(path: str) -> bool:
    place = Location(path)
    return place.fs.exists(f"{place.path}/{_ROOT}")


def is_finished(path: PathLike, kind: str, recipe: Mapping[str, Any], *, overwrite: bool) -> bool:
    """Whether `path` already holds the result of `recipe`; an error if it may not be written."""
    place = Location(path)
    manifest = _ours(place, kind)
    if manifest is None or not manifest["complete"]:
        return False
    changed = _differences(manifest["recipe"], json.loads(json.dumps(recipe)))
    if changed and not overwrite:
        raise TopicmillError(
            f"{place} holds a finished {kind} made with another {', '.join(changed)}.\n"
            "Pass --overwrite to replace it, or choose another output."
        )
    return not changed


@contextmanager
def drafting(path: PathLike, kind: str, recipe: Mapping[str, Any]) -> Iterator[Draft]:
    """Write an output. One that it replaces stays whole until the new one is."""
    target = Location(path)
    with _sole_writer(target):
        existing = _ours(target, kind)
        replacing = existing is not None and existing["complete"]
        place = Location(f"{target.url}.partial") if replacing else target
        _ours(place, kind)
        head = {"kind": kind, "format_version": FORMAT_VERSION}
        _put(place, head | {"complete": False})
        _empty(place)
        draft = Draft(place.url, open_group(place.url, writable=True))
        try:
            yield draft
        except BaseException:
            with suppress(OSError):
                place.fs.rm(place.path, recursive=True)
            raise
        made = {"created": f"{datetime.now(UTC):%FT%TZ}", "topicmill": version("topicmill")}
        manifest = draft.details | head | made | {"complete": True, "recipe": dict(recipe)}
        _put(place, manifest)
        if replacing:
            _put(target, head | {"complete": False})
            _empty(target)
            for name in _members(place):
                place.fs.mv(f"{place.path}/{name}", f"{target.path}/{name}", recursive=True)
            _put(target, manifest)
            place.fs.rm(place.path, recursive=True)


def _root(place: Location) -> dict[str, Any]:
    place.fs.invalidate_cache()
    try:
        return json.loads(place.fs.cat_file(f"{place.path}/{_ROOT}"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError:
        raise TopicmillError(f"{place} is damaged: its {_ROOT} is not JSON.") from None


def _find(place: Location) -> dict[str, Any] | None:
    manifest = _root(place).get("attributes", {}).get(_KEY)
    if manifest is None:
        return None
    if manifest.get("format_version", 0) > FORMAT_VERSION:
        raise TopicmillError(
            f"{place} has format version {manifest['format_version']}, and this topicmill "
            f"reads up to {FORMAT_VERSION}. Upgrade topicmill."
        )
    if manifest.pop("checksum", None) != digest(manifest):
        raise TopicmillError(f"{place} is damaged: its manifest fails its checksum.")
    return manifest


def _ours(place: Location, kind: str) -> dict[str, Any] | None:
    """The manifest at a place that is free or holds a `kind`. Nothing else is ever replaced."""
    manifest = _find(place)
    if manifest is None and place.fs.exists(place.path):
        if place.fs.isfile(place.path) or place.fs.ls(place.path):
            raise TopicmillError(f"{place} exists and is not topicmill's. Choose another output.")
    elif manifest is not None and manifest["kind"] != kind:
        raise TopicmillError(f"{place} holds a {manifest['kind']}. Choose another output.")
    return manifest


def _put(place: Location, manifest: dict[str, Any]) -> None:
    plain = json.loads(json.dumps(manifest, allow_nan=False))
    group = open_group(place.url, writable=True) if _root(place) else None
    signed = {_KEY: plain | {"checksum": digest(plain)}}
    if group is None:
        zarr.create_group(place.url, zarr_format=3, attributes=signed)
    else:
        group.update_attributes(signed)


def _members(place: Location) -> list[str]:
    place.fs.invalidate_cache()
    names = (path.rstrip("/").rpartition("/")[2] for path in place.fs.ls(place.path, detail=False))
    return [name for name in names if name != _ROOT]


def _empty(place: Location) -> None:
    for name in _members(place):
        place.fs.rm(f"{place.path}/{name}", recursive=True)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Name what changed. A setting that only one release knows is no change."""
    names = []
    for key in (key for key in new if key in old and old[key] != new[key]):
        nested = key == "settings" and isinstance(old[key], dict) and isinstance(new[key], dict)
        names += _differences(old[key], new[key]) if nested else [key]
    return names


@contextmanager
def _sole_writer(place: Location) -> Iterator[None]:
    """Refuse a second writer on a local disk. The system frees the lock of one that dies."""
    if not place.is_local:
        yield
        return
    folder, name = os.path.split(place.path)
    os.makedirs(folder, exist_ok=True)
    lock_path = os.path.join(folder, f".{name}.lock")
    lock = locket.lock_file(lock_path, timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise TopicmillError(f"another process is writing {place}. Let it finish.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock_path)
        lock.release()
