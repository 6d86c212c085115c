"""How far a run has come, read from its output alone."""

from dataclasses import dataclass

from topicmill.models.training.checkpoints import checkpoint_of
from topicmill.report.page import default_path, has_current_report, recipe_of
from topicmill.store.journal import Journal
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest
from topicmill.store.output import successor_of
from topicmill.store.releases import Releases
from topicmill.store.runs import MODELS, stage_path, why_stale
from topicmill.store.sidecars import companion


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
    paths = {name: stage_path(folder, name) for name in ("corpus", *MODELS)}
    stale = {kind: why_stale(paths[kind]) for kind in MODELS}
    for kind in MODELS:
        shares = paths[f"{kind} shares"] = companion(paths[kind], "shares")
        stale[f"{kind} shares"] = stale[kind] or _why_shares_are_stale(shares, paths[kind])
    found += filter(None, (_stage(n, Location(path), stale.get(n)) for n, path in paths.items()))
    if recipe_of(default_path(folder, "")):
        cause = "" if has_current_report(folder) else "it shows other models or names"
        found.append(Stage("report", "stale" if cause else "finished", cause))
    return found


def _why_shares_are_stale(shares: str, model: str) -> str | None:
    made_from = (find_manifest(Location(shares)) or {}).get("recipe", {}).get("model")
    is_same = made_from == (find_manifest(Location(model)) or {}).get("fingerprint")
    return None if is_same else "the model that they were made from has been replaced"


def _stage(name: str, place: Location, stale: str | None) -> Stage | None:
    successor = successor_of(place)
    draft = successor if find_manifest(successor) else place
    manifest = find_manifest(draft)
    history = (find_manifest(checkpoint_of(place.url)) or {}).get("history")
    if manifest is None and history is None:
        return None
    if manifest and manifest["complete"] and stale:
        return Stage(name, "stale", stale)
    if manifest and manifest["complete"]:
        seconds = f" in {manifest['seconds']:,.1f} s" if "seconds" in manifest else ""
        return Stage(name, "finished", f"{manifest['created']}{seconds}")
    parts = sum(map(str.isdecimal, Journal(draft.url).entries()))
    saved = (
        f"{history['steps']:,} steps saved" if history else f"{parts:,} parts saved" * bool(parts)
    )
    return Stage(name, "unfinished", saved)
