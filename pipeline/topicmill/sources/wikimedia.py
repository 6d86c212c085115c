"""Find a wiki's newest complete dump, among the content exports and the legacy dumps."""

import json
import logging
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from topicmill.errors import TopicmillError
from topicmill.sources.mirror import Listed, Mirror

_EXPORTS = "other/mediawiki_content_current"
# Any one of these has every article. Parts come first, since they download two at a time.
_JOBS = "articlesmultistreamdump", "articlesmultistreamdumprecombine", "articlesdump"
_NAME = re.compile(r"\w[\w.-]{0,200}", re.ASCII)
_PAGES = re.compile(r"\.xml(-p\d+p\d+)?\.bz2$")
_MAX_DATES = 12

log = logging.getLogger("topicmill")


@dataclass(frozen=True)
class Dump:
    """`date` is like 2026-03-01, and `folder` is on the mirror."""

    wiki: str
    date: str
    folder: str
    files: tuple[Listed, ...]

    def __post_init__(self) -> None:
        for file in self.files:
            if not _NAME.fullmatch(file.name):
                raise TopicmillError(
                    f"the listing of {self.folder} has {file.name[:100]!r}, which is no plain "
                    "file name. Nothing was fetched. Choose another --mirror."
                )

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        files = tuple(Listed(**file) for file in values["files"])
        return cls(values["wiki"], values["date"], values["folder"], files)

    def with_sizes(self, mirror: Mirror) -> Self:
        files = (
            replace(file, size=file.size or mirror.size(f"{self.folder}/{file.name}"))
            for file in self.files
        )
        return replace(self, files=tuple(files))


def newest_dump(mirror: Mirror, wiki: str, only_date: str | None = None) -> Dump:
    """Of two of one day, the legacy one, which leaves out talk and user pages."""
    dates = {
        (f"{year}-{month}-{day}", read is _legacy, read)
        for folder, dash, read in ((f"{_EXPORTS}/{wiki}/", "-", _export), (f"{wiki}/", "", _legacy))
        for year, month, day in re.findall(
            rf"""href=["'](?:[^"']*/)?(\d{{4}}){dash}(0\d|1[012]){dash}([0-3]\d)/?["']""",
            mirror.text(folder) or "",
            re.IGNORECASE,
        )
    }
    dates = {found for found in dates if only_date in (None, found[0])}
    for date, _, read in sorted(dates, key=lambda found: found[:2], reverse=True)[:_MAX_DATES]:
        if (dump := read(mirror, wiki, date)) and dump.files:
            return dump
        log.info("%s: passing over a dump of %s, which is not complete", wiki, date)
    wanted = f"{'complete ' if dates else ''}dump of {wiki}"
    if only_date:
        raise TopicmillError(
            f"{mirror} has no {wanted} of {only_date}. Choose another --dump or --mirror."
        )
    raise TopicmillError(
        f"{mirror} has no {wanted}.\n"
        "Check the name, or choose another --mirror. For a file of that name, write ./ before it."
    )


def listed_again(mirror: Mirror, dump: Dump) -> Dump | None:
    """What the mirror now lists for this date and layout."""
    read = _export if dump.folder.startswith(_EXPORTS) else _legacy
    found = read(mirror, dump.wiki, dump.date)
    return found if found and found.files else None


def _export(mirror: Mirror, wiki: str, date: str) -> Dump | None:
    """Its checksums appear once it is complete."""
    folder = f"{_EXPORTS}/{wiki}/{date}/xml/bzip2"
    lines = filter(str.strip, (mirror.text(f"{folder}/SHA256SUMS") or "").splitlines())
    found = [re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?(?:\./)?(.+?)\s*", line) for line in lines]
    files = [Listed(line[2], f"sha256:{line[1].lower()}") for line in found if line]
    if len(files) < len(found):  # a garbled line would silently drop its articles
        return None
    return _of_pages(Dump(wiki, date, folder, tuple(files)))


def _legacy(mirror: Mirror, wiki: str, date: str) -> Dump | None:
    folder = f"{wiki}/{date.replace('-', '')}"
    try:
        jobs = json.loads(mirror.text(f"{folder}/dumpstatus.json") or "")["jobs"]
        done = [
            jobs[job].get("files", {}) for job in _JOBS if jobs.get(job, {}).get("status") == "done"
        ]
        listings = [tuple(map(_listed, files.items())) for files in done]
    except (ValueError, LookupError, TypeError, AttributeError):  # it is being written
        return None
    dumps = (_of_pages(Dump(wiki, date, folder, files)) for files in listings)
    return next((d for d in dumps if d.files and all(file.checksum for file in d.files)), None)


def _listed(entry: tuple[str, dict[str, Any]]) -> Listed:
    name, facts = entry
    sums = (f"{kind}:{facts[kind].lower()}" for kind in ("sha1", "md5") if facts.get(kind))
    return Listed(name, next(sums, ""), int(facts.get("size") or 0))


def _of_pages(dump: Dump) -> Dump:
    return replace(dump, files=tuple(file for file in dump.files if _PAGES.search(file.name)))
