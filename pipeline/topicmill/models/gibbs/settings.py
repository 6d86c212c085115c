from pydantic import Field

from topicmill.settings.models import ModelSettings


class GibbsSettings(ModelSettings):
    """LDA by collapsed Gibbs sampling"""

    eta: float | None = Field(None, ge=1e-6, le=1e6, description="prior on words (default: learnt)")
    alpha: float | None = Field(
        None, ge=1e-6, le=1e6, description="prior on topics (default: learnt)"
    )
    burn_in: int | None = Field(
        None,
        ge=0,
        description="sweeps before samples are averaged (default: 10, or half of fewer passes)",
    )
