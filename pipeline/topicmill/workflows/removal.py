"""Remove a run's stages, and nothing that a user keeps among them."""

import re

from topicmill.errors import TopicmillError
from topicmill.models.trained import record
from topicmill.models.training import checkpoints
from topicmill.report.page import recipe_of
from topicmill.runtime.progress import log
from topicmill.store import corpus, shares, word_index
from topicmill.store.location import Location
from topicmill.store.output import remove_output
from topicmill.store.releases import RECORDS, Release, Releases
from topicmill.store.runs import MODELS, stage_path
from topicmill.store.sidecars import NAMES, companion


def outputs_of(folder: str, stage: str) -> dict[str, str]:
    """By path, the kinds of a stage's output and of those made from it alone, which come first."""
    path = stage_path(folder, stage)
    if stage == "corpus":
        return {companion(path, "index"): word_index.KIND, path: corpus.KIND}
    of_others = re.compile(rf"{stage}\.(shares-[0-9a-f]{{8}})\.zarr")
    roles = [found[1] for found in map(of_others.fullmatch, Location(folder).names()) if found]
    return {
        **{companion(path, role): shares.KIND for role in ("shares", *roles)},
        checkpoints.checkpoint_of(path).url: checkpoints.KIND,
        path: record.KIND,
    }


def remove_stage(folder: str, stage: str) -> None:
    for path, kind in outputs_of(folder, stage).items():
        remove_output(path, kind)


def remove_release(releases: Releases, release: Release) -> None:
    """Its record goes last, so that a removal that is cut off is taken up again."""
    folder = Location(releases.path(releases.mark(release, state="removing")))
    for stage in (*MODELS, "corpus"):
        try:
            remove_stage(folder.url, stage)
        except TopicmillError as error:
            log.warning("%s", str(error).partition("\n")[0])
    if recipe_of((folder / "report.html").url):
        (folder / "report.html").remove()
    others = [name for name in folder.names() if name not in (NAMES, *RECORDS)]
    if others:  # among which may be a model that has names
        log.info("%s stays, since it holds %s", folder, ", ".join(others))
    for name in RECORDS if others else (NAMES, *RECORDS):
        (folder / name).remove()
    folder.remove_if_empty()
