"""How far a run has come, read from its output alone."""

from dataclasses import dataclass

from topicmill.models.checkpoints import checkpoint_of
from topicmill.store.beside import companion
from topicmill.store.journal import Journal
from topicmill.store.location import UNFINISHED, Location
from topicmill.store.manifests import find_manifest, stage_path
from topicmill.store.releases import Releases


@dataclass(frozen=True)
class Stage:
    name: str
    state: str
    detail: str = ""


def stages(output: str) -> list[Stage]:
    """Those that have begun, of the run or its newest release, after a line for each release."""
    releases, folder = Releases(output), output
    current, found = releases.current(), []
    for release in releases.all():
        state = "current" if release == current else release.state
        found.append(Stage(f"release {release.name}", state, "; ".join(release.faults)))
        folder = releases.path(release)
    paths = {name: stage_path(folder, name) for name in ("corpus", "lda", "ctm", "dtm")}
    paths |= {f"{kind} shares": companion(paths[kind], "shares") for kind in ("lda", "ctm", "dtm")}
    found += filter(None, (_stage(name, Location(path)) for name, path in paths.items()))
    return found + [Stage("report", "finished")] * (Location(folder) / "report.html").exists()


def _stage(name: str, place: Location) -> Stage | None:
    successor = place.beside("{}" + UNFINISHED)
    draft = successor if find_manifest(successor) else place
    manifest = find_manifest(draft)
    history = (find_manifest(checkpoint_of(place.url)) or {}).get("history")
    if manifest is None and history is None:
        return None
    if manifest and manifest["complete"]:
        seconds = f" in {manifest['seconds']:,.1f} s" if "seconds" in manifest else ""
        return Stage(name, "finished", f"{manifest['created']}{seconds}")
    parts = sum(map(str.isdecimal, Journal(draft.url).entries()))
    saved = (
        f"{history['steps']:,} steps saved" if history else f"{parts:,} parts saved" * bool(parts)
    )
    return Stage(name, "unfinished", saved)
