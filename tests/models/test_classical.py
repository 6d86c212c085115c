from itertools import islice

import numpy as np
import pytest
from scipy.sparse.linalg import svds

import planted
from shards_for_tests import random_counts
from topicmill import CTM, DTM, HDP, LDA, LSA, PLSA, GibbsLDA, TopicmillError, open_model
from topicmill.models.data.documents import from_matrix
from topicmill.models.plsa.learner import PlsaLearner
from topicmill.models.plsa.model import TRAINING_SWEEPS
from topicmill.models.plsa.settings import PlsaSettings
from topicmill.models.training import loop
from topicmill.models.training.learner import Setup
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads


def plsa_steps(counts, temper):
    """Yields (counts in the learner's order, theta, beta), from the start on."""
    documents = from_matrix(counts, hold_out=False)
    learner = PlsaLearner(
        PlsaSettings(topics=4, temper=temper), Setup(documents, None, WarmStart(), Threads(1))
    )
    dense, steps = (
        documents.matrix(range(len(documents))).toarray(),
        loop.steps_from(learner, documents, Threads(1)),
    )
    while True:
        beta = learner.model.counts.smoothed(1e-12).astype(float)
        yield dense, planted.unit_rows(learner.theta[:, :4].astype(float)), planted.unit_rows(beta)
        next(steps)


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_plsa_likelihood_never_falls_without_tempering(seed):
    counts = planted.lda_corpus(seed, 4, 200, n_terms=300).counts
    states = islice(plsa_steps(counts, 1.0), 30)
    rises = np.diff([(dense * np.log(theta @ beta)).sum() for dense, theta, beta in states])
    assert rises.min() > 0


def test_a_tempered_step_matches_float64():
    steps = plsa_steps(random_counts(np.random.default_rng(0))[1:], 0.8)
    dense, theta, beta = next(steps)
    for _ in range(TRAINING_SWEEPS):
        joint = (theta[:, :, None] * beta) ** 0.8
        expected = dense[:, None] * joint / joint.sum(axis=1, keepdims=True)
        theta = planted.unit_rows(expected.sum(axis=2))
    _, found_theta, found_beta = next(steps)
    np.testing.assert_allclose(found_theta, theta, atol=1e-5)
    np.testing.assert_allclose(found_beta, planted.unit_rows(expected.sum(axis=0)), atol=1e-5)


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_plsa_recovers_planted_topics(seed):
    truth = planted.lda_corpus(seed, 8, n_documents=2400)
    model = PLSA(8, random_state=seed).fit(truth.counts)
    assert planted.match(truth.topics, model.components_)[1].min() >= planted.RECOVERED
    assert model.trained_.model.temper < 1


def test_tfidf_is_the_stated_formula(stored_corpus):
    counts = stored_corpus.to_scipy().toarray()
    idf = np.log(len(counts) / (counts > 0).sum(axis=0))
    expected = np.where(counts > 0, (1 + np.log(counts.clip(1))) * idf, 0)
    np.testing.assert_allclose(stored_corpus.tfidf().toarray(), expected)


def test_lsa_matches_scipy(stored_corpus, monkeypatch):
    monkeypatch.setattr("topicmill.models.lsa.solver._SHARD_NNZ", 5000)
    model, weights = LSA(20).fit(stored_corpus), stored_corpus.tfidf()
    _, values, vectors = svds(weights, 20, random_state=0)
    np.testing.assert_allclose(model.singular_values_, values[::-1], 0.01)
    assert np.abs((vectors[::-1] * model.components_).sum(axis=1))[:5].min() > 0.999
    np.testing.assert_allclose(
        model.transform(stored_corpus), weights @ model.components_.T, atol=1e-9
    )


def test_lsa_of_too_low_a_rank():
    model = LSA(3).fit(np.tile(np.eye(2, 6), (4, 1)))
    np.testing.assert_allclose(model.singular_values_, [2 * np.log(2), 2 * np.log(2), 0], atol=1e-3)
    with pytest.raises(TopicmillError, match="no 7 directions"):
        LSA(7).fit(np.eye(6))


@pytest.mark.parametrize("seed", planted.SEEDS)
@pytest.mark.parametrize("n_topics", [5, 20, 50])
def test_hdp_finds_the_planted_number(n_topics, seed):
    truth = planted.lda_corpus(seed, n_topics, 300 * n_topics)
    model = HDP(random_state=seed).fit(truth.counts)
    assert abs(model.n_components_ - n_topics) <= 0.2 * n_topics
    assert (planted.match(truth.topics, model.components_)[1] >= planted.RECOVERED).mean() >= 0.95


def test_hdp_starts_the_ctm_and_dtm(stored_corpus):
    start = HDP().fit(stored_corpus)
    assert CTM(init=start).fit(stored_corpus).components_.shape == start.components_.shape
    assert DTM(init=start).fit(stored_corpus).components_.shape[1:] == start.components_.shape


@pytest.mark.parametrize("estimator", [GibbsLDA(5, passes=4), PLSA(5), LSA(5), HDP()], ids=str)
def test_a_saved_model_answers_as_before(estimator, stored_corpus, planted_texts, tmp_path):
    estimator.fit(stored_corpus).save(tmp_path / "model")
    opened = open_model(tmp_path / "model")
    assert (
        opened.get_params() == estimator.get_params()
        and opened.top_words() == estimator.top_words()
    )
    assert np.array_equal(opened.transform(planted_texts), estimator.transform(planted_texts))


@pytest.mark.parametrize("estimator", [GibbsLDA, PLSA, LSA, HDP])
@pytest.mark.parametrize("counts", [[[3]], [[1, 0], [0, 0], [2, 5]]])
def test_tiny_corpora(estimator, counts):
    assert np.isfinite(estimator().fit_transform(counts)).all()


@pytest.mark.parametrize("method", ["collapsed", "vb"])
def test_seed_words_choose_the_first_topics(method):
    truth = planted.lda_corpus(0, 8, n_documents=2400)
    groups = [
        np.argsort(-truth.topics[k] / truth.topics.sum(0) ** 0.5)[:3].tolist() for k in (7, 2)
    ]
    model = LDA(8, method=method, seed_words=groups).fit(truth.counts)
    order, cosines = planted.match(truth.topics, model.components_)
    assert (order[7], order[2]) == (0, 1) and cosines.min() >= planted.RECOVERED


def test_seed_words_stay_together_and_must_be_terms(stored_corpus):
    first, second = (words[0] for words in LDA(5).fit(stored_corpus).top_words()[:2])
    model = LDA(5, seed_words=[f"{first.upper()}, {second}"]).fit(stored_corpus)
    assert {first, second} <= set(model.top_words()[0])
    with pytest.raises(TopicmillError, match="'absent' is not a term"):
        LDA(5, seed_words=[["absent"]]).fit(stored_corpus)
    with pytest.raises(TopicmillError, match="K is 1"):
        LDA(1, seed_words=[first, second]).fit(stored_corpus)
