"""The settings of each kind of model."""

import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from topicmill.settings.base import Settings

MOST_TOPICS = 20_000
MOST_SLICES = 5000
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
    starts_from_lda: ClassVar[bool] = False

    topics: int | None = Field(
        None,
        ge=1,
        le=MOST_TOPICS,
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


class ChainSettings(ModelSettings):
    thin_copies: bool = Field(
        True, description="in a very large corpus, train on a tenth of each run of near copies"
    )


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


class CtmSettings(ChainSettings):
    """the correlated topic model"""

    starts_from_lda = True

    method: Literal["online", "batch"] = Field(
        "online", description="mini-batches, or batch EM with converged E-steps"
    )


class DtmSettings(ChainSettings):
    """the dynamic topic model"""

    starts_from_lda = True

    period: str | None = Field(
        None,
        description="a slice's length: year, month, '4 years' and so on, or a number for times "
        "that are numbers (default: the shortest that gives at most 30 slices)",
    )
    slices: int | None = Field(
        None, ge=1, le=MOST_SLICES, description="this many slices of equal numbers of documents"
    )
    chain_variance: float | None = Field(
        None, ge=1e-6, le=10, description="of a word's log weight, a slice (default: learnt)"
    )
    method: Literal["predictive", "batch"] = Field(
        "predictive",
        description="E-steps on the topics' posterior means, or strict mean-field batch EM",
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


class GibbsSettings(ModelSettings):
    """LDA by collapsed Gibbs sampling"""

    starts_from_lda = True

    eta: float | None = Field(None, ge=1e-6, le=1e6, description="prior on words (default: learnt)")
    alpha: float | None = Field(
        None, ge=1e-6, le=1e6, description="prior on topics (default: learnt)"
    )
    burn_in: int | None = Field(
        None,
        ge=0,
        description="sweeps before samples are averaged (default: 10, or half of fewer passes)",
    )


class PlsaSettings(ModelSettings):
    """probabilistic latent semantic analysis, by tempered EM"""

    temper: float | None = Field(
        None,
        gt=0,
        le=1,
        description="the E-step's exponent; 1 is plain EM (default: by validation)",
    )


class LsaSettings(ModelSettings):
    """latent semantic analysis: the truncated SVD of tf-idf weights"""

    eta: None = None


class HdpSettings(ModelSettings):
    """the hierarchical Dirichlet process, which finds the number of topics"""

    topics: int | None = Field(
        None, ge=1, le=MOST_TOPICS, description="the most topics to find (default: up to 160)"
    )

    def n_topics(self, n_documents: int) -> int:
        return self.topics or min(max(round(1.5 * n_documents**0.5), 8), 160)


def parse_period(period: str) -> tuple[float, str | None]:
    """The length and NumPy's unit: "2 years" is (24, "M"), and "2.5" is (2.5, None)."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)?\s*(?:([a-z]+?)s?)?", period.strip().lower())
    number, name = found.groups() if found else (None, None)
    if name in _UNITS and (number or "1").isdecimal() and int(number or 1) > 0:
        return int(number or 1) * _UNITS[name][0], _UNITS[name][1]
    if name is None and number and float(number) > 0:
        return float(number), None
    raise ValueError(f"{period!r} is not a number, or a period in {', '.join(_UNITS)}.")


KINDS: dict[str, type[ModelSettings]] = {
    "lda": LdaSettings,
    "ctm": CtmSettings,
    "dtm": DtmSettings,
    "gibbs": GibbsSettings,
    "plsa": PlsaSettings,
    "lsa": LsaSettings,
    "hdp": HdpSettings,
}
