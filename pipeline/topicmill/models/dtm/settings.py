from typing import Literal

from pydantic import Field

from topicmill.settings.models import SlicedSettings


class DtmSettings(SlicedSettings):
    """the dynamic topic model"""

    chain_variance: float | None = Field(
        None, ge=1e-6, le=10, description="of a word's log weight, a slice (default: learnt)"
    )
    method: Literal["predictive", "batch"] = Field(
        "predictive",
        description="E-steps on the topics' posterior means, or strict mean-field batch EM",
    )
