"""Tell what format files are in, and cut them into parts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.settings.formats import DUMP, FORMATS, Format
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.columns import Columns
from topicmill.sources.counts import CountsPart
from topicmill.sources.delimited import DelimitedPart
from topicmill.sources.dump import DumpPart, Site
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import Fields, Part
from topicmill.sources.ranges import byte_ranges, part_count, text_size
from topicmill.sources.tables import JsonLinesPart, ParquetPart, RowsPart, json_array, json_columns
from topicmill.sources.text_files import TextFilesPart, common_folder, unpacked_name

_NAMES = {
    "index": r"-index\d*\.txt(-p\d+p\d+)?$|^(md5|sha\d+)sums"
    r"|^dumpstatus\.json$|-rss\.xml$|^_success$",
    **{name: own.pattern for name, own in FORMATS.items()},
    "bare": r"^[^.]*(\.\d+)*$",
}
_FILE_COST = 20_000  # opening a file takes about as long as this many bytes of text

Item = TypeVar("Item")


@dataclass(frozen=True)
class Plan:
    """A source, ready for the workers."""

    format: Format
    parts: Sequence[Part]
    site: Site | None = None
    time_column: str | None = None


def format_by_name(path: str) -> str | None:
    name = unpacked_name(path.rpartition("/")[2]).lower()
    return next((kind for kind, pattern in _NAMES.items() if re.search(pattern, name)), None)


def format_of(file: SourceFile, settings: IngestSettings) -> str:
    """The format of a file that the user named."""
    kind = settings.format or format_by_name(file.name)
    if kind == "text" and settings.text and not settings.format:
        return "csv"  # Excel saves tab-separated tables as .txt
    if kind in (None, "bare", "index"):
        if "<mediawiki" in file.head()[:2000]:
            return "dump"
        if kind != "bare":
            raise TopicmillError(
                f"{file.name} is in no format that its name tells.\n"
                f"Pass --format with one of {', '.join(FORMATS)}."
            )
        return "text"
    return kind


def choose_among(
    files: list[SourceFile], settings: IngestSettings, folder: str
) -> tuple[str, list[SourceFile]]:
    """Of the files of a folder or a glob, those with documents, and their format."""
    found: dict[str, list[SourceFile]] = {}
    for file in files:
        kind = format_by_name(file.name)
        found.setdefault("text" if kind == "bare" else kind or "", []).append(file)
    if settings.format:
        return settings.format, found.get(settings.format) or files
    kinds = sorted(set(found) - {"", "index"})
    is_wiki = "dump" in kinds and "<mediawiki" in found["dump"][0].head()
    leading = ["dump"] if is_wiki else [kind for kind in kinds if FORMATS[kind].is_counts] or kinds
    if len(leading) != 1:
        cause = (
            f"mixes {' and '.join(leading)} files" if leading else "has no file of a known format"
        )
        raise TopicmillError(f"{folder} {cause}. Pass --format, or name the files with a glob.")
    return format_of(found[leading[0]][0], settings) if settings.text else leading[0], found[
        leading[0]
    ]


def plan_files(
    kind: Format,
    files: list[SourceFile],
    settings: IngestSettings,
    workers: int,
    vocabularies: Sequence[SourceFile | None] = (),
) -> Plan:
    if kind.is_wiki:
        return plan_dumps(files, workers, settings.allow_truncated)
    if kind.is_counts:
        pairs = zip(files, vocabularies, strict=True)
        return Plan(kind, [CountsPart(file, kind.name, words) for file, words in pairs])
    if kind.is_file_each:
        groups = _groups(files, lambda file: text_size(file) + _FILE_COST, workers)
        root, is_dated = common_folder(files), settings.time == "title"
        texts = [TextFilesPart(group, root, is_dated) for group, _ in groups]
        return Plan(kind, texts, time_column="date" if is_dated else None)
    parts: list[DelimitedPart | ParquetPart | JsonLinesPart | RowsPart] = []
    share = -(-workers // len(files))
    for file in files:
        if kind.name == "parquet":
            parts += ParquetPart.all_of(file, settings, share)
        elif not (head := file.head().lstrip()):
            continue
        elif kind.name == "csv":
            parts.append(DelimitedPart.of(file, settings))
        elif head.startswith("["):
            parts += rows_parts(json_array(file), settings, share, file.name)
        elif columns := json_columns(file, settings):
            ranges = byte_ranges([file], share, settings.allow_truncated)
            parts += [JsonLinesPart(source, columns) for source in ranges]
        else:
            raise TopicmillError(f"{file.name} starts with no JSON object that has a column.")
    if len({(part.columns.id is None, part.columns.time is None) for part in parts}) > 1:
        raise TopicmillError(
            "only some of the tables have a column of ids or of times. Name the columns with "
            "--id and --time to see which lack one, or pass none for either."
        )
    return Plan(kind, parts, time_column=parts[0].columns.time_as_stored if parts else None)


def plan_dumps(files: list[SourceFile], workers: int, allow_truncated: bool) -> Plan:
    sites = {file.path: Site.of(file) for file in files}
    wikis = sorted({site.name for site in sites.values() if site.name})
    if len(wikis) > 1:
        raise TopicmillError(
            f"the dumps are of several wikis ({', '.join(wikis)}), whose page ids would collide.\n"
            "Ingest each by itself."
        )
    ranges = byte_ranges(files, workers, allow_truncated)
    parts = [DumpPart(source, sites[source.file.path]) for source in ranges]
    return Plan(DUMP, parts, sites[files[0].path])


def rows_parts(
    rows: list[Fields], settings: IngestSettings, workers: int, table: str
) -> list[RowsPart]:
    if not rows:
        return []
    names = {name: None for row in rows[:100] for name in row}
    columns = Columns.find(list(names), settings, table)
    groups = _groups(rows, lambda row: len(str(row.get(columns.text))) + 100, workers)
    return [RowsPart(group, columns, size) for group, size in groups]


def _groups(
    items: list[Item], size_of: Callable[[Item], int], workers: int
) -> list[tuple[list[Item], int]]:
    """Runs of `items` that each make a part, with their sizes."""
    ends = np.cumsum([0, *map(size_of, items)])
    targets = np.linspace(0, ends[-1], part_count(int(ends[-1]), workers) + 1)
    bounds = np.unique(np.searchsorted(ends, targets)).tolist()
    return [(items[a:b], int(ends[b] - ends[a])) for a, b in pairwise(bounds)]
