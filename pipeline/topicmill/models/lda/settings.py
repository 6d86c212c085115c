import re
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from topicmill.settings.models import ChainSettings


class LdaSettings(ChainSettings):
    """latent Dirichlet allocation"""

    method: Literal["collapsed", "vb", "batch"] = Field(
        "collapsed",
        description="online collapsed variational Bayes, Hoffman's online update, or batch EM",
    )
    alpha: float | None = Field(
        None, ge=1e-6, le=1e6, description="prior on a document's topics (default: learnt)"
    )
    batch_size: int | None = Field(
        None, ge=1, description="documents in a mini-batch (default: growing; 1,000 for vb)"
    )
    kappa: float | None = Field(
        None, ge=0, le=1, description="vb takes steps of (tau + t)^-kappa (default: 0.5)"
    )
    tau: float | None = Field(None, ge=1, description="see kappa (default: 1)")

    seed_words: tuple[tuple[str | int, ...], ...] = Field(
        (), description="words to anchor topics 0, 1 ... on, such as war,army music,band"
    )

    @field_validator("seed_words", mode="before")
    @classmethod
    def _groups(cls, groups: Any) -> Any:
        if isinstance(groups, str):
            groups = [groups]
        return [
            re.findall(r"[^,\s][^,]*?(?=\s*(?:,|$))", g) if isinstance(g, str) else g
            for g in groups or ()
        ]

    @model_validator(mode="after")
    def _used_by_method(self) -> Self:
        if self.method != "vb" and (self.kappa is not None or self.tau is not None):
            raise ValueError("kappa and tau set the steps of method 'vb'. Choose it, or drop them.")
        if self.method == "batch" and self.batch_size is not None:
            raise ValueError("method 'batch' has no mini-batches. Drop batch_size.")
        return self

    def with_columns(self, column_of: Callable[[str | int], int]) -> Self:
        columns = [list(map(column_of, group)) for group in self.seed_words]
        return self.model_copy(update={"seed_words": columns})
