from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained


@dataclass(eq=False, repr=False)
class HDP(TopicModel):
    """The hierarchical Dirichlet process. It finds `n_components_`, up to `n_components`."""

    kind = "hdp"

    n_components: int | None = None
    _: KW_ONLY
    eta: float | None = None
    passes: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.n_components_ = trained.model.arrays()["alpha"], trained.model.n_topics
        return super()._adopt(trained)
