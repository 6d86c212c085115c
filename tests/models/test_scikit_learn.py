import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import planted
from topicmill import CTM, DTM, HDP, LDA, LSA, PLSA, GibbsLDA
from topicmill.models.data.documents import checked_counts


class DatedByRow(DTM):
    """The checks cannot pass times."""

    def fit(self, X, y=None, times=None):
        return super().fit(X, y, times=0)


class RoundedUp(GibbsLDA):
    """The checks' data are fractions, which cannot be sampled."""

    def fit(self, X, y=None):
        return super().fit(checked_counts(X).ceil())


@parametrize_with_checks(
    [cls(2, passes=2) for cls in (LDA, CTM, DatedByRow, RoundedUp, PLSA, HDP, LSA)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [LDA, CTM, DTM])
def test_a_search_over_a_pipeline_finds_the_number_of_topics(estimator):
    truth = planted.lda_corpus(0, n_topics=4, n_documents=300, n_terms=300)
    name = estimator.__name__.lower()
    pipeline = make_pipeline(CountVectorizer(), estimator(passes=3), LogisticRegression())
    search = GridSearchCV(pipeline, {f"{name}__n_components": [1, 4]}, cv=2, error_score="raise")
    times = {"dtm__times": np.arange(300) % 3} if estimator is DTM else {}
    search.fit(planted.as_texts(truth.counts), truth.theta.argmax(axis=1), **times)
    assert search.best_params_ == {f"{name}__n_components": 4}
    assert search.best_score_ > 0.8


def test_a_search_needs_no_labels():
    counts = planted.lda_corpus(0, n_topics=4, n_documents=300, n_terms=300).counts
    search = GridSearchCV(LDA(), {"n_components": [1, 4, 60]}, cv=2).fit(counts)
    assert search.best_params_ == {"n_components": 4}
