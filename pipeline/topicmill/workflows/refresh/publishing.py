"""Follow a source: each new dump becomes a release, which is checked before it is current."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from topicmill.corpus import Paths, Source, locate
from topicmill.errors import TopicmillError
from topicmill.runtime.progress import log
from topicmill.sources.wikimedia import Dump
from topicmill.store.corpus import Corpus
from topicmill.store.location import Location
from topicmill.store.locks import sole_writer
from topicmill.store.manifests import find_manifest
from topicmill.store.releases import WHOLE, Release, Releases
from topicmill.store.runs import is_output, stage_path
from topicmill.workflows.config import RunSettings, wiki_of
from topicmill.workflows.fetching import Downloads


@dataclass(frozen=True)
class Offer:
    """What the source has now, and the release that was begun for it, if any."""

    date: str
    identity: str
    source: Dump | Source | Corpus
    release: Release | None


def new_offer(settings: RunSettings, *, force: bool = False) -> Offer | None:
    """None if there is nothing to do."""
    releases, source = Releases(settings.output), _source(settings)
    current = releases.current()
    if isinstance(source, Dump):
        date, identity = source.date, f"{source.wiki} {source.date}"
        if current and current.source.startswith(f"{source.wiki} ") and identity < current.source:
            log.info("the mirror's newest dump, of %s, is older than the current release", date)
            return None
    else:
        date, identity = f"{datetime.now(UTC):%F}", _identity(source)
    same = [r for r in releases.live() if r.source == identity or _is_from(source, releases, r)]
    release = current if current in same else same[-1] if same else None
    if current and release and release.state in ("published", "withdrawn"):
        held = "" if release == current else f", since {release.name} was rolled back"
        log.info("no new dump: the current release is %s%s", current.name, held)
        return None
    if release and release.state == "refused" and not force:
        raise _refusal(releases, release)
    return Offer(date, identity, source, release)


def refresh(settings: RunSettings, *, force: bool = False) -> dict[str, Any] | None:
    """What changed, if there was a new dump. With `force`, a failed check does not stop it."""
    releases = Releases(settings.output)
    with sole_writer(releases.folder) as confirm_lock:
        if (offer := new_offer(settings, force=force)) is None:
            return None
        from topicmill.workflows.refresh.building import build_release
        from topicmill.workflows.removal import remove_release

        if isinstance(source := offer.source, Dump):
            downloads = Downloads(source.wiki, settings.fetch, settings.output)
            source = locate(Paths(downloads.fetch(source)), settings.ingest)
        release = offer.release or releases.begin(offer.date, offer.identity)
        previous = _previous(releases, release)
        changes, faults = build_release(settings, source, releases, release, previous, force)
        if faults and not force:
            raise _refusal(releases, releases.mark(release, state="refused", faults=tuple(faults)))
        confirm_lock()
        release = releases.mark(release, state="accepted", faults=tuple(faults))
        withdrawn = [releases.path(r) for r in releases.all() if r.state == "withdrawn"]
        _publish(releases, release, [*withdrawn, *filter(None, [previous])])
        for old in releases.surplus(settings.refresh.keep):
            remove_release(releases, old)
        # A folder of the user's may serve others.
        if isinstance(offer.source, Dump) and not settings.fetch.downloads:
            downloads.remove_all_before(offer.source)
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
        leaving = [releases.path(current)] if current and current.name != wanted[-1].name else []
        return _publish(releases, wanted[-1], leaving)


def _publish(releases: Releases, release: Release, named: list[str]) -> Release:
    """It first takes the names of the runs in the folders `named`, of which the later ones win."""
    from topicmill.workflows.refresh.naming import carry_run_names

    carry_run_names(named, releases.path(release))
    return releases.publish(release)


def _source(settings: RunSettings) -> Dump | Source | Corpus:
    if wiki := wiki_of(settings.source):
        return Downloads(wiki, settings.fetch, settings.output).chosen(newest=True)
    return locate(Paths(settings.source), settings.ingest, settings.output)


def _identity(source: Source | Corpus) -> str:
    return (
        source.manifest["recipe"]["source"]
        if isinstance(source, Corpus)
        else source.identity.digest
    )


def _is_from(source: Dump | Source | Corpus, releases: Releases, release: Release) -> bool:
    corpus = find_manifest(Location(stage_path(releases.path(release), "corpus"))) or {}
    return (
        isinstance(source, Source) and "recipe" in corpus and source.identity.is_source_of(corpus)
    )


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
