from dataclasses import KW_ONLY, dataclass
from typing import Any

from topicmill.models.estimator import TopicModel


@dataclass(eq=False, repr=False)
class PLSA(TopicModel):
    """Probabilistic latent semantic analysis, by tempered EM.

    temper: the E-step's exponent, of which 1 is plain EM; by default lowered while that helps.
    """

    kind = "plsa"

    n_components: int | None = None
    _: KW_ONLY
    temper: float | None = None
    eta: float | None = None
    passes: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None
