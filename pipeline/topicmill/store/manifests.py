"""An output's manifest: the signed attribute "topicmill" of its root group."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.store.location import Location

FORMAT_VERSION = 1  # unless an output needs a later one, so that older releases can read the rest
NEWEST_VERSION = 2
ROOT = "zarr.json"
KEY = "topicmill"

PathLike = str | os.PathLike[str]
Manifest = dict[str, Any]


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_manifest(path: PathLike, kind: str | None = None) -> Manifest:
    """The manifest of a finished output, which must be a `kind` if that is given."""
    place = Location(path)
    manifest = find_manifest(place)
    if manifest is None:
        cause = "holds no topicmill corpus or model" if place.exists() else "is absent"
        raise TopicmillError(f"{place} {cause}. Check the path.")
    if not manifest["complete"]:
        raise TopicmillError(f"{place} is unfinished. Run the command that makes it again.")
    if kind and manifest["kind"] != kind:
        raise TopicmillError(f"{place} is a {manifest['kind']}, and a {kind} is needed here.")
    return manifest


def find_manifest(place: Location) -> Manifest | None:
    """The manifest of an output, finished or not."""
    try:
        root = json.loads((place / ROOT).read() or b"{}")
    except ValueError:
        raise TopicmillError(f"{place} is damaged: its {ROOT} is not JSON.") from None
    manifest = root.get("attributes", {}).get(KEY)
    if manifest is None:
        return None
    if manifest.get("format_version", 0) > NEWEST_VERSION:
        raise TopicmillError(
            f"{place} has format version {manifest['format_version']}, and this topicmill "
            f"reads up to {NEWEST_VERSION}. Upgrade topicmill."
        )
    if manifest.pop("checksum", None) != digest(manifest):
        raise TopicmillError(f"{place} is damaged: its manifest fails its checksum.")
    return manifest


def put_manifest(place: Location, manifest: Manifest) -> None:
    plain = json.loads(json.dumps(manifest, allow_nan=False))
    attributes = {KEY: plain | {"checksum": digest(plain)}}
    root = {"attributes": attributes, "zarr_format": 3, "node_type": "group"}
    (place / ROOT).write(json.dumps(root, indent=2).encode())


class Unchanged:
    """Around a read: fails it, if the output is no longer the one that was opened."""

    def __init__(self, path: PathLike, manifest: Mapping[str, Any], by: str) -> None:
        self._place, self._by, self._identity = Location(path), by, manifest[by]
        self._seen: Any = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        place, now = self._place, None
        with suppress(FileNotFoundError):
            now = place.fs.info(f"{place.path}/{ROOT}")
        if now is None or now != self._seen:
            if (find_manifest(place) or {}).get(self._by) != self._identity:
                raise TopicmillError(f"{place} was replaced while it was in use. Open it again.")
            self._seen = now
