"""What a sweep tries."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from topicmill.models.kinds import KINDS
from topicmill.settings.base import Settings
from topicmill.settings.models import MAX_TOPICS

DISTANCES = "hellinger", "jensen-shannon", "kl"
_SWEPT = tuple(name for name, kind in KINDS.items() if kind.has_shares and not kind.finds_topics)


class SweepSettings(Settings):
    topics: tuple[Annotated[int, Field(ge=1, le=MAX_TOPICS)], ...] = Field(
        (5, 10, 20, 40, 80), min_length=1, description="values of K (default: 5,10,20,40,80)"
    )
    kind: tuple[Literal[_SWEPT], ...] = Field(  # type: ignore[valid-type]
        ("lda",),
        min_length=1,
        description=f"of {', '.join(_SWEPT)}; the first recommends K (default: lda)",
    )
    seeds: tuple[Annotated[int, Field(ge=0)], ...] = Field(
        (0,), min_length=1, description="the seeds to try, such as 0,1,2 (default: 0)"
    )
    refine: bool = Field(True, description="try further K below the recommended one")

    @field_validator("topics", "kind", "seeds", mode="before")
    @classmethod
    def _separate(cls, values: Any) -> Any:
        values = [values] if isinstance(values, str | int) else values
        return list(dict.fromkeys(" ".join(map(str, values)).replace(",", " ").split()))
