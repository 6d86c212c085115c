from typing import Literal

from pydantic import Field

from topicmill.settings.models import ChainSettings


class CtmSettings(ChainSettings):
    """the correlated topic model"""

    method: Literal["online", "batch"] = Field(
        "online", description="mini-batches, or batch EM with converged E-steps"
    )
