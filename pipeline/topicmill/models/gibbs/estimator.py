from dataclasses import dataclass
from typing import Any, Self

from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained


@dataclass(eq=False, repr=False, kw_only=True)
class GibbsLDA(TopicModel):
    """LDA by collapsed Gibbs sampling, from the topics of a variational LDA, or of `init`.

    alpha, eta: by default learnt during the burn-in, as `alpha_` and `eta_`.
    burn_in: sweeps before samples are averaged; by default 10, or half of fewer `passes`.
    """

    kind = "gibbs"

    init: Any = None
    alpha: float | None = None
    eta: float | None = None
    burn_in: int | None = None

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.eta_ = trained.model.arrays()["alpha"], trained.mixture.eta
        return super()._adopt(trained)
