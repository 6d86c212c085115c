"""Keep topics' names when another release becomes the current one."""

from collections.abc import Sequence

from topicmill.models.trained.names import carry_names, own_names, report_left
from topicmill.queries.explorer import explore
from topicmill.store.location import Location
from topicmill.store.manifests import Manifest, find_manifest
from topicmill.store.runs import MODELS, stage_path
from topicmill.workflows.reporting import refresh_report


def carry_run_names(sources: Sequence[str], folder: str) -> None:
    """Give the run in `folder` the names of those in `sources`, of which the later ones win."""
    is_named = False
    for source in sources:
        for kind in MODELS:
            old, new = stage_path(source, kind), stage_path(folder, kind)
            if not (names := own_names(old)):
                continue
            if _manifest(folder, kind).get("complete"):
                carry_names(old, new, new, _kept_numbers(source, folder, kind))
                is_named = True
            else:
                report_left(names, old)
    if is_named:
        refresh_report(explore(folder))


def _kept_numbers(one: str, other: str, kind: str) -> dict[int, int] | None:
    """If one release was carried over from the other, the topics that kept their subjects."""
    for parent, child in (one, other), (other, one):
        lda = _manifest(child, "lda")
        carried_from = _manifest(child, kind)["recipe"].get("previous model")
        if carried_from == _manifest(parent, kind)["fingerprint"]:
            renewed = {r["topic"] for r in lda["renewals"] if r["topic"] != r["merged_into"]}
            return {k: k for k in range(lda["topics"]) if k not in renewed}
    return None


def _manifest(folder: str, kind: str) -> Manifest:
    return find_manifest(Location(stage_path(folder, kind))) or {}
