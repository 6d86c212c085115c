from dataclasses import dataclass

from topicmill.models.estimator import TopicModel


@dataclass(eq=False, repr=False, kw_only=True)
class PLSA(TopicModel):
    """Probabilistic latent semantic analysis, by tempered EM.

    temper: the E-step's exponent, of which 1 is plain EM; by default lowered while that helps.
    """

    kind = "plsa"

    temper: float | None = None
    eta: float | None = None
