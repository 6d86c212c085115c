from collections import Counter
from itertools import islice, product

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import chisquare

import planted
from topicmill import LDA, GibbsLDA, TopicmillError
from topicmill.models.data.documents import from_matrix
from topicmill.models.gibbs.learner import GibbsLearner
from topicmill.models.gibbs.settings import GibbsSettings
from topicmill.models.training import loop
from topicmill.models.training.learner import Setup
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads

ALPHA, ETA = 0.4, 0.3


def log_joint(topics, owners, terms, n_topics):
    by_document, by_term = np.zeros((2, n_topics)), np.zeros((3, n_topics))
    np.add.at(by_document, (owners, topics), 1)
    np.add.at(by_term, (terms, topics), 1)
    words = gammaln(by_term + ETA).sum() - gammaln(by_term.sum(axis=0) + 3 * ETA).sum()
    return gammaln(by_document + ALPHA).sum() + words


@pytest.mark.parametrize(
    ("n_topics", "counts"), [(2, [[2, 1, 0], [0, 1, 1]]), (18, [[1, 0, 0], [1, 0, 0]])]
)
def test_samples_match_the_enumerated_posterior(n_topics, counts):
    documents, start = from_matrix(counts, hold_out=False), LDA(n_topics, passes=1).fit(counts)
    settings = GibbsSettings(alpha=ALPHA, eta=ETA)
    learner = GibbsLearner(
        settings, Setup(documents, start.trained_.model, WarmStart(), Threads(1))
    )
    entries = documents.matrix(range(2)).tocoo()
    owners, terms = (np.repeat(index, entries.data) for index in entries.coords)
    states = list(product(range(n_topics), repeat=len(terms)))
    exact = planted.unit_rows(np.exp([log_joint(list(z), owners, terms, n_topics) for z in states]))
    sweeps = islice(loop.steps_from(learner, documents, Threads(1)), 21, 16_020, 2)
    seen = Counter(tuple(learner.assignments) for _ in sweeps)
    expected, found = 8000 * exact, np.array([seen[state] for state in states])
    assert found.sum() == 8000
    assert chisquare(found, expected).pvalue > 0.001
    assert chisquare(found).pvalue < 1e-6  # so many samples do tell this posterior from a flat one


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_planted_topics_and_priors_are_recovered(seed):
    truth = planted.lda_corpus(seed, 8, n_documents=2400)
    model = GibbsLDA(8, random_state=seed, passes=20).fit(truth.counts)
    order, cosines = planted.match(truth.topics, model.components_)
    assert cosines.min() >= planted.RECOVERED
    assert np.corrcoef(model.alpha_[order], truth.alpha)[0, 1] > 0.9
    assert model.eta_ > 0.15  # it starts at 0.1, and these topics are dense


def test_the_average_keeps_every_token_and_is_not_one_sample():
    counts = planted.lda_corpus(0, 3, 60, n_terms=200).counts.toarray()
    counts[0], counts[1, 3] = 0, 70_000
    model = GibbsLDA(3, eta=0.5, burn_in=2, passes=6).fit(counts)
    average = model.components_ - 0.5
    np.testing.assert_allclose(average.sum(axis=0), counts.sum(axis=0), 1e-5, 1e-4)
    assert set((average % 1).round(2).ravel() % 1) == {0, 0.25, 0.5, 0.75}


def test_fractional_counts_are_refused():
    with pytest.raises(TopicmillError, match="whole counts"):
        GibbsLDA(2).fit([[0.5, 1], [1, 1]])
