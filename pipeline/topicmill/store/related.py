"""Find the corpus, or the model, that a stored model names by its fingerprint."""

import os
from collections.abc import Iterator
from contextlib import suppress

from topicmill.errors import TopicmillError
from topicmill.store.beside import neighbours
from topicmill.store.corpus import Corpus
from topicmill.store.location import Location
from topicmill.store.manifests import Manifest, read_manifest


def find_corpus(model: str, fingerprint: str | None) -> Corpus | None:
    found = _find(model, "corpus", fingerprint)
    return Corpus(*found) if found else None


def find_model(model: str, fingerprint: str) -> tuple[str, Manifest] | None:
    return _find(model, "model", fingerprint)


def _find(model: str, kind: str, fingerprint: str | None) -> tuple[str, Manifest] | None:
    for path, manifest in _candidates(model) if fingerprint else ():
        if manifest["kind"] == kind and manifest["fingerprint"] == fingerprint:
            return path, manifest
    return None


def _candidates(model: str) -> Iterator[tuple[str, Manifest]]:
    """What lies beside a model, and then what is now where its corpus was."""
    yield from neighbours(model)
    if Location(model).is_local and (relative := read_manifest(model).get("corpus_path")):
        path = os.path.normpath(os.path.join(model, relative))
        with suppress(TopicmillError):
            yield path, read_manifest(path)
