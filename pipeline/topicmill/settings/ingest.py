"""How a source becomes a corpus. None leaves a value to the rule in its description."""

import codecs
import os
from typing import Any, Literal

from pydantic import Field, field_validator

from topicmill.settings.formats import FORMATS
from topicmill.settings.text import TextSettings

# These act on the unpruned counts, so changing them needs no source.
PRUNING = frozenset(
    [
        "min_df",
        "max_df",
        "max_terms",
        "min_tokens",
        "stem",
        "stop_words",
        "add_stop_words",
        "keep_words",
    ]
)


class IngestSettings(TextSettings):
    min_df: float | None = Field(
        None,
        ge=0,
        description="drop terms in fewer documents than this; below 1, a share of them "
        "(default: 1 to 5, by the corpus's size)",
    )
    max_df: float | None = Field(
        None,
        gt=0,
        description="drop terms in more than this share of documents; above 1, a number of them "
        "(default: 0.5, from 20 documents up)",
    )
    max_terms: int | None = Field(
        None, ge=1, description="keep the terms in most documents (default: 100000)"
    )
    min_tokens: int | None = Field(
        None, ge=0, description="drop documents of fewer words (default: 50 in dumps, else 0)"
    )
    split: Literal["none", "sections", "passages", "lines"] = Field(
        "none", description="make each such piece of a text a document"
    )
    passage_words: int = Field(300, ge=1, description="about how long a passage is")
    format: Literal[*FORMATS] | None = Field(  # type: ignore[valid-type]
        None, description="the files' format (default: by their names)"
    )
    text: str | None = Field(None, description="a table's column of text (default: by its name)")
    id: str | None = Field(None, description="a table's column of ids, or none")
    title: str | None = Field(None, description="a table's column of titles, or none")
    time: str | None = Field(None, description="a table's column of dates or numbers, or none")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="how to read a date such as 01/02/03"
    )
    encoding: str | None = Field(
        None, description="of text and tables with no byte-order mark (default: utf-8)"
    )
    vocabulary: str | None = Field(
        None, description="the terms of ready counts, one to a line (default: the file beside them)"
    )
    history: str | None = Field(
        None, description="a stub-meta-history file or glob, to date a dump's pages by creation"
    )
    allow_truncated: bool = Field(
        False, description="keep the whole pages or lines of a file that is cut short"
    )

    @field_validator("stop_words", "vocabulary", "history", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("encoding")
    @classmethod
    def _is_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding such as cp1252 or latin-1.") from None
