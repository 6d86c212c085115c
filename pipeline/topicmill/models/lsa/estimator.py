from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from topicmill.models.estimator import TopicModel
from topicmill.models.lsa.model import Lsa
from topicmill.models.trained.record import Trained
from topicmill.runtime.current import current_workers
from topicmill.store.weights import tfidf_matrix


@dataclass(eq=False, repr=False, kw_only=True)
class LSA(TopicModel):
    """Latent semantic analysis of counts: the truncated SVD of (1 + log f) * log(N / df).

    `components_` are the right singular vectors, beside `singular_values_`. `transform` gives
    signed coordinates along them, which do not sum to 1.
    """

    kind = "lsa"

    def _transform(self, X: Any, times: Any) -> NDArray[np.float64]:
        model, workers = cast(Lsa, self.trained_.model), current_workers(self.n_jobs)
        data, vectors = self._data(X, workers), model.vectors.astype(np.float64)
        self._note_empty(data, "coordinates of zero")
        documents = data.documents
        coordinates = np.empty((len(documents), model.n_topics))
        for part in documents.pieces(range(len(documents))):
            weights = tfidf_matrix(documents.matrix(part), model.idf)
            coordinates[documents.order[part.start : part.stop]] = weights @ vectors
        return coordinates

    def _adopt(self, trained: Trained) -> Self:
        self.singular_values_ = cast(Lsa, trained.model).singular_values
        return super()._adopt(trained)
