"""A wiki's name as a source: its dump is found, downloaded and checked."""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from topicmill.corpus.listing import natural_order
from topicmill.errors import TopicmillError
from topicmill.runtime.progress import log, progress
from topicmill.settings.releases import FetchSettings
from topicmill.sources.mirror import CONNECTIONS, GIVE_CONTACT, Listed, Mirror
from topicmill.sources.wikimedia import Dump, listed_again, newest_dump
from topicmill.store.location import UNFINISHED, Location
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import digest

_LISTING = "dump.json"


class Downloads:
    """Each dump has a folder, WIKI-DATE, in which a file has its name once it is checked.

    The folder's listing is written first. Only the files that it names are ours to remove.
    """

    def __init__(self, wiki: str, settings: FetchSettings, output: str) -> None:
        self.wiki, self._settings = wiki, settings
        self.folder = Location(settings.downloads or f"{output}/dumps")

    def chosen(self, *, newest: bool) -> Dump:
        """The last that was begun here and can be finished; or else, or if `newest`, the mirror's.

        A date in the settings rules out all others.
        """
        date = self._settings.dump
        begun = [dump for dump in reversed(self._begun()) if date in (None, dump.date)]
        preferred = begun if date or not newest else []
        if preferred and not self.lacking(preferred[0]):
            return preferred[0]
        if not self._settings.contact:
            log.warning("Wikimedia asks for a contact in every User-Agent. %s", GIVE_CONTACT)
        mirror = Mirror(self._settings)
        if found := self._first_to_finish(preferred, mirror):
            return found
        found = newest_dump(mirror, self.wiki, date)
        # The other layout's dump of a day often appears later, and has the same articles.
        twins = [dump for dump in begun if dump.date == found.date and dump.folder != found.folder]
        return self._first_to_finish(twins, mirror) or found

    def sized(self, dump: Dump) -> Dump:
        return dump.with_sizes(Mirror(self._settings))

    def paths(self, dump: Dump) -> list[str]:
        names = sorted((file.name for file in dump.files), key=natural_order)
        return [(self._folder_of(dump) / name).url for name in names]

    def lacking(self, dump: Dump) -> list[Listed]:
        known, there = _identities(self._listed(dump)), self._folder_of(dump).names()
        return [f for f in dump.files if f.name not in there or (f.name, f.checksum) not in known]

    def require_own(self, dump: Dump) -> None:
        """Refuse a dump whose files would replace any that we did not download."""
        folder, ours = self._folder_of(dump), _names(self._listed(dump))
        if taken := sorted(set(folder.names()) & (_names(dump.files) - ours)):
            raise TopicmillError(
                f"{folder / taken[0]} exists, and topicmill did not download it.\n"
                "Give such files as the source, move them, or choose another --downloads."
            )

    def fetch(self, dump: Dump) -> list[str]:
        """The paths of its files, once all are here."""
        folder = self._folder_of(dump)
        if self.lacking(dump):
            with sole_writer(folder):
                self.require_own(dump)
                dump, wanted = self.sized(dump), _identities(dump.files)
                stale = (f for f in self._listed(dump) if (f.name, f.checksum) not in wanted)
                _remove(folder, _names(stale))
                (folder / _LISTING).write(json.dumps(asdict(dump), indent=2).encode())
                self._download(dump, self.lacking(dump))
        return self.paths(dump)

    def remove_all_before(self, newest: Dump) -> None:
        for dump in self._begun():
            if dump.date < newest.date:
                folder = self._folder_of(dump)
                _remove(folder, _names(dump.files))
                _remove(folder, {_LISTING})
                if folder.is_local:
                    with suppress(OSError):  # the user keeps something there
                        os.rmdir(folder.path)

    def _first_to_finish(self, begun: list[Dump], mirror: Mirror) -> Dump | None:
        """The first that is whole, or whose rest the mirror still has."""
        for dump in begun:
            if not self.lacking(dump):
                return dump
            now = listed_again(mirror, dump)
            if now and all(mirror.has(f"{now.folder}/{file.name}") for file in self.lacking(now)):
                return now
            folder = self._folder_of(dump)
            log.warning("passing over %s, since %s no longer has the rest of it", folder, mirror)
        return None

    def _listed(self, dump: Dump) -> list[Listed]:
        """The files that we have begun in this dump's folder."""
        return [file for other in self._begun() if other.date == dump.date for file in other.files]

    def _folder_of(self, dump: Dump) -> Location:
        return self.folder / f"{dump.wiki}-{dump.date}"

    def _begun(self) -> list[Dump]:
        names = (n for n in self.folder.names() if re.fullmatch(rf"{self.wiki}-[\d-]{{10}}", n))
        dumps = []
        for name in names:
            if (text := (listing := self.folder / name / _LISTING).read()) is None:
                continue
            try:
                dump = Dump.parse(json.loads(text))
            except (ValueError, LookupError, TypeError):
                raise TopicmillError(
                    f"{listing} is damaged, or is not topicmill's. Move its folder away."
                ) from None
            if name == f"{dump.wiki}-{dump.date}":  # or else it is someone's copy
                dumps.append(dump)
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


def _identities(files: Iterable[Listed]) -> set[tuple[str, str]]:
    """A mirror may list other contents under a name that it used before."""
    return {(file.name, file.checksum) for file in files}


def _names(files: Iterable[Listed]) -> set[str]:
    return {file.name + ending for file in files for ending in ("", UNFINISHED)}


def _remove(folder: Location, names: set[str]) -> None:
    for name in names & set(folder.names()):
        folder.fs.rm_file((folder / name).path)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "topicmill", "dumps")
