"""The models as scikit-learn estimators."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from topicmill.errors import TopicmillError
from topicmill.models.fitting import Data, fit, fit_more
from topicmill.models.inference import infer_shares
from topicmill.models.trained import KIND, Trained
from topicmill.models.words import top_words
from topicmill.runtime.workers import Workers, current_workers
from topicmill.settings.models import KINDS, ModelSettings

_SETTING_OF = {"n_components": "topics", "random_state": "seed"}


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What all the estimators do. X is a corpus, or a matrix of counts, documents by terms."""

    kind: ClassVar[str]
    random_state: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        settings, workers = self._settings(), current_workers(self.n_jobs)
        return self._adopt(fit(self.kind, Data.of(X, workers), settings, workers))

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each document's topic shares. X may be a list of texts, after fitting to a corpus."""
        workers = current_workers(self.n_jobs)
        return infer_shares(self.trained_.model, self._data(X, workers).documents, workers)

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's likeliest terms."""
        check_is_fitted(self)
        return [[word for word, _ in topic] for topic in top_words(self.trained_, n)]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the model at a path or an fsspec URL, for `open_model` and the command line."""
        from topicmill.store.output import drafting, is_finished

        check_is_fitted(self)
        recipe = {"model": self.kind, "corpus": None, "fit": self.trained_.fingerprint}
        if not is_finished(path, KIND, recipe, overwrite=overwrite):
            with drafting(path, KIND, recipe) as draft:
                self.trained_.write(draft)

    @property
    def trained_(self) -> Trained:
        check_is_fitted(self)
        return self._trained

    @property
    def vocabulary_(self) -> list[str]:
        return self.trained_.vocabulary

    @property
    def topic_shares_(self) -> NDArray[np.float64]:
        """Each topic's share of the training tokens."""
        return self.trained_.model.counts.topic_shares

    @property
    def validation_curve_(self) -> list[tuple[float, float]]:
        """(passes, perplexity) at each check during training."""
        return [(check.passes, check.perplexity) for check in self.trained_.history.curve]

    def _settings(self) -> ModelSettings:
        values = {_SETTING_OF.get(name, name): value for name, value in vars(self).items()}
        if not isinstance(self.random_state, Integral):
            values["seed"] = check_random_state(self.random_state).randint(2**31)
        fields = KINDS[self.kind].model_fields
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        return KINDS[self.kind].parse({name: plain[name] for name in fields})

    def _adopt(self, trained: Trained) -> Self:
        self._trained = trained
        self.components_ = trained.model.components
        self.n_features_in_, self._n_features_out = trained.n_terms, trained.model.n_topics
        return self

    def _data(self, X: Any, workers: Workers) -> Data:
        """Documents for the fitted model, with none held out."""
        if isinstance(X, str):
            raise TopicmillError("X is one string. Pass a list of texts.")
        is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
        if is_flat and len(X := list(X)) and all(isinstance(text, str) for text in X):
            X = self.trained_.count(X)
        data = Data.of(X, workers, hold_out=False)
        data.require_terms_of(self.trained_)
        return data

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class LDA(TopicModel):
    """Latent Dirichlet allocation. docs/models.md gives the mathematics.

    n_components: the number of topics, K. By default it follows the number of documents.
    method: "collapsed" (online CVB0), "vb" (Hoffman's online update) or "batch" (variational EM).
    alpha: the prior on a document's topics; by default learnt, and asymmetric.
    eta: the prior on a topic's words; by default 1/K, kept within 0.01 and 0.1.
    kappa, tau: "vb" takes steps of (tau + t)^-kappa; by default 0.5 and 1.
    batch_size: documents in a mini-batch; by default growing, or 1,000 for "vb".
    passes: over the corpus; by default until the validation perplexity stops improving.
    n_jobs: threads to use when no Dask client is active; by default all cores.

    `components_` is K by terms, each row proportional to p(word | topic).
    """

    kind = "lda"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "collapsed",
        alpha: float | None = None,
        eta: float | None = None,
        kappa: float | None = None,
        tau: float | None = None,
        batch_size: int | None = None,
        passes: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.method, self.alpha, self.eta = n_components, method, alpha, eta
        self.kappa, self.tau, self.batch_size, self.passes = kappa, tau, batch_size, passes
        self.random_state, self.n_jobs = random_state, n_jobs

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Take one pass over X, as further documents of a corpus that arrives in pieces."""
        if self.method == "batch":
            raise TopicmillError("method 'batch' needs all documents at once. Use fit.")
        settings, workers = self._settings(), current_workers(self.n_jobs)
        before = getattr(self, "_trained", None)
        data = self._data(X, workers) if before else Data.of(X, workers, hold_out=False)
        return self._adopt(fit_more(self.kind, data, settings, workers, before))

    @property
    def alpha_(self) -> NDArray[np.float64]:
        """The prior on a document's topics: (K,)."""
        return self.trained_.model.arrays()["alpha"]


def open_model(path: str | os.PathLike[str]) -> TopicModel:
    """Open a stored model, at a path or an fsspec URL, as its fitted estimator."""
    trained = Trained.read(path)
    estimator = next(cls for cls in TopicModel.__subclasses__() if cls.kind == trained.kind)
    name_of = {setting: name for name, setting in _SETTING_OF.items()}
    settings = {name_of.get(name, name): value for name, value in trained.settings}
    return estimator(**settings)._adopt(trained)
