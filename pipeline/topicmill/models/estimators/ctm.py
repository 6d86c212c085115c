"""The CTM estimator."""

from typing import Any, Self, cast

from topicmill.models.correlations import Edge, correlations, topic_graph
from topicmill.models.ctm import Ctm
from topicmill.models.estimators.base import TopicModel
from topicmill.models.trained import Trained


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

    def __init__(
        self,
        n_components: int | None = None,
        *,
        init: Any = None,
        method: str = "online",
        eta: float | None = None,
        passes: int | None = None,
        thin_copies: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.thin_copies = thin_copies
        self.n_components, self.init, self.method, self.eta = n_components, init, method, eta
        self.passes, self.random_state, self.n_jobs = passes, random_state, n_jobs

    def graph(self) -> list[Edge]:
        """Pairs of topics that go together, strongest first."""
        return topic_graph(self.correlations_, self.trained_.provenance.documents)

    def _adopt(self, trained: Trained) -> Self:
        shares = cast(Ctm, trained.model).shares
        self.mean_ = shares.means[0] - shares.means[0].mean()
        self.covariance_ = shares.centred_covariance
        self.correlations_ = correlations(self.covariance_)
        return super()._adopt(trained)
