"""What all the estimators do."""

from __future__ import annotations

import os
import warnings
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from topicmill.errors import TopicmillError
from topicmill.models.data.inputs import Data, column_names
from topicmill.models.data.terms import Terms
from topicmill.models.data.timeline import Times
from topicmill.models.fitting import Fitting, fit
from topicmill.models.inference.completion import deal_tokens, log_likelihoods
from topicmill.models.inference.transform import transform
from topicmill.models.kinds import KINDS
from topicmill.models.trained.record import KIND, Trained
from topicmill.models.trained.summary import model_html, topic_names
from topicmill.models.trained.words import top_words
from topicmill.runtime.current import current_workers
from topicmill.runtime.progress import log, progress
from topicmill.runtime.workers import Workers
from topicmill.settings.models import ModelSettings

_SETTING_OF = {"n_components": "topics", "random_state": "seed"}


@dataclass(eq=False, repr=False)
class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """X is a corpus, or a matrix or DataFrame of counts. Results follow the order of its rows."""

    kind: ClassVar[str]

    n_components: int | None = None
    _: KW_ONLY
    passes: int | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, None)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each document's topic shares. X may be a list of texts, after fitting to a corpus."""
        return self._transform(X, None)

    @available_if(lambda self: KINDS[self.kind].has_shares)
    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of half of each document's tokens, given the other half.

        That is minus the logarithm of the perplexity. A DTM is scored averaged over time.
        """
        model, workers = self.trained_.mixture, current_workers(self.n_jobs)
        documents, known = self._data(X, workers).documents, model.counts.values.sum(axis=1) > 0
        total = tokens = 0.0
        for part in documents.pieces(range(len(documents))):
            seen, hidden = deal_tokens(documents.matrix(part), known)
            total += log_likelihoods(model, seen, hidden, None, workers.central).sum()
            tokens += hidden.sum()
        return float(total / tokens) if tokens else float("nan")

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's likeliest terms."""
        check_is_fitted(self)
        return [[word for word, _ in topic] for topic in top_words(self.trained_, n)]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the model at a path or an fsspec URL, for `open_model` and the command line."""
        from topicmill.models.trained.names import own_names, report_left
        from topicmill.store.output import drafting, is_finished

        check_is_fitted(self)
        recipe = {"model": self.kind, "corpus": None, "fit": self.trained_.fingerprint}
        if not is_finished(path, KIND, recipe, overwrite=overwrite):
            with drafting(path, KIND, recipe) as draft:
                self.trained_.write(draft)
                report_left(own_names(os.fspath(path)), os.fspath(path))
        self._stored(path)

    @property
    def stored_at(self) -> str | None:
        """Where the model was opened or last saved, and so where its names and shares are."""
        return getattr(self, "_path", None)

    @property
    def trained_(self) -> Trained:
        check_is_fitted(self)
        return self._trained

    @cached_property
    def components_(self) -> NDArray[np.float32]:
        return self.trained_.model.components

    @property
    def vocabulary_(self) -> list[str]:
        return self.trained_.vocabulary

    @property
    def topic_shares_(self) -> NDArray[np.float64]:
        """Each topic's share of the training tokens."""
        return self.trained_.model.topic_shares

    @property
    def validation_curve_(self) -> list[tuple[float, float]]:
        """(passes, perplexity) at each check during training."""
        return [(check.passes, check.perplexity) for check in self.trained_.history.curve]

    def _fit(self, X: Any, times: Any) -> Self:
        settings, workers = self._settings(), current_workers(self.n_jobs)
        job = Fitting(self.kind, Data.of(X, workers), settings, workers)
        return self._adopt(fit(job, self._start(X), times))

    def _start(self, X: Any) -> Trained | None:
        """The model that `init` names. An unfitted estimator, such as a clone, is fitted first."""
        init = getattr(self, "init", None)
        if not isinstance(init, TopicModel):
            return None if init is None else Trained.read(init)
        return (init if hasattr(init, "trained_") else clone(init).fit(X)).trained_

    def _transform(self, X: Any, times: Any) -> NDArray[np.float64]:
        model, workers = self.trained_.mixture, current_workers(self.n_jobs)
        data = self._data(X, workers)
        self._note_empty(data, "the prior's shares here, and zeros from infer and in exports")
        with progress("topic shares", len(data.documents), "documents") as advance:
            return transform(model, data.documents, self._times(data, times), workers, advance)

    def _times(self, data: Data, given: Any) -> Times | None:
        return None

    def _note_empty(self, data: Data, result: str) -> None:
        if n_empty := np.count_nonzero(np.diff(data.documents.offsets) == 0):
            counts = f"{n_empty:,} of {len(data.documents):,}"
            log.warning(
                "%s: %s documents have no known word, and get %s", self.kind, counts, result
            )

    def _settings(self) -> ModelSettings:
        values = {_SETTING_OF.get(name, name): value for name, value in vars(self).items()}
        if not isinstance(self.random_state, Integral):
            values["seed"] = check_random_state(self.random_state).randint(2**31)
        fields = KINDS[self.kind].settings.model_fields
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        return KINDS[self.kind].settings.parse(
            {name: plain[name] for name in fields if name in plain}
        )

    @classmethod
    def _of(cls, trained: Trained) -> Self:
        name_of = {setting: name for name, setting in _SETTING_OF.items()}
        settings = {name_of.get(name, name): value for name, value in trained.settings}
        accepted = cls._get_param_names()
        return cls(**{k: v for k, v in settings.items() if k in accepted and v != ()})._adopt(
            trained
        )

    def _adopt(self, trained: Trained) -> Self:
        self._trained, self._path = trained, cast(str | None, None)
        self.__dict__.pop("components_", None)
        self.n_features_in_, self._n_features_out = trained.n_terms, trained.model.n_topics
        if trained.feature_names:
            self.feature_names_in_ = np.array(trained.feature_names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _data(self, X: Any, workers: Workers) -> Data:
        """Documents for the fitted model, with none held out."""
        texts, trained = texts_of(X), self.trained_
        if names := column_names(X):  # first, since the wrong columns may hold anything
            trained.require_terms(Terms(None, len(names), feature_names=names))
        data = Data.of(X if texts is None else trained.count(texts), workers, hold_out=False)
        trained.require_terms(data.terms)
        if trained.feature_names and not data.terms.names:  # as scikit-learn words it
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names",
                stacklevel=4,
            )
        return data

    def _stored(self, path: str | os.PathLike[str]) -> Self:
        from topicmill.store.location import Location

        self._path = Location(path).url
        return self

    def _html_repr(self) -> str:
        """What scikit-learn's `_repr_html_` shows: once fitted, the topics."""
        if not hasattr(self, "_trained"):
            return super()._html_repr()
        return model_html(self._trained, topic_names(self._trained, self.stored_at))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def open_model(path: str | os.PathLike[str]) -> TopicModel:
    """Open a stored model, at a path or an fsspec URL, as its fitted estimator."""
    trained = Trained.read(path)
    return KINDS[trained.kind].load("estimator")._of(trained)._stored(path)


def texts_of(X: Any) -> list[str] | None:
    """X's texts, unless it is counts. A missing text is an empty one, so that no row shifts."""
    if isinstance(X, str):
        raise TopicmillError("X is one string. Pass a list of texts.")
    if not (isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1):
        return None
    others = [item for item in X if not isinstance(item, str)]
    if len(others) == len(X) or not all(pd.isna(item) is True for item in others):
        return None
    return [item if isinstance(item, str) else "" for item in X]
