"""What a sweep tries."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from topicmill.settings.base import Settings
from topicmill.settings.models import MOST_TOPICS

DISTANCES = "hellinger", "jensen-shannon", "kl"


class SweepSettings(Settings):
    topics: tuple[Annotated[int, Field(ge=1, le=MOST_TOPICS)], ...] = Field(
        (5, 10, 20, 40, 80), min_length=1, description="values of K (default: 5,10,20,40,80)"
    )
    kind: tuple[Literal["lda", "gibbs", "ctm", "dtm", "plsa"], ...] = Field(
        ("lda",),
        min_length=1,
        description="of lda, gibbs, ctm, dtm and plsa; the first recommends K (default: lda)",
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
