from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from topicmill.models.data.inputs import Data
from topicmill.models.data.timeline import Times
from topicmill.models.dtm import trajectories
from topicmill.models.dtm.model import Dtm
from topicmill.models.estimator import TopicModel
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import top_words


@dataclass(eq=False, repr=False, kw_only=True)
class DTM(TopicModel):
    """The dynamic topic model. docs/models.md gives the mathematics.

    period: a slice's length, such as "year" or "6 months", or a number if the times are numbers.
    slices: instead, this many slices of equal numbers of documents. By default dates are cut into
        at most 30 round periods, and each distinct number is a slice if there are at most 100.
    chain_variance: of a word's log weight from one slice to the next; by default learnt.
    init: the LDA to start from, whose topic numbers it keeps: an estimator or a stored model's
        path. By default one is trained.
    method: "predictive", or "batch" for strict mean-field EM.
    The other arguments are LDA's.

    `components_` is slices by K by terms, and `prevalence_` slices by K; their rows sum to 1.
    `components_` is built when it is first read, and is far larger than the model.
    `slice_starts_` has each slice's first time, and `chain_variance_` a variance for each topic.
    """

    kind = "dtm"

    period: str | float | None = None
    slices: int | None = None
    chain_variance: float | None = None
    init: Any = None
    method: str = "predictive"
    eta: float | None = None
    thin_copies: bool = True

    def fit(self, X: Any, y: Any = None, times: Any = None) -> Self:
        """times: a number or date for each row of X, sorted or not; by default the corpus's own."""
        return self._fit(X, times)

    def transform(self, X: Any, times: Any = None) -> NDArray[np.float64]:
        """Topic shares at `times`: one for each row, or one for all.

        If the slices follow page ids, a time is like "id 123".
        A document with no time gets its shares under the topics averaged over time.
        """
        return self._transform(X, times)

    def fit_transform(self, X: Any, y: Any = None, times: Any = None) -> NDArray[np.float64]:
        return self.fit(X, times=times).transform(X, times)

    def top_words(self, n: int = 10, time: Any = None) -> list[list[str]]:
        """Each topic's likeliest terms at a `time`, or over all time."""
        rows = None if time is None else self._dtm.at(trajectories.slice_at(self._dtm, time))
        return [[word for word, _ in topic] for topic in top_words(self.trained_, n, rows)]

    def word_path(self, word: str | int, topic: int | None = None) -> pd.DataFrame:
        """A word's probability in each slice, in one topic or overall, with a band and counts."""
        topic = topic and self.trained_.topic(topic)
        path = trajectories.word_path(self._dtm, self.trained_.term(word), topic)
        columns = vars(path) | {"documents": self._dtm.slice_counts.documents}
        return pd.DataFrame(columns, pd.Index(self.slice_starts_, name="start"))

    def trends(self, topic: int, n: int = 10) -> tuple[list[str], list[str]]:
        """The words that rise most in a topic, and those that fall most."""
        vocabulary = self.vocabulary_
        rising, falling = trajectories.trends(self._dtm, self.trained_.topic(topic), n)
        return [vocabulary[term] for term in rising], [vocabulary[term] for term in falling]

    def _times(self, data: Data, given: Any) -> Times | None:
        own = data.corpus.time_kind if data.corpus else None
        return data.times(given) if given is not None or self._dtm.timeline.can_place(own) else None

    @property
    def _dtm(self) -> Dtm:
        return cast(Dtm, self.trained_.model)

    def _adopt(self, trained: Trained) -> Self:
        model = cast(Dtm, trained.model)
        self.slice_starts_, self.prevalence_ = model.timeline.shown_starts, model.prevalence
        self.chain_variance_ = model.drift.words
        return super()._adopt(trained)
