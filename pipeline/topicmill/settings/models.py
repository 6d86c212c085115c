"""The settings that several kinds of model share."""

import re
from collections.abc import Callable
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from topicmill.settings.base import Settings

MAX_TOPICS = 20_000
MAX_SLICES = 5000
_UNITS = {
    "hour": (1, "h"),
    "day": (1, "D"),
    "week": (7, "D"),
    "month": (1, "M"),
    "quarter": (3, "M"),
    "year": (12, "M"),
    "decade": (120, "M"),
}


class ModelSettings(Settings):
    topics: int | None = Field(
        None,
        ge=1,
        le=MAX_TOPICS,
        description="number of topics, K (default: 5 to 100, by the number of documents)",
    )
    eta: float | None = Field(
        None, ge=1e-6, le=1e6, description="prior on a topic's words (default: 1/K, in 0.01 to 0.1)"
    )
    passes: int | None = Field(
        None, ge=1, description="passes over the corpus (default: until validation stops improving)"
    )
    seed: int = Field(0, ge=0, description="the same seed gives the same model")

    def n_topics(self, n_documents: int) -> int:
        """By default, half the square root of the number of documents, in fives."""
        return self.topics or min(max(5 * round(n_documents**0.5 / 10), 5), 100)

    def word_prior(self, n_topics: int) -> float:
        return self.eta or min(max(1 / n_topics, 0.01), 0.1)

    def held_out(self, n_documents: int, n_test: int, n_validation: int) -> tuple[int, int]:
        """How many documents training sets aside for each, given the corpus's own numbers."""
        return n_test, n_validation

    def with_columns(self, column_of: Callable[[str | int], int]) -> Self:
        """With any words that the settings name turned into their columns."""
        return self


class ChainSettings(ModelSettings):
    thin_copies: bool = Field(
        True, description="in a very large corpus, train on a tenth of each run of near copies"
    )


class SlicedSettings(ChainSettings):
    period: str | None = Field(
        None,
        description="a slice's length: year, month, '4 years' and so on, or a number for times "
        "that are numbers (default: the shortest that gives at most 30 slices)",
    )
    slices: int | None = Field(
        None, ge=1, le=MAX_SLICES, description="this many slices of equal numbers of documents"
    )

    @field_validator("period", mode="before")
    @classmethod
    def _is_period(cls, period: Any) -> str | None:
        if period is not None:
            parse_period(str(period))
        return period if period is None else str(period)

    @model_validator(mode="after")
    def _one_slicing(self) -> Self:
        if self.period and self.slices:
            raise ValueError("period and slices are two ways to cut time. Give one.")
        return self


def parse_period(period: str) -> tuple[float, str | None]:
    """The length and NumPy's unit: "2 years" is (24, "M"), and "2.5" is (2.5, None)."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)?\s*(?:([a-z]+?)s?)?", period.strip().lower())
    number, name = found.groups() if found else (None, None)
    if name in _UNITS and (number or "1").isdecimal() and int(number or 1) > 0:
        return int(number or 1) * _UNITS[name][0], _UNITS[name][1]
    if name is None and number and float(number) > 0:
        return float(number), None
    raise ValueError(f"{period!r} is not a number, or a period in {', '.join(_UNITS)}.")
