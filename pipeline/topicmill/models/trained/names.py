"""The names that users give topics, and how they pass from one model to another."""

from collections.abc import Mapping

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.kinds import KINDS
from topicmill.models.trained.record import Trained
from topicmill.models.warm_start.alignment import Alignment
from topicmill.runtime.progress import log
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest
from topicmill.store.sidecars import read_names, write_names

PLAIN_MATCH = 0.8  # the cosine from which each other's nearest topics are taken to be the same


def own_names(model: str) -> dict[int, str]:
    """Those given to the model at this path, if there is one. An empty name was taken away."""
    manifest = find_manifest(Location(model)) or {}
    return read_names(model, manifest["fingerprint"]) if manifest.get("complete") else {}


def carry_names(
    source: str, heir: Trained | str, path: str, topics: Mapping[int, int] | None = None
) -> None:
    """Give `heir`, which is stored at `path` or is about to be, the names of the model at `source`.

    `topics` pairs their numbers; by default, those that plainly match. The rest are listed.
    """
    if not (names := own_names(source)):
        return
    new = Trained.read(heir) if isinstance(heir, str) else heir
    try:
        topics = plain_matches(Trained.read(source), new) if topics is None else topics
    except TopicmillError:  # a damaged model can still be replaced
        topics = {}
    write_names(path, new.fingerprint, {topics[k]: names[k] for k in names if k in topics})
    report_left({k: name for k, name in names.items() if k not in topics}, source)


def report_left(names: Mapping[int, str], model: str) -> None:
    if left := [f'{topic} "{name}"' for topic, name in names.items() if name]:
        log.warning(
            "these names of topics in %s are not carried over: %s",
            Location(model),
            ", ".join(left),
        )


def plain_matches(old: Trained, new: Trained) -> dict[int, int]:
    """Old topics' new numbers."""
    if not (KINDS[old.kind].has_shares and KINDS[new.kind].has_shares):
        return {}
    _, was, now = np.intersect1d(old.vocabulary, new.vocabulary, return_indices=True)
    cosines = Alignment(was, now, new.n_terms).cosines(old.mixture, new.mixture)
    nearest_old = cosines.argmax(axis=0)
    return {
        k: match
        for k, match in enumerate(cosines.argmax(axis=1).tolist())
        if nearest_old[match] == k and cosines[k, match] >= PLAIN_MATCH
    }
