from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained


@dataclass(eq=False, repr=False)
class GibbsLDA(TopicModel):
    """LDA by collapsed Gibbs sampling, from the topics of a variational LDA, or of `init`.

    alpha, eta: by default learnt during the burn-in, as `alpha_` and `eta_`.
    burn_in: sweeps before samples are averaged; by default 10, or half of fewer `passes`.
    """

    kind = "gibbs"

    n_components: int | None = None
    _: KW_ONLY
    init: Any = None
    alpha: float | None = None
    eta: float | None = None
    burn_in: int | None = None
    passes: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.eta_ = trained.model.arrays()["alpha"], trained.mixture.eta
        return super()._adopt(trained)
