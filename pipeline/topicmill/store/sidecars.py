"""Where the things that go with a model or a corpus are kept. docs/queries.md describes them."""

import json
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from topicmill.errors import TopicmillError
from topicmill.store.location import Location
from topicmill.store.manifests import FORMAT_VERSION
from topicmill.store.single_files import writing

NAMES = "topic-names.json"
LONGEST_NAME = 100


def folder_of(path: str) -> str:
    return Location(path).url.rpartition("/")[0]


def companion(path: str, role: str) -> str:
    """For "run/lda.zarr" and "shares", "run/lda.shares.zarr"."""
    return f"{Location(path).url.removesuffix('.zarr')}.{role}.zarr"


def read_names(model: str, fingerprint: str | None) -> dict[int, str]:
    """The names given under `fingerprint`. One that was taken away is empty."""
    return _read_all(model).get(fingerprint or "", {})


def write_names(model: str, fingerprint: str, names: Mapping[int, str]) -> None:
    """Add `names` to those that the model has. An empty one removes a name."""
    if not names:
        return
    by_model = _read_all(model)
    merged = by_model.get(fingerprint, {}) | dict(names)
    by_model[fingerprint] = dict(sorted(merged.items()))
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
