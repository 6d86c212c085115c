"""A wiki's name as a source: its dump is found, downloaded and checked."""

import json
import os
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from topicmill.corpus.listing import natural_order
from topicmill.errors import TopicmillError
from topicmill.runtime.progress import log, progress
from topicmill.settings.releases import FetchSettings
from topicmill.sources.mirror import CONNECTIONS, Listed, Mirror
from topicmill.sources.wikimedia import Dump, newest_dump
from topicmill.store.location import UNFINISHED, Location
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import digest

_LISTING = "dump.json"


class Downloads:
    """Each dump has a folder, WIKI-DATE, in which a file has its name once it is checked."""

    def __init__(self, wiki: str, settings: FetchSettings, output: str) -> None:
        self.wiki, self._settings = wiki, settings
        self.folder = Location(settings.downloads or f"{output}/dumps")

    def chosen(self, *, newest: bool) -> Dump:
        """The mirror's `newest`; or else the last that was begun here, if there is one."""
        if not newest and (begun := self._begun()):
            return begun[-1]
        return newest_dump(Mirror(self._settings), self.wiki)

    def sized(self, dump: Dump) -> Dump:
        return dump.with_sizes(Mirror(self._settings))

    def paths(self, dump: Dump) -> list[str]:
        names = sorted((file.name for file in dump.files), key=natural_order)
        return [(self._folder_of(dump) / name).url for name in names]

    def lacking(self, dump: Dump) -> list[Listed]:
        begun = {file for other in self._begun() if other.date == dump.date for file in other.files}
        known, there = {(file.name, file.checksum) for file in begun}, self._folder_of(dump).names()
        return [f for f in dump.files if f.name not in there or (f.name, f.checksum) not in known]

    def fetch(self, dump: Dump) -> list[str]:
        """The paths of its files, once all are here."""
        folder = self._folder_of(dump)
        if self.lacking(dump):
            with sole_writer(folder):
                dump = self.sized(dump)
                lacking = self.lacking(dump)
                for file in lacking:  # a mirror may have listed other contents under this name
                    (folder / file.name).remove()
                (folder / _LISTING).write(json.dumps(asdict(dump), indent=2).encode())
                self._download(dump, lacking)
        return self.paths(dump)

    def remove_all_before(self, newest: Dump) -> None:
        for dump in self._begun():
            if dump.date < newest.date:
                folder = self._folder_of(dump)
                for name in (file.name + end for file in dump.files for end in ("", UNFINISHED)):
                    (folder / name).remove()
                (folder if folder.names() == [_LISTING] else folder / _LISTING).remove()

    def _folder_of(self, dump: Dump) -> Location:
        return self.folder / f"{dump.wiki}-{dump.date}"

    def _begun(self) -> list[Dump]:
        names = (n for n in self.folder.names() if re.fullmatch(rf"{self.wiki}-[\d-]{{10}}", n))
        dumps = []
        for listing in (self.folder / name / _LISTING for name in names):
            try:
                dumps += [Dump.parse(json.loads(text)) for text in [listing.read()] if text]
            except (ValueError, LookupError, TypeError):
                raise TopicmillError(f"{listing} is damaged. Delete it.") from None
        return dumps

    def _download(self, dump: Dump, files: list[Listed]) -> None:
        folder, mirror, turn = self._folder_of(dump), Mirror(self._settings), threading.Lock()
        staging = Path(folder.path) if folder.is_local else _cache() / digest(folder.url)[:16]
        staging.mkdir(parents=True, exist_ok=True)
        parts = {file: staging / (file.name + UNFINISHED) for file in files}
        left = sum(
            f.size - (part.stat().st_size if part.exists() else 0) for f, part in parts.items()
        )
        if folder.is_local and left > (free := shutil.disk_usage(staging).free):
            raise TopicmillError(
                f"the dump needs {left / 1e9:,.1f} GB, and {folder} has {free / 1e9:,.1f} GB free."
            )
        log.info("%s: fetching the dump of %s from %s", dump.wiki, dump.date, mirror)
        # A file that is fetched again is then the same source as before.
        made = datetime.fromisoformat(dump.date).replace(tzinfo=UTC).timestamp()

        def count(size: int) -> None:
            with turn:
                advance(size / 1e6)

        def fetch(file: Listed) -> None:
            mirror.download(f"{dump.folder}/{file.name}", file, parts[file], count)
            os.utime(parts[file], (made, made))
            if folder.is_local:
                parts[file].replace(staging / file.name)
            else:
                folder.fs.put_file(str(parts[file]), (folder / file.name).path)
                parts[file].unlink()

        with progress("fetching", left / 1e6, "MB") as advance:
            pool = ThreadPoolExecutor(CONNECTIONS)
            try:
                list(pool.map(fetch, files))
            finally:
                mirror.stopped.set()
                pool.shutdown(cancel_futures=True)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "topicmill", "dumps")
