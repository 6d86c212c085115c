from pydantic import Field

from topicmill.settings.models import ModelSettings


class PlsaSettings(ModelSettings):
    """probabilistic latent semantic analysis, by tempered EM"""

    temper: float | None = Field(
        None,
        gt=0,
        le=1,
        description="the E-step's exponent; 1 is plain EM (default: by validation)",
    )
