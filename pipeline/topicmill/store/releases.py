"""A refresh's output: releases/NAME/ for each dump, and "current", which leads to one of them."""

import json
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, Literal

from topicmill.errors import TopicmillError
from topicmill.store.location import CURRENT, Location, point, pointed_at
from topicmill.store.manifests import FORMAT_VERSION

RELEASES, RECORD, CHANGES = "releases", "release.json", "changes.json"
RECORDS = CHANGES, RECORD

ReleaseState = Literal["building", "refused", "accepted", "published", "withdrawn", "removing"]
WHOLE = ("accepted", "published", "withdrawn")


@dataclass(frozen=True)
class Release:
    """`source` identifies its dump. `number` counts up, and `faults` say why it was refused."""

    name: str
    number: int
    source: str
    state: ReleaseState = "building"
    faults: tuple[str, ...] = ()


class Releases:
    def __init__(self, output: str) -> None:
        self.output = Location(output)
        self.folder = self.output / RELEASES

    def path(self, release: Release) -> str:
        return (self.folder / release.name).url

    def all(self) -> list[Release]:
        """The oldest first."""
        found = (self._read(name) for name in self.folder.names() if not name.startswith("."))
        return sorted(filter(None, found), key=lambda release: release.number)

    def current(self) -> Release | None:
        target = pointed_at(f"{self.output.url}/")
        if target is None and (self.output / CURRENT).exists():
            raise TopicmillError(f"{self.output / CURRENT} is not topicmill's. Move it away.")
        release = self._read(target.removeprefix(f"{RELEASES}/")) if target else None
        if target and release is None:
            raise TopicmillError(
                f"{self.output}/{CURRENT} leads to {target}, which is gone. Delete the link."
            )
        return release

    def live(self) -> list[Release]:
        """Those that stand for their source. One that a later one has superseded does not."""
        first = current.number if (current := self.current()) else 0
        return [r for r in self.all() if r.number >= first or r.state == "withdrawn"]

    def begin(self, date: str, source: str) -> Release:
        names = (date if i == 1 else f"{date}.{i}" for i in count(1))
        name = next(name for name in names if not (self.folder / name).names())
        return self.mark(Release(name, 1 + max((r.number for r in self.all()), default=0), source))

    def mark(self, release: Release, **changes: Any) -> Release:
        release = replace(release, **changes)
        self.write(release, RECORD, asdict(release))
        return release

    def write(self, release: Release, name: str, facts: dict[str, Any]) -> None:
        content = json.dumps({"format_version": FORMAT_VERSION} | facts, ensure_ascii=False)
        (self.folder / release.name / name).write(content.encode(errors="replace"))

    def publish(self, release: Release) -> Release:
        point(f"{self.output.url}/", f"{RELEASES}/{release.name}")
        return self.mark(release, state="published")

    def surplus(self, keep: int) -> list[Release]:
        """All but the current release, the newest whole ones before it, and any that is newer."""
        if (current := self.current()) is None:
            return []
        older = [release for release in self.all() if release.number < current.number]
        whole = [release for release in older if release.state in WHOLE]
        whole.sort(key=lambda release: release.state != "withdrawn")  # good ones are worth more
        return [release for release in older if release not in whole[::-1][: keep - 1]]

    def _read(self, name: str) -> Release | None:
        place = self.folder / name / RECORD
        if (content := place.read()) is None:
            return None
        try:
            facts = json.loads(content)
            return Release(
                name, facts["number"], facts["source"], facts["state"], (*facts["faults"],)
            )
        except (ValueError, LookupError, TypeError):
            raise TopicmillError(f"{place} is damaged. Restore it, or delete its folder.") from None
