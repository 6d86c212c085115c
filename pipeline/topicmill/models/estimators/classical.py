"""The estimators to hold LDA against. Arguments not described here are LDA's."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from topicmill.models.estimators.base import TopicModel
from topicmill.models.lsa import Lsa
from topicmill.models.schedule import blocks_of
from topicmill.models.trained import Trained
from topicmill.runtime.workers import current_workers
from topicmill.store.weights import tfidf_matrix


class GibbsLDA(TopicModel):
    """LDA by collapsed Gibbs sampling, from the topics of a variational LDA, or of `init`.

    alpha, eta: by default learnt during the burn-in, as `alpha_` and `eta_`.
    burn_in: sweeps before samples are averaged; by default 10, or half of fewer `passes`.
    """

    kind = "gibbs"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        init: Any = None,
        alpha: float | None = None,
        eta: float | None = None,
        burn_in: int | None = None,
        passes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.init, self.alpha, self.eta = n_components, init, alpha, eta
        self.burn_in, self.passes = burn_in, passes
        self.random_state, self.n_jobs = random_state, n_jobs

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.eta_ = trained.model.arrays()["alpha"], trained.model.eta
        return super()._adopt(trained)


class PLSA(TopicModel):
    """Probabilistic latent semantic analysis, by tempered EM.

    temper: the E-step's exponent, of which 1 is plain EM; by default lowered while that helps.
    """

    kind = "plsa"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        temper: float | None = None,
        eta: float | None = None,
        passes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.temper, self.eta, self.passes = n_components, temper, eta, passes
        self.random_state, self.n_jobs = random_state, n_jobs


class HDP(TopicModel):
    """The hierarchical Dirichlet process. It finds `n_components_`, up to `n_components`."""

    kind = "hdp"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        eta: float | None = None,
        passes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.eta, self.passes = n_components, eta, passes
        self.random_state, self.n_jobs = random_state, n_jobs

    def _adopt(self, trained: Trained) -> Self:
        self.alpha_, self.n_components_ = trained.model.arrays()["alpha"], trained.model.n_topics
        return super()._adopt(trained)


class LSA(TopicModel):
    """Latent semantic analysis of counts: the truncated SVD of (1 + log f) * log(N / df).

    `components_` are the right singular vectors, beside `singular_values_`. `transform` gives
    signed coordinates along them, which do not sum to 1.
    """

    kind = "lsa"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        passes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.passes = n_components, passes
        self.random_state, self.n_jobs = random_state, n_jobs

    def _transform(self, X: Any, times: Any) -> NDArray[np.float64]:
        model, workers = cast(Lsa, self.trained_.model), current_workers(self.n_jobs)
        data, vectors = self._data(X, workers), model.vectors.astype(np.float64)
        self._note_empty(data, "coordinates of zero")
        documents = data.documents
        coordinates = np.empty((len(documents), model.n_topics))
        for part in blocks_of(documents, range(len(documents))):
            weights = tfidf_matrix(documents.matrix(part), model.idf)
            coordinates[documents.order[part.start : part.stop]] = weights @ vectors
        return coordinates

    def _adopt(self, trained: Trained) -> Self:
        self.singular_values_ = cast(Lsa, trained.model).singular_values
        return super()._adopt(trained)
