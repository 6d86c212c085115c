from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError
from topicmill.models.data.inputs import Data
from topicmill.models.estimator import TopicModel, texts_of
from topicmill.models.fitting import Fitting, fit_more
from topicmill.runtime.current import current_workers
from topicmill.runtime.progress import log


@dataclass(eq=False, repr=False, kw_only=True)
class LDA(TopicModel):
    """Latent Dirichlet allocation. docs/models.md gives the mathematics.

    n_components: the number of topics, K. By default it follows the number of documents.
    thin_copies: in a very large corpus, train on a tenth of each run of near copies.
    method: "collapsed" (online CVB0), "vb" (Hoffman's online update) or "batch" (variational EM).
    alpha: the prior on a document's topics; by default learnt, and asymmetric.
    eta: the prior on a topic's words; by default 1/K, kept within 0.01 and 0.1.
    kappa, tau: "vb" takes steps of (tau + t)^-kappa; by default 0.5 and 1.
    batch_size: documents in a mini-batch; by default growing, or 1,000 for "vb".
    passes: over the corpus; by default until the validation perplexity stops improving.
    seed_words: lists of words (or of column numbers) to anchor topics 0, 1 ... on.
    n_jobs: threads to use when no Dask client is active; by default all cores.

    `components_` is K by terms, each row proportional to p(word | topic).
    """

    kind = "lda"

    method: str = "collapsed"
    alpha: float | None = None
    eta: float | None = None
    kappa: float | None = None
    tau: float | None = None
    batch_size: int | None = None
    seed_words: Any = None
    thin_copies: bool = True

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Take one pass over X, as further documents of a corpus that arrives in pieces."""
        if self.method == "batch":
            raise TopicmillError("method 'batch' needs all documents at once. Use fit.")
        settings, workers = self._settings(), current_workers(self.n_jobs)
        before = getattr(self, "_trained", None)
        data = self._data(X, workers) if before else Data.of(X, workers, hold_out=False)
        if (
            before
            and (texts := texts_of(X))
            and (unknown := before.vectorizer.unknown_words(texts))
        ):
            log.warning(
                "lda: partial_fit ignores %s words (%s tokens) that the model lacks, such as %s. "
                "To learn new words, ingest all the texts and fit again.",
                f"{len(unknown):,}",
                f"{unknown.total():,}",
                ", ".join(word for word, _ in unknown.most_common(5)),
            )
        return self._adopt(fit_more(Fitting(self.kind, data, settings, workers), before))

    @property
    def alpha_(self) -> NDArray[np.float64]:
        """The prior on a document's topics: (K,)."""
        return self.trained_.model.arrays()["alpha"]
