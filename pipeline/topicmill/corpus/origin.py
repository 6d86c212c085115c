"""Find what the user means by a source, and tell whether it has changed."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from glob import has_magic
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.settings.ingest import IngestSettings
from topicmill.sources import formats
from topicmill.sources.columns import USUAL_NAMES
from topicmill.sources.files import SourceFile, reaching
from topicmill.sources.formats import Plan
from topicmill.sources.parts import Fields
from topicmill.sources.ranges import text_size
from topicmill.sources.text_files import unpacked_name
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location
from topicmill.store.manifests import digest

# What file systems call the things that change when a file does.
_VERSION_KEYS = ("mtime", "ETag", "etag", "LastModified", "Last-Modified", "generation", "modify")


class Paths(tuple[str, ...]):
    """Strings that name files, however much they look like prose."""


@dataclass(frozen=True)
class Origin:
    """A source that has been found but not read: files of one format, or rows in memory."""

    names: list[str]
    format: str
    files: list[SourceFile] = field(default_factory=list)
    rows: list[Fields] = field(default_factory=list)
    vocabularies: list[SourceFile | None] = field(default_factory=list)
    history: list[SourceFile] = field(default_factory=list)
    ignored: int = 0

    @property
    def label(self) -> str:
        more = f" (and {len(self.names) - 1:,} more)" if len(self.names) > 1 else ""
        return self.names[0] + more

    @property
    def text_bytes(self) -> int:
        return sum(map(text_size, self.files))

    @property
    def digest(self) -> str:
        rows = hashlib.sha256()
        for row in self.rows:
            for item in row.items():
                rows.update("{}\0{}\0".format(*item).encode(errors="replace"))
        files = [*self.files, *filter(None, self.vocabularies), *self.history]
        return digest([rows.hexdigest(), [(f.name, f.size, f.version) for f in files]])

    def plan(self, settings: IngestSettings, workers: int) -> Plan:
        if self.files:
            return formats.plan_files(self.format, self.files, settings, workers, self.vocabularies)
        parts = formats.rows_parts(self.rows, settings, workers, self.label)
        return Plan(self.format, parts, time_column=parts[0].columns.time_as_stored)


def locate(source: Any, settings: IngestSettings) -> Origin | Corpus:
    """A stored corpus is a source too, to be pruned again."""
    if isinstance(source, Corpus):
        return source
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        table = source.astype(object).where(source.notna(), None).rename(columns=str)
        if not table.columns.is_unique:
            raise TopicmillError("the DataFrame has two columns with one name. Rename one.")
        return _in_memory("the DataFrame", table.to_dict("records"))
    if isinstance(source, str | os.PathLike):
        return _on_file_systems([os.fspath(source)], settings)
    if not isinstance(source, Iterable) or isinstance(source, bytes | dict):
        raise TopicmillError(
            f"{type(source).__name__} is no source. Give paths, a DataFrame or a list of strings."
        )
    items = list(source)
    if items and (isinstance(source, Paths) or all(map(_names_a_file, items))):
        return _on_file_systems([os.fspath(item) for item in items], settings)
    for place, item in enumerate(items):
        if not (
            item is None or isinstance(item, str) or (isinstance(item, float) and item != item)
        ):
            raise TopicmillError(
                f"item {place} of the texts is a {type(item).__name__}, not a str."
            )
    return _in_memory("the list of texts", [{"text": item} for item in items])


def find_files(pattern: str, encoding: str | None = None) -> list[SourceFile]:
    """The file at a path, those below a folder, or those that match a glob, in natural order."""
    place = Location(pattern)
    with reaching(str(place)):
        if place.fs.isfile(place.path):
            found = {place.path: place.fs.info(place.path)}
        elif place.fs.isdir(place.path):
            found = _documents_below(place.path, place.fs.find(place.path, detail=True))
        else:
            found = place.fs.glob(place.path, detail=True) if has_magic(place.path) else {}
        found = {p: place.fs.info(p) if info.get("islink") else info for p, info in found.items()}
    files = [
        SourceFile(
            place.fs,
            path,
            path if place.is_local else Location.shown(place.fs.unstrip_protocol(path)),
            info.get("size") or 0,
            str(next((info[key] for key in _VERSION_KEYS if key in info), info.get("created"))),
            encoding,
        )
        for path, info in sorted(found.items(), key=lambda item: natural_order(item[0]))
        if info.get("type") != "directory" and not (info.get("islink") and place.fs.isdir(path))
    ]
    if not files:
        raise TopicmillError(f"{place} matches no file. Check the path.")
    if any(info.get("type") == "other" and not info.get("islink") for info in found.values()):
        raise TopicmillError(f"{place} is a pipe or a device, which cannot be read in parts.")
    return files


def _documents_below(folder: str, found: dict[str, Any]) -> dict[str, Any]:
    """Without hidden files, and without stores: the output may well lie in the same folder."""
    groups = {path.removesuffix("zarr.json") for path in found if path.endswith("/zarr.json")}
    stores = tuple(path for path in groups if f"{path[:-1].rpartition('/')[0]}/" not in groups)
    return {
        path: info
        for path, info in found.items()
        if "/." not in path.removeprefix(folder) and not path.startswith(stores)
    }


def natural_order(path: str) -> list[Any]:
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]{1,18})", path))]


def _names_a_file(item: Any) -> bool:
    """Prose has spaces or letters beyond ASCII; a path with those exists or has a known ending."""
    if isinstance(item, str) and len(item) < 4096 and "\n" not in item:
        has_ending = formats.format_by_name(item) not in (None, "bare")
        return bool(re.fullmatch("[!-~]+", item)) or has_ending or os.path.exists(item)
    return isinstance(item, os.PathLike)


def _in_memory(name: str, rows: list[Fields]) -> Origin:
    if not rows:
        raise TopicmillError(f"{name} is empty.")
    return Origin([name], "table", rows=rows)


def _on_file_systems(patterns: list[str], settings: IngestSettings) -> Origin | Corpus:
    if len(patterns) == 1:
        manifest = Location(patterns[0]) / "zarr.json"
        if "?" not in patterns[0] and manifest.fs.isfile(manifest.path):
            return open_corpus(patterns[0])
    by_format: dict[str, dict[str, SourceFile]] = {}
    ignored = 0
    for pattern in patterns:
        place, found = Location(pattern), find_files(pattern, settings.encoding)
        if found[0].path == place.path:
            kind, files = formats.format_of(found[0], settings), found
        else:
            kind, files = formats.choose_among(found, settings, str(place))
        by_format.setdefault(kind, {}).update({file.name: file for file in files})
        ignored += len(found) - len(files)
    if len(by_format) > 1:
        raise TopicmillError(
            f"the sources mix {' and '.join(by_format)} files. Ingest one format at a time."
        )
    [(kind, by_name)] = by_format.items()
    files = list(by_name.values())
    if settings.history and kind != "dump":
        raise TopicmillError("--history dates the pages of a dump. For a table, pass --time.")
    for role in () if kind in formats.TABLES else USUAL_NAMES:
        is_dated_by_name = (kind, role, settings.time) == ("text", "time", "title")
        if getattr(settings, role) not in (None, "none") and not is_dated_by_name:
            raise TopicmillError(
                f"--{role} names a table's column, and the source's format is {kind}."
            )
    return Origin(
        [str(Location(pattern)) for pattern in patterns],
        kind,
        files,
        vocabularies=[_vocabulary(file, settings) for file in files if kind in formats.COUNTS],
        history=find_files(settings.history) if settings.history else [],
        ignored=0 if kind in formats.COUNTS else ignored,
    )


def _vocabulary(counts: SourceFile, settings: IngestSettings) -> SourceFile | None:
    """The file named, or one beside the counts as lda-c, UCI or gensim name it."""
    if settings.vocabulary:
        return find_files(settings.vocabulary, settings.encoding)[0]
    folder, _, name = counts.path.rpartition("/")
    plain = unpacked_name(name)
    stem = plain.rpartition(".")[0]
    for usual in (
        plain.replace("docword", "vocab"),
        f"{plain}.vocab",
        f"{stem}.vocab",
        "vocab.txt",
    ):
        for path in (f"{folder}/{usual}", f"{folder}/{usual}.gz"):
            if usual != plain and counts.fs.isfile(path):
                return find_files(counts.fs.unstrip_protocol(path), settings.encoding)[0]
    return None
