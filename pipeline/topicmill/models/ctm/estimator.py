from dataclasses import dataclass
from typing import Any, Self, cast

from topicmill.models.ctm.correlations import Edge, topic_graph
from topicmill.models.ctm.model import Ctm
from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained


@dataclass(eq=False, repr=False, kw_only=True)
class CTM(TopicModel):
    """The correlated topic model. docs/models.md gives the mathematics.

    init: the LDA to start from, whose topic numbers it keeps: an estimator or a stored model's
        path. By default one is trained.
    method: "online", or "batch" for variational EM with converged mean-field E-steps.
    The other arguments are LDA's.

    `correlations_` is K by K, without the negative correlation of shares that sum to 1. `mean_`
    and `covariance_` are those of the centred log-ratios of a document's shares.
    """

    kind = "ctm"

    init: Any = None
    method: str = "online"
    eta: float | None = None
    thin_copies: bool = True

    def graph(self) -> list[Edge]:
        """Pairs of topics that go together, strongest first."""
        return topic_graph(self.correlations_, self.trained_.provenance.documents)

    def _adopt(self, trained: Trained) -> Self:
        model = cast(Ctm, trained.model)
        self.mean_ = model.prior.means[0] - model.prior.means[0].mean()
        self.covariance_, self.correlations_ = model.prior.centred_covariance, model.correlations
        return super()._adopt(trained)
