"""Find the corpus, or the model, that a stored model names by its fingerprint."""

import os
from collections.abc import Iterator
from contextlib import suppress

from topicmill.errors import TopicmillError
from topicmill.store.location import Location
from topicmill.store.manifests import Manifest, read_manifest


def find_related(model: str, fingerprint: str | None) -> tuple[str, Manifest] | None:
    """The path and manifest of the finished output with that fingerprint."""
    for path in _candidates(Location(model)) if fingerprint else ():
        with suppress(TopicmillError, OSError):
            if (manifest := read_manifest(path)).get("fingerprint") == fingerprint:
                return path, manifest
    return None


def _candidates(model: Location) -> Iterator[str]:
    """What lies beside a model, and then what is now where its corpus was."""
    folder = Location(f"{model.url.rpartition('/')[0]}/")
    for member in sorted(folder.fs.ls(folder.path, detail=True), key=lambda info: info["name"]):
        if member["type"] == "directory" or member.get("islink"):
            yield (folder / member["name"].rstrip("/").rpartition("/")[2]).url
    if model.is_local and (relative := read_manifest(model.url).get("corpus_path")):
        yield os.path.normpath(os.path.join(model.path, relative))
