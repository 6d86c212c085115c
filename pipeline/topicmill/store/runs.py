"""A run's folder: where its stages are, and whether they still belong together."""

from topicmill.errors import TopicmillError
from topicmill.store.location import CURRENT, Location, pointed_at
from topicmill.store.manifests import ROOT, find_manifest
from topicmill.store.related import find_related

MODELS = ("lda", "ctm", "dtm")  # the stages that follow the corpus


def stage_path(folder: str, stage: str) -> str:
    """Where a run keeps a stage's output."""
    return f"{folder.rstrip('/')}/{stage}.zarr"


def stage_or_self(path: str, stage: str) -> str:
    """That stage, if `path` is the folder of a run or of its releases; or else `path`."""
    folder = path.rstrip("/")
    if not folder.startswith(("http://", "https://")) and pointed_at(f"{folder}/"):
        folder += f"/{CURRENT}"
    if not is_output(found := stage_path(folder, stage)):
        return path
    if cause := why_stale(found):
        raise TopicmillError(
            f"the {stage} in {Location(path)} is stale: {cause}.\n"
            f"Run again with --overwrite, or name {Location(found)} to use it all the same."
        )
    return found


def model_in(path: str, kind: str) -> str:
    """As `stage_or_self`, for a model that a run must have."""
    if (found := stage_or_self(path, kind)) == path and stage_or_self(path, "lda") != path:
        raise TopicmillError(f"the run {Location(path)} has no {kind}, which this needs.")
    return found


def why_stale(path: str) -> str | None:
    """Why a run's model no longer belongs to it: what it was made from has been replaced."""
    place = Location(path)
    model = find_manifest(place) or {}
    if place.path.rpartition("/")[2].removesuffix(".zarr") not in MODELS or "model" not in model:
        return None
    inputs = {"corpus": model["trained_on"]["corpus"], "lda": model["recipe"].get("starting model")}
    for stage, fingerprint in inputs.items():
        if fingerprint is None or (other := place.beside(f"{stage}.zarr")).url == place.url:
            continue
        is_replaced = (find_manifest(other) or {}).get("fingerprint") not in (None, fingerprint)
        if is_replaced and find_related(path, fingerprint) is None:
            return f"the {stage} that it was made from has been replaced"
    return None


def is_output(path: str) -> bool:
    return (Location(path) / ROOT).exists()
