from dataclasses import dataclass
from typing import Self

from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained


@dataclass(eq=False, repr=False, kw_only=True)
class HDP(TopicModel):
    """The hierarchical Dirichlet process. It finds `n_components_`, up to `n_components`."""

    kind = "hdp"

    eta: float | None = None

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.n_components_ = trained.model.arrays()["alpha"], trained.model.n_topics
        return super()._adopt(trained)
