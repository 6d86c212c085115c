"""The files that a path, a folder or a glob stands for."""

import math
import os
import re
from glob import has_magic
from typing import Any

from fsspec.utils import glob_translate

from topicmill.errors import TopicmillError
from topicmill.runtime.progress import log
from topicmill.sources.files import SourceFile, reaching
from topicmill.store.location import Location
from topicmill.store.manifests import ROOT

# What stores call the things that change when a file does. Only a tag is sure to.
_TAG_KEYS = ("ETag", "etag", "generation")
_VERSION_KEYS = ("mtime", "ETag", "etag", "LastModified", "Last-Modified", "generation", "modify")
_BESIDE_STORES = ("topic-names.json", "report.html", "changes.json", "sweep.csv", "sweep.png")
_RECORDS = re.compile(r".*/(releases/[^/]+/release|jobs/order)\.json", re.DOTALL)

Listing = dict[str, dict[str, Any]]  # fsspec's facts about each path


def find_files(
    pattern: str, encoding: str | None = None, output: str | None = None
) -> list[SourceFile]:
    """In natural order. What topicmill wrote, and the folder `output`, are no part of a source."""
    place = Location(pattern)
    with reaching(str(place)):
        found = _listed(place, Location(output) if output else None)
    if not found:
        raise TopicmillError(f"{place} matches no file. Check the path.")
    if any(info.get("type") == "other" for info in found.values()):
        raise TopicmillError(f"{place} is a pipe or a device, which cannot be read in parts.")
    return [
        SourceFile(
            place.fs,
            path,
            path if place.is_local else Location.shown(place.fs.unstrip_protocol(path)),
            info.get("size") or 0,
            str(next((info[key] for key in _VERSION_KEYS if key in info), info.get("created"))),
            encoding,
            next((str(info[key]) for key in _TAG_KEYS if info.get(key)), None),
        )
        for path, info in sorted(found.items(), key=lambda item: natural_order(item[0]))
    ]


def natural_order(path: str) -> list[Any]:
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]{1,18})", path))]


def _listed(place: Location, output: Location | None) -> Listing:
    if place.fs.isfile(place.path):
        return {place.path: place.fs.info(place.path)}
    if place.fs.isdir(place.path):
        root, rest = place.path, "**"
        wanted = re.compile(rf"{re.escape(root)}(?!.*/\.)", re.DOTALL)  # all but hidden files
    elif has_magic(place.path):
        root = re.split(r"[*?[]", place.path)[0].rpartition("/")[0]
        rest, wanted = place.path[len(root) :], re.compile(glob_translate(place.path))
    else:
        return {}
    depth = None if "**" in rest else rest.count("/")
    if place.is_local:
        below = _walk(place, root, depth or math.inf, [os.path.realpath(root or "/")])
    else:
        below = place.fs.find(root, maxdepth=depth, detail=True)
    found = {path: below[path] for path in filter(wanted.match, _not_ours(root, list(below)))}
    if output and output.fs == place.fs and (inside := _in_output(root, output, list(found))):
        log.warning("passing over %s files in %s, which is the output", f"{len(inside):,}", output)
        found = {path: info for path, info in found.items() if path not in inside}
    return {path: place.fs.info(path) if i.get("islink") else i for path, i in found.items()}


def _walk(place: Location, folder: str, depth: float, trees: list[str]) -> Listing:
    """Links to folders are followed, unless they lead into the `trees` that are read anyway."""
    found: Listing = {}
    listed = place.fs.find(folder or "/", None if depth == math.inf else depth, detail=True)
    for path, info in sorted(listed.items()):
        if not (info.get("islink") and os.path.isdir(path)):
            found[path] = info
            continue
        real, left = os.path.realpath(path), depth - path[len(folder) :].count("/")
        if not left or any(_is_within(real, tree) for tree in trees):
            continue
        if any(_is_within(tree, real) for tree in trees):
            log.warning("passing over %s, which leads to a folder above one that is read", path)
        else:
            trees.append(real)
            found |= _walk(place, path, left, trees)
    return found


def _not_ours(root: str, paths: list[str]) -> list[str]:
    """Without Zarr stores, releases, jobs' folders, and what a run keeps beside its stores."""
    stores = {_parent(path) for path in paths if path.endswith(f"/{ROOT}")} - {root}
    stores -= {store for store in stores if _parent(store) in stores}
    folders = (*(f"{f}/" for f in (*stores, *map(_parent, filter(_RECORDS.fullmatch, paths)))),)
    beside = {f"{_parent(store)}/{name}" for store in stores for name in _BESIDE_STORES}
    return [path for path in paths if not path.startswith(folders) and path not in beside]


def _in_output(root: str, output: Location, paths: list[str]) -> set[str]:
    """None is, if the source itself lies in the output."""
    real = os.path.realpath if output.is_local else str
    if _is_within(real(root), folder := real(output.path)):
        return set()
    inside = {parent for parent in set(map(_parent, paths)) if _is_within(real(parent), folder)}
    return {path for path in paths if _parent(path) in inside}


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
