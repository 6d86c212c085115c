"""The settings of each kind of model."""

from typing import Literal, Self

from pydantic import Field, model_validator

from topicmill.settings.base import Settings

MOST_TOPICS = 20_000


class ModelSettings(Settings):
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


class LdaSettings(ModelSettings):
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

    @model_validator(mode="after")
    def _used_by_method(self) -> Self:
        if self.method != "vb" and (self.kappa is not None or self.tau is not None):
            raise ValueError("kappa and tau set the steps of method 'vb'. Choose it, or drop them.")
        if self.method == "batch" and self.batch_size is not None:
            raise ValueError("method 'batch' has no mini-batches. Drop batch_size.")
        return self


KINDS: dict[str, type[ModelSettings]] = {"lda": LdaSettings}
