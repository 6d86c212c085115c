"""An output's manifest: the signed attribute "topicmill" of its root group."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.store.location import CURRENT, Location, pointed_at

FORMAT_VERSION = 1
ROOT = "zarr.json"
KEY = "topicmill"
MODELS = ("lda", "ctm", "dtm")  # the stages of a run that follow its corpus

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
    if manifest.get("format_version", 0) > FORMAT_VERSION:
        raise TopicmillError(
            f"{place} has format version {manifest['format_version']}, and this topicmill "
            f"reads up to {FORMAT_VERSION}. Upgrade topicmill."
        )
    if manifest.pop("checksum", None) != digest(manifest):
        raise TopicmillError(f"{place} is damaged: its manifest fails its checksum.")
    return manifest


def put_manifest(place: Location, manifest: Manifest) -> None:
    plain = json.loads(json.dumps(manifest, allow_nan=False))
    attributes = {KEY: plain | {"checksum": digest(plain)}}
    root = {"attributes": attributes, "zarr_format": 3, "node_type": "group"}
    (place / ROOT).write(json.dumps(root, indent=2).encode())


class Watch:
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


def stage_path(folder: str, stage: str) -> str:
    """Where a run keeps a stage's output."""
    return f"{folder.rstrip('/')}/{stage}.zarr"


def stage_or_self(path: str, stage: str) -> str:
    """That stage, if `path` is the folder of a run or of its releases; or else `path`."""
    folder = path.rstrip("/")
    if not folder.startswith(("http://", "https://")) and pointed_at(f"{folder}/"):
        folder += f"/{CURRENT}"
    if not is_output(found := stage_path(folder, stage)):
        return path
    if cause := why_stale(found):
        raise TopicmillError(
            f"the {stage} in {Location(path)} is stale: {cause}.\n"
            f"Run again with --overwrite, or name {Location(found)} to use it all the same."
        )
    return found


def why_stale(path: str) -> str | None:
    """Why a run's model no longer belongs to it: what it was made from has been replaced."""
    place = Location(path)
    model = find_manifest(place) or {}
    if place.path.rpartition("/")[2].removesuffix(".zarr") not in MODELS or "model" not in model:
        return None
    inputs = {"corpus": model["trained_on"]["corpus"], "lda": model["recipe"].get("starting model")}
    for stage, fingerprint in inputs.items():
        if fingerprint is None or (other := place.beside(f"{stage}.zarr")).url == place.url:
            continue
        is_replaced = (find_manifest(other) or {}).get("fingerprint") not in (None, fingerprint)
        if is_replaced and all(m.get("fingerprint") != fingerprint for _, m in neighbours(path)):
            return f"the {stage} that it was made from has been replaced"
    return None


def neighbours(path: str) -> Iterator[tuple[str, Manifest]]:
    """The finished outputs in the folder that holds `path`, and then where its corpus was."""
    place = Location(path)
    folder = Location(f"{place.url.rpartition('/')[0]}/")
    members = sorted(folder.fs.ls(folder.path, detail=True), key=lambda info: info["name"])
    others = [
        (folder / member["name"].rstrip("/").rpartition("/")[2]).url
        for member in members
        if member["type"] == "directory" or member.get("islink")
    ]
    if place.is_local and (relative := (find_manifest(place) or {}).get("corpus_path")):
        others.append(os.path.normpath(os.path.join(place.path, relative)))
    for other in others:
        with suppress(TopicmillError, OSError):
            yield other, read_manifest(other)


def is_output(path: str) -> bool:
    return (Location(path) / ROOT).exists()
