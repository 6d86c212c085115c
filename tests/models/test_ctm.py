import numpy as np
import pytest
from sklearn.base import clone

import planted
from topicmill import CTM, LDA, TopicmillError, open_model
from topicmill.models.ctm.correlations import correlations


def centred_correlations(covariance):
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    centred = centring @ covariance @ centring
    return centred / np.sqrt(np.outer(centred.diagonal(), centred.diagonal()))


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_planted_correlations_are_recovered(seed):
    truth, covariance = planted.ctm_corpus(seed, correlated=True)
    model = CTM(12, random_state=seed).fit(truth.counts)
    order, cosines = planted.match(truth.topics, model.components_)
    assert cosines.min() >= planted.RECOVERED
    pairs, deviations = np.triu_indices(12, 1), np.sqrt(covariance.diagonal())
    for found, expected in (
        (centred_correlations(model.covariance_), centred_correlations(covariance)),
        (model.correlations_, covariance / np.outer(deviations, deviations)),
    ):
        assert np.corrcoef(found[np.ix_(order, order)][pairs], expected[pairs])[0, 1] >= 0.9
    true_number = np.argsort(order)
    edges = {tuple(sorted(true_number[[edge.first, edge.second]])) for edge in model.graph()}
    assert edges == {(0, 5), (0, 7), (5, 7), (1, 9)}


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_independent_topics_have_no_edges(seed):
    truth, _ = planted.ctm_corpus(seed, correlated=False)
    model = CTM(12, random_state=seed).fit(truth.counts)
    assert model.graph() == []
    assert abs(model.correlations_[np.triu_indices(12, 1)].mean()) < 0.02  # uncorrected: -1/11


def test_the_correction_undoes_centring():
    covariance = np.diag(np.arange(1.0, 8))
    covariance[0, 3] = covariance[3, 0] = 1.2
    centring, expected = np.eye(7) - 1 / 7, np.eye(7)
    expected[0, 3] = expected[3, 0] = 0.6
    np.testing.assert_allclose(correlations(centring @ covariance @ centring), expected, atol=1e-6)


def test_topics_keep_the_numbers_of_the_lda(stored_corpus, tmp_path):
    start = LDA(5, random_state=4).fit(stored_corpus)
    start.save(tmp_path / "lda")
    model = CTM(init=start).fit(stored_corpus)
    assert list(planted.match(start.components_, model.components_)[0]) == [0, 1, 2, 3, 4]
    for same in (clone(model), CTM(init=tmp_path / "lda"), CTM(5, random_state=4)):
        assert np.array_equal(same.fit(stored_corpus).components_, model.components_)
    with pytest.raises(TopicmillError, match="start from has 5"):
        CTM(6, init=start).fit(stored_corpus)


def test_a_saved_model_answers_as_before(stored_corpus, planted_texts, tmp_path):
    model = CTM(5).fit(stored_corpus)
    model.save(tmp_path / "ctm")
    opened = open_model(tmp_path / "ctm")
    assert np.array_equal(opened.correlations_, model.correlations_)
    assert np.array_equal(opened.transform(planted_texts), model.transform(planted_texts))


@pytest.mark.parametrize("method", ["online", "batch"])
@pytest.mark.parametrize("n_topics", [1, 2, 300])
def test_extreme_sizes_and_documents(n_topics, method):
    counts = planted.lda_corpus(0, 3, 60, n_terms=200).counts.toarray()
    counts[0], counts[1, 3] = 0, 1_000_000
    model = CTM(n_topics, method=method, passes=2).fit(counts)
    np.testing.assert_allclose(model.transform(counts).sum(axis=1), 1)
    np.testing.assert_allclose(
        model.components_.sum(), counts.sum() + 200 * n_topics * model.trained_.model.eta, 1e-4
    )
    assert np.linalg.eigvalsh(model.correlations_).min() > 0
