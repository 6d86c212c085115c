"""Check every chunk and every piece of metadata below a path."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import zarr

from topicmill.errors import TopicmillError
from topicmill.store.arrays import is_sound, open_group
from topicmill.store.corpus_unpruned import (
    UNPRUNED,
    Census,
    TermTotals,
    UnprunedShard,
    has_unpruned,
)
from topicmill.store.layout import own_files
from topicmill.store.location import Location
from topicmill.store.manifests import ROOT, Manifest, find_manifest
from topicmill.store.runs import why_stale
from topicmill.store.split import TEST_KEYS

_LEXICON = "lexicon", "lexicon/forms", "lexicon/stop_words", "lexicon/phrases", "terms/documents"
_DEEPEST = 3  # OUTPUT/releases/NAME/corpus.zarr
_AT_ONCE = 32


@dataclass(frozen=True)
class Verdict:
    path: str
    kind: str
    is_finished: bool
    chunks: int
    size: int
    faults: list[str]
    stale: str | None = None


def outputs_below(place: Location, depth: int = _DEEPEST) -> Iterator[Location]:
    if (place / ROOT).exists() or (place.path.endswith(".zarr") and _holds_arrays(place)):
        yield place
    elif depth and place.fs.isdir(place.path):
        for member in place.fs.ls(place.path, detail=True):
            name = member["name"].rstrip("/").rpartition("/")[2]
            is_linked = member.get("islink") and name.endswith(".zarr")
            if is_linked or (member["type"] == "directory" and member["name"] != place.path):
                yield from outputs_below(place / name, depth - 1)


def _holds_arrays(place: Location) -> bool:
    """Unlike the folder of a removed output, in which the user's own files are left."""
    return any((place / name / ROOT).exists() for name in place.names())


def verify(place: Location) -> Verdict:
    try:
        manifest = find_manifest(place)
        if manifest is None:
            return Verdict(str(place), "", False, 0, 0, ["it has no topicmill manifest"])
        if not manifest["complete"]:
            return Verdict(str(place), manifest["kind"], False, 0, 0, [])
        root = open_group(place.url)
    except TopicmillError as error:
        return Verdict(str(place), "", False, 0, 0, [_cause(error)])
    files = own_files(place, manifest["kind"])
    nodes = {file.rpartition("/")[0] for file in files if file.endswith(f"/{ROOT}")}
    nodes |= {file.rpartition("/c/")[0] for file in files if "/c/" in file}
    chunks, faults = [], []
    for name in sorted(nodes | set(_expected(manifest, place))):
        try:
            if isinstance(node := root[name], zarr.Array):
                grid = product(*map(range, node.cdata_shape)) if node.ndim else [()]
                chunks += ["/".join([name, "c", *map(str, cell)]) for cell in grid]
        except TopicmillError as error:
            faults.append(_cause(error))
        except (KeyError, TypeError, ValueError):
            faults.append(f"{name} is missing or unreadable")
    size, stale = 0, None
    with suppress(TopicmillError):  # what it was made from is damaged, and has its own verdict
        stale = why_stale(place.url)
    for start in range(0, len(chunks), _AT_ONCE):
        keys = chunks[start : start + _AT_ONCE]
        paths = [f"{place.path}/{key}" for key in keys]
        ends = [None] * len(paths)
        for key, stored in zip(keys, place.fs.cat_ranges(paths, ends, ends), strict=True):
            if isinstance(stored, FileNotFoundError):
                faults.append(f"chunk {key} is missing")
            elif isinstance(stored, Exception):
                raise stored
            else:
                size += len(stored)
                faults += [] if is_sound(key, stored) else [f"chunk {key} fails its checksum"]
    return Verdict(str(place), manifest["kind"], True, len(chunks), size, faults, stale)


def _cause(error: TopicmillError) -> str:
    return str(error).partition("\n")[0].rpartition(" is damaged: ")[2].rstrip(".")


def _expected(manifest: Manifest, place: Location) -> Iterator[str]:
    """What must be there, so that an array deleted whole is missed."""
    if manifest["kind"] == "corpus" or manifest.get("has_lexicon"):
        yield from _LEXICON
        if _attributes(place / "lexicon").get("stem"):
            yield "lexicon/keys"
    yield from (f"parameters/{name}" for name in manifest.get("parameters", ()))
    if manifest.get("has_feature_names"):
        yield "terms/names"
    if "held_out" in manifest:
        yield TEST_KEYS
    if manifest["kind"] == "corpus":
        yield from ("X", "X/data", "X/indices", "X/indptr", "terms/tokens")
        yield from (f"documents/{column['array']}" for column in manifest["columns"])
    if manifest["kind"] == "corpus" and has_unpruned(place.url):  # which may be deleted
        groups = {
            "census": Census,
            **{name: UnprunedShard for name, _, _ in manifest["source"]["shards"]},
        }
        groups |= {f"terms/{partition}": TermTotals for partition in range(manifest["partitions"])}
        for name, arrays in groups.items():
            yield from (f"{UNPRUNED}/{name}/{array}" for array in arrays.__annotations__)
    elif manifest["kind"] == "set of document shares":
        yield from ("shares", "top/rows", "top/shares")
    elif manifest["kind"] == "word index":
        yield from ("starts", "offsets", "sums", "norms")
        for segment in range(max(_description(place / "offsets").get("shape", [0])[:1])):
            yield from (f"rows/{segment}", f"levels/{segment}")


def _attributes(node: Location) -> dict:
    return _description(node).get("attributes", {})


def _description(node: Location) -> dict:
    try:
        return json.loads((node / ROOT).read() or b"{}")
    except ValueError:  # reported when the node is opened
        return {}
