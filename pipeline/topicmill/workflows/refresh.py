"""Follow a source: each new dump becomes a release, which is checked before it is current."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from topicmill.corpus import Paths, recipe_of
from topicmill.errors import TopicmillError
from topicmill.runtime.progress import log
from topicmill.settings.run import RunSettings, wiki_of
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import is_output, stage_path
from topicmill.store.releases import WHOLE, Release, Releases
from topicmill.workflows.fetching import Downloads

if TYPE_CHECKING:
    from topicmill.sources.wikimedia import Dump


@dataclass(frozen=True)
class Offer:
    """What the source has now, and the release that was begun for it, if any."""

    date: str
    source: str
    dump: Dump | None
    release: Release | None


def new_offer(settings: RunSettings, *, force: bool = False) -> Offer | None:
    """None if there is nothing to do."""
    releases, dump = Releases(settings.output), None
    current, known = releases.current(), releases.all()
    if wiki := wiki_of(settings.source):
        dump = Downloads(wiki, settings.fetch, settings.output).chosen(newest=True)
        date, source = dump.date, f"{wiki} {dump.date}"
        if current and current.source.startswith(f"{wiki} ") and source < current.source:
            log.info("the mirror's newest dump, of %s, is older than the current release", date)
            return None
    else:
        date = f"{datetime.now(UTC):%F}"
        source = recipe_of(Paths(settings.source), settings.ingest)["source"]
    release = next((r for r in known if r.source == source and r.state != "removing"), None)
    if current and release and release.state in ("published", "withdrawn"):
        held = "" if release == current else f", since {release.name} was rolled back"
        log.info("no new dump: the current release is %s%s", current.name, held)
        return None
    if release and release.state == "refused" and not force:
        raise _refusal(releases, release)
    return Offer(date, source, dump, release)


def refresh(settings: RunSettings, *, force: bool = False) -> dict[str, Any] | None:
    """What changed, if there was a new dump. With `force`, a failed check does not stop it."""
    releases = Releases(settings.output)
    with sole_writer(releases.folder) as confirm_lock:
        if (offer := new_offer(settings, force=force)) is None:
            return None
        from topicmill.workflows.release_building import build_release

        sources = list(settings.source)
        if offer.dump:
            downloads = Downloads(offer.dump.wiki, settings.fetch, settings.output)
            sources = downloads.fetch(offer.dump)
        release = offer.release or releases.begin(offer.date, offer.source)
        previous = _previous(releases, release)
        changes, faults = build_release(settings, sources, releases, release, previous, force)
        if faults and not force:
            raise _refusal(releases, releases.mark(release, state="refused", faults=tuple(faults)))
        confirm_lock()
        releases.publish(releases.mark(release, state="accepted", faults=tuple(faults)))
        releases.prune(settings.refresh.keep)
        if offer.dump and not settings.fetch.downloads:  # a folder of the user's may serve others
            downloads.remove_all_before(offer.dump)
        return changes


def roll_back(output: str, name: str | None) -> Release:
    """Make the release of this `name` current, or else the good one before the current."""
    releases = Releases(output)
    with sole_writer(releases.folder):
        current, whole = releases.current(), [r for r in releases.all() if r.state in WHOLE]
        if name is None:
            good = (r for r in whole if r.state != "withdrawn")
            wanted = [r for r in good if current and r.number < current.number]
        else:
            wanted = [release for release in whole if release.name == name]
        if not wanted:
            raise TopicmillError(
                f"{releases.output} has no {f'release {name!r}' if name else 'earlier release'}. "
                f"It has: {', '.join(release.name for release in whole) or 'none'}."
            )
        for later in (release for release in whole if release.number > wanted[-1].number):
            releases.mark(later, state="withdrawn")
        return releases.publish(wanted[-1])


def _previous(releases: Releases, release: Release) -> str | None:
    """The folder to carry models over from: the current release, or a plain run's."""
    current = releases.current()
    if current == release:  # cut off just after it was made current
        earlier = [r for r in releases.all() if r.state == "published" and r != release]
        current = earlier[-1] if earlier else None
    if current:
        return releases.path(current)
    return releases.output.url if is_output(stage_path(releases.output.url, "lda")) else None


def _refusal(releases: Releases, release: Release) -> TopicmillError:
    return TopicmillError(
        f"the release {release.name} was not made current:\n"
        + "\n".join(release.faults)
        + f"\nIt is in {releases.folder / release.name}. Pass --force to publish it all the same."
    )
