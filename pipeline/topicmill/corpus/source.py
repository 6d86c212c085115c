"""Find what the user means by a source."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from topicmill.corpus.identity import Identity
from topicmill.corpus.listing import find_files
from topicmill.errors import TopicmillError
from topicmill.settings.formats import FORMATS, IN_MEMORY, Format
from topicmill.settings.ingest import IngestSettings
from topicmill.sources import formats
from topicmill.sources.columns import USUAL_NAMES
from topicmill.sources.files import SourceFile
from topicmill.sources.formats import Plan
from topicmill.sources.parts import Fields
from topicmill.sources.ranges import text_size
from topicmill.sources.text_files import common_folder, unpacked_name
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location


class Paths(tuple[str, ...]):
    """Strings that name files, however much they look like prose."""


@dataclass(frozen=True)
class Source:
    """A source that has been found but not read: files of one format, or rows in memory."""

    names: list[str]
    format: Format
    files: list[SourceFile] = field(default_factory=list)
    rows: list[Fields] = field(default_factory=list)
    vocabularies: list[SourceFile | None] = field(default_factory=list)
    history: list[SourceFile] = field(default_factory=list)
    ignored: int = 0
    index: list[str] = field(default_factory=list)  # the columns that were a DataFrame's index

    @property
    def label(self) -> str:
        more = f" (and {len(self.names) - 1:,} more)" if len(self.names) > 1 else ""
        return self.names[0] + more

    @property
    def text_bytes(self) -> int:
        return sum(map(text_size, self.files))

    @cached_property
    def identity(self) -> Identity:
        root = common_folder(self.files)
        ids = [file.name.removeprefix(root) for file in self.files if self.format.is_file_each]
        files = [*self.files, *filter(None, self.vocabularies), *self.history]
        return Identity([self.format.name, *ids], files, self.rows, self.index)

    def plan(self, settings: IngestSettings, workers: int) -> Plan:
        if self.files:
            return formats.plan_files(self.format, self.files, settings, workers, self.vocabularies)
        own = [name for name in self.rows[0] if name not in self.index]
        if len(own) == 1 and settings.text is None:
            settings = settings.model_copy(update={"text": own[0]})
        parts = formats.rows_parts(self.rows, settings, workers, self.label)
        return Plan(self.format, parts, time_column=parts[0].columns.time_as_stored)


def locate(source: Any, settings: IngestSettings, output: str | None = None) -> Source | Corpus:
    """A stored corpus is a source too, to be pruned again. The folder `output` is never read."""
    if isinstance(source, Corpus | Source):
        return source
    if _is_pandas(source, "DataFrame"):
        return _of_frame("the DataFrame", source)
    if isinstance(source, str | os.PathLike):
        return _on_file_systems([os.fspath(source)], settings, output)
    if not isinstance(source, Iterable) or isinstance(source, bytes | dict):
        raise TopicmillError(
            f"{type(source).__name__} is no source. Give paths, a DataFrame or a list of strings."
        )
    items = list(source)
    if items and (isinstance(source, Paths) or all(map(_names_a_file, items))):
        return _on_file_systems([os.fspath(item) for item in items], settings, output)
    for place, item in enumerate(items):
        if not (
            item is None or isinstance(item, str) or (isinstance(item, float) and item != item)
        ):
            raise TopicmillError(
                f"item {place} of the texts is a {type(item).__name__}, not a str."
            )
    if _is_pandas(source, "Series"):
        return _of_frame("the list of texts", sys.modules["pandas"].DataFrame({"text": source}))
    return _in_memory("the list of texts", [{"text": item} for item in items])


def _names_a_file(item: Any) -> bool:
    """Prose has spaces or letters beyond ASCII; a path with those exists or has a known ending."""
    if isinstance(item, str) and len(item) < 4096 and "\n" not in item:
        has_ending = formats.format_by_name(item) not in (None, "bare")
        return bool(re.fullmatch("[!-~]+", item)) or has_ending or os.path.exists(item)
    return isinstance(item, os.PathLike)


def _is_pandas(source: Any, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(source, getattr(sys.modules["pandas"], kind))


def _of_frame(name: str, frame: Any) -> Source:
    """Its index is kept in columns, unless it only numbers the rows, as their ids then do."""
    frame, levels = frame.rename(columns=str), frame.index.names
    if not frame.columns.is_unique:
        raise TopicmillError("the DataFrame has two columns with one name. Rename one.")
    index: list[str] = []
    if levels != [None] or not frame.index.equals(sys.modules["pandas"].RangeIndex(len(frame))):
        for place, level in enumerate(levels):
            unnamed = "index" if len(levels) == 1 else f"level_{place}"
            column = unnamed if level is None else str(level)
            while column in (*frame.columns, *index):
                column = f"index_{column}"
            index.append(column)
        frame = frame.assign(**{c: frame.index.get_level_values(i) for i, c in enumerate(index)})
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return replace(_in_memory(name, rows), index=index)


def _in_memory(name: str, rows: list[Fields]) -> Source:
    if not rows:
        raise TopicmillError(f"{name} is empty.")
    return Source([name], IN_MEMORY, rows=rows)


def _on_file_systems(
    patterns: list[str], settings: IngestSettings, output: str | None
) -> Source | Corpus:
    if len(patterns) == 1:
        manifest = Location(patterns[0]) / "zarr.json"
        if "?" not in patterns[0] and manifest.fs.isfile(manifest.path):
            return open_corpus(patterns[0])
    by_format: dict[str, dict[str, SourceFile]] = {}
    ignored = 0
    for pattern in patterns:
        place, found = Location(pattern), find_files(pattern, settings.encoding, output)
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
    own, files = FORMATS[kind], list(by_format[kind].values())
    if settings.history and not own.is_wiki:
        raise TopicmillError("--history dates the pages of a dump. For a table, pass --time.")
    for role in () if own.is_table else USUAL_NAMES:
        is_dated_by_name = own.is_file_each and (role, settings.time) == ("time", "title")
        if getattr(settings, role) not in (None, "none") and not is_dated_by_name:
            raise TopicmillError(
                f"--{role} names a table's column, and the source's format is {kind}."
            )
    return Source(
        [str(Location(pattern)) for pattern in patterns],
        own,
        files,
        vocabularies=[_vocabulary(file, settings) for file in files if own.is_counts],
        history=find_files(settings.history) if settings.history else [],
        ignored=0 if own.is_counts else ignored,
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
