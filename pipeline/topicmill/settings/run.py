"""A whole run, as a TOML file describes it."""

import os
import tomllib
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from topicmill.errors import TopicmillError
from topicmill.settings.base import Settings
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.models import CtmSettings, DtmSettings, LdaSettings

_PACKAGE = "package:"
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

    @model_validator(mode="after")
    def _same_topics(self) -> Self:
        if {self.ctm.topics, self.dtm.topics} - {None, self.lda.topics}:
            raise ValueError("ctm and dtm have the LDA's topics. Set their number under [lda].")
        return self

    @field_validator("source", mode="before")
    @classmethod
    def _one_or_many(cls, source: Any) -> Any:
        return [source] if isinstance(source, str) else source


def read_config(url: str) -> dict[str, Any]:
    """The values in a TOML file, with its paths taken from its own folder."""
    import fsspec

    try:
        with fsspec.open(url, "rt", encoding="utf-8-sig") as file:
            values = tomllib.loads(file.read())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TopicmillError(f"{os.path.basename(url)} is not TOML in UTF-8: {error}") from None
    folder, ingest = os.path.dirname(url), values.get("ingest")
    for table, keys in (
        (values, ("source", "output")),
        (ingest if isinstance(ingest, dict) else {}, ("stop_words", "vocabulary", "history")),
    ):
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
    if not isinstance(path, str) or "://" in path or path in _NOT_PATHS:
        return path
    if not path.startswith(_PACKAGE):
        return os.path.join(folder, os.path.expanduser(path))
    package, _, inside = path.removeprefix(_PACKAGE).partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        raise TopicmillError(f"{path} is in the package {package}. Install that first.")
    return os.path.join(spec.submodule_search_locations[0], inside)
