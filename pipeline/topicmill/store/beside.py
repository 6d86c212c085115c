"""Where the things that go with a model or a corpus are kept. docs/queries.md describes them."""

import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.store.location import Location
from topicmill.store.manifests import FORMAT_VERSION, read_manifest
from topicmill.store.single_files import writing

NAMES = "topic-names.json"
LONGEST_NAME = 100


def folder_of(path: str) -> str:
    return Location(path).url.rpartition("/")[0]


def companion(path: str, role: str) -> str:
    """For "run/lda.zarr" and "shares", "run/lda.shares.zarr"."""
    return f"{Location(path).url.removesuffix('.zarr')}.{role}.zarr"


def neighbours(path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The finished outputs in the folder that holds `path`, with their manifests."""
    folder = folder_of(path)
    place = Location(f"{folder}/")
    for member in sorted(place.fs.ls(place.path, detail=True), key=lambda info: info["name"]):
        if member["type"] == "directory" or member.get("islink"):
            other = f"{folder}/{member['name'].rstrip('/').rpartition('/')[2]}"
            with suppress(TopicmillError, OSError):
                yield other, read_manifest(other)


def read_names(model: str, fingerprints: Sequence[str | None]) -> dict[int, str]:
    """The names given under any of `fingerprints`, of which the later ones win."""
    by_model = _read_all(model)
    return {
        topic: name for key in fingerprints for topic, name in by_model.get(key or "", {}).items()
    }


def write_names(model: str, fingerprint: str, names: Mapping[int, str]) -> None:
    """Add `names` to those that the model has. An empty one removes a name."""
    by_model = _read_all(model)
    merged = by_model.get(fingerprint, {}) | dict(names)
    by_model[fingerprint] = {topic: name for topic, name in sorted(merged.items()) if name}
    content = {"format_version": FORMAT_VERSION, "models": by_model}
    with writing(f"{folder_of(model)}/{NAMES}") as local:
        Path(local).write_text(json.dumps(content, ensure_ascii=False, indent=2), "utf-8")


def checked_name(name: str) -> str:
    tidy = " ".join(name.split())
    if len(tidy) > LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in tidy):
        raise TopicmillError(
            f"{tidy[:40]!r} is no name for a topic: use up to {LONGEST_NAME} printable characters."
        )
    return tidy


def _read_all(model: str) -> dict[str, dict[int, str]]:
    place = Location(f"{folder_of(model)}/{NAMES}")
    try:
        return {
            fingerprint: {int(topic): checked_name(name) for topic, name in names.items()}
            for fingerprint, names in json.loads(place.fs.cat_file(place.path))["models"].items()
        }
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TopicmillError(f"{place} is damaged: {error}\nMend it, or delete it.") from None
