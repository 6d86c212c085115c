"""Where dumps come from, and when a refresh publishes one."""

import os
import re
from datetime import date
from typing import Any

from pydantic import Field, field_validator

from topicmill.settings.base import Settings

_WIKIMEDIA = "https://dumps.wikimedia.org"
_WIKI = re.compile(r"[a-z][a-z0-9_]+(wiki(books|news|quote|source|versity|voyage)?|wiktionary)")


def names_a_wiki(text: str) -> bool:
    """Whether this has the form of a Wikimedia project's database name, such as simplewiki."""
    return bool(_WIKI.fullmatch(text))


class FetchSettings(Settings):
    mirror: str = Field(
        default_factory=lambda: os.environ.get("TOPICMILL_MIRROR") or _WIKIMEDIA,
        validate_default=True,
        description=f"where to find a wiki's dumps (default: $TOPICMILL_MIRROR, or {_WIKIMEDIA})",
    )
    contact: str | None = Field(
        None, pattern=r"^[ -~]+$", description="your email or URL, which Wikimedia asks of everyone"
    )
    dump: str | None = Field(None, description="its date, as YYYY-MM-DD (default: the newest)")
    downloads: str | None = Field(None, description="where dumps are kept (default: OUTPUT/dumps)")

    @field_validator("mirror")
    @classmethod
    def _is_web_address(cls, url: str) -> str:
        if not re.match(r"https?://[^/\s]", url):
            raise ValueError("it must start with https:// or http://.")
        return url.rstrip("/")

    @field_validator("dump", mode="before")
    @classmethod
    def _is_date(cls, day: Any) -> str | None:
        try:  # TOML has dates of its own
            return None if day is None else date.fromisoformat(str(day)).isoformat()
        except ValueError:
            raise ValueError(f"{day!r} is not a date such as 2026-03-01.") from None


class RefreshSettings(Settings):
    keep: int = Field(3, ge=1, description="releases to keep")
    most_worse: float = Field(
        0.03, ge=0, description="refuse a model whose held-out perplexity rises by more than this"
    )
    most_removed: float = Field(
        0.2, ge=0, le=1, description="refuse a dump with this share fewer documents"
    )
    most_moved: float = Field(
        0.2, ge=0, le=1, description="refuse a model in which this share of the topics moved"
    )
