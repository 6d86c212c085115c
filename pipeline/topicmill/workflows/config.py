"""A whole run, as a TOML file describes it."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from glob import escape, glob
from importlib.util import find_spec
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from topicmill.errors import TopicmillError
from topicmill.models.ctm.settings import CtmSettings
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.lda.settings import LdaSettings
from topicmill.settings.base import Settings
from topicmill.settings.batch import BatchSettings
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.releases import FetchSettings, RefreshSettings, names_a_wiki

_PACKAGE, _WIKI = "package:", "wikimedia:"
_WORKING_FOLDERS = {"dumps", "jobs", ".releases.lock"}
_NOT_PATHS = ("auto", "none")


class RunSettings(Settings):
    source: tuple[str, ...] = Field(min_length=1)
    output: str
    models: tuple[Literal["lda", "ctm", "dtm"], ...] = Field(
        ("lda", "ctm", "dtm"), description="which to train, of lda, ctm and dtm (default: all)"
    )
    compute: ComputeSettings = Field(default_factory=ComputeSettings)
    ingest: IngestSettings = Field(default_factory=IngestSettings)
    lda: LdaSettings = Field(default_factory=LdaSettings)
    ctm: CtmSettings = Field(default_factory=CtmSettings)
    dtm: DtmSettings = Field(default_factory=DtmSettings)
    fetch: FetchSettings = Field(default_factory=FetchSettings)
    refresh: RefreshSettings = Field(default_factory=RefreshSettings)
    cluster: BatchSettings = Field(default_factory=BatchSettings)

    @model_validator(mode="after")
    def _same_topics(self) -> Self:
        if {self.ctm.topics, self.dtm.topics} - {None, self.lda.topics}:
            raise ValueError("ctm and dtm have the LDA's topics. Set their number under [lda].")
        return self

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_many(cls, source: Any) -> Any:
        return [source] if isinstance(source, str) else source


def wiki_of(sources: Sequence[str]) -> str | None:
    """The wiki whose dump is to be fetched, if that is the source."""
    if not any(source.startswith(_WIKI) for source in sources):
        return None
    if len(sources) > 1 or not names_a_wiki(wiki := sources[0].removeprefix(_WIKI)):
        raise TopicmillError(
            "a wiki to fetch must be the only source, with a name like simplewiki."
        )
    return wiki


def marking_wikis(sources: Any, output: Any, folder: str = "") -> Any:
    """A wiki's name means its dump, unless a file or folder that we did not make has it too."""
    name = sources[0] if isinstance(sources, list) and len(sources) == 1 else sources
    if not (isinstance(name, str) and names_a_wiki(name)):
        return sources
    path, made = (os.path.abspath(os.path.join(folder, str(part))) for part in (name, output))
    is_inside = f"{made}{os.sep}".startswith(f"{path}{os.sep}")
    is_fetched = is_inside and glob(f"{escape(path)}/**/dumps/{name}-*", recursive=True)
    is_empty = is_inside and os.path.isdir(path) and not set(os.listdir(path)) - _WORKING_FOLDERS
    return [_WIKI + name] if is_fetched or is_empty or not os.path.exists(path) else sources


def read_toml(url: str) -> dict[str, Any]:
    import fsspec

    try:
        with fsspec.open(url, "rt", encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TopicmillError(f"{os.path.basename(url)} is not TOML in UTF-8: {error}") from None


def read_config(url: str) -> dict[str, Any]:
    """The values in a TOML file, with its paths taken from its own folder."""
    values, folder = read_toml(url), os.path.dirname(url)
    if "source" in values:
        values["source"] = marking_wikis(values["source"], values.get("output"), folder)
    for table, keys in (
        (values, ("source", "output")),
        (values.get("ingest"), ("stop_words", "vocabulary", "history")),
        (values.get("fetch"), ("downloads",)),
        (values.get("cluster"), ("folder",)),
    ):
        if isinstance(table, dict):
            table.update({key: _resolved(table[key], folder) for key in keys if key in table})
    return values


def overridden(values: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """`values` with `flags` on top, table by table."""
    merged = dict(values)
    for key, flag in flags.items():
        old = merged.get(key, {})
        if not isinstance(flag, dict):
            merged[key] = flag
        elif isinstance(old, dict):
            merged[key] = old | flag
    return merged


def _resolved(path: Any, folder: str) -> Any:
    if isinstance(path, list):
        return [_resolved(item, folder) for item in path]
    if not isinstance(path, str) or "://" in path or path in _NOT_PATHS or path.startswith(_WIKI):
        return path
    if not path.startswith(_PACKAGE):
        return os.path.join(folder, os.path.expanduser(path))
    package, _, inside = path.removeprefix(_PACKAGE).partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        raise TopicmillError(f"{path} is in the package {package}. Install that first.")
    return os.path.join(spec.submodule_search_locations[0], inside)
