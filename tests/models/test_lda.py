import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import planted
from shards_for_tests import expected_counts, whole_shard
from topicmill import LDA, TopicmillError, open_model
from topicmill.models.data.documents import from_matrix
from topicmill.models.lda.learner import LdaLearner
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training.learner import Setup
from topicmill.models.training.loop import take_pass
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads

METHODS = ["collapsed", "vb", "batch"]


@pytest.fixture(scope="module")
def small():
    return planted.lda_corpus(0, n_topics=4, n_documents=600, length=60, n_terms=300).counts


@pytest.mark.parametrize("seed", planted.SEEDS)
@pytest.mark.parametrize(("method", "n_topics"), [("collapsed", 30), ("vb", 10), ("batch", 10)])
def test_planted_topics_are_recovered(method, n_topics, seed):
    truth = planted.lda_corpus(seed, n_topics, n_documents=300 * n_topics)
    model = LDA(n_topics, method=method, random_state=seed).fit(truth.counts)
    order, cosines = planted.match(truth.topics, model.components_)
    assert cosines.min() >= planted.RECOVERED
    shares = model.transform(truth.counts)[:, order]
    assert np.corrcoef(shares.ravel(), truth.theta.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_alpha_is_learnt_unless_it_is_given(method):
    truth = planted.lda_corpus(0, 10, n_documents=3000, length=30)
    model = LDA(10, method=method).fit(truth.counts)
    order, _ = planted.match(truth.topics, model.components_)
    assert np.corrcoef(model.alpha_[order], truth.alpha)[0, 1] > 0.8
    assert (LDA(10, method=method, alpha=0.3, passes=1).fit(truth.counts).alpha_ == 0.3).all()


@pytest.mark.parametrize("method", ["collapsed", "vb"])
def test_partial_fit_learns_from_a_stream(method):
    truth, model = planted.lda_corpus(0, 8, n_documents=6000), LDA(8, method=method)
    fits = []
    for start in range(0, 6000, 1000):
        model.partial_fit(truth.counts[start : start + 1000])
        fits.append(planted.match(truth.topics, model.components_)[1])
    assert fits[-1].min() >= planted.RECOVERED
    assert fits[-1].mean() > fits[0].mean()


@pytest.mark.parametrize("part_nnz", [10**9, 2000])
def test_vb_is_hoffmans_update(small, part_nnz, monkeypatch):
    monkeypatch.setattr("topicmill.models.data.documents.PART_NNZ", part_nnz)
    settings = LdaSettings(
        topics=4, method="vb", alpha=0.1, eta=0.2, kappa=0.7, tau=3, batch_size=250
    )
    documents = from_matrix(small, hold_out=False)
    ours, twin = (
        LdaLearner(settings, Setup(documents, None, WarmStart(), Threads(1))) for _ in range(2)
    )
    take_pass(ours, documents, Threads(2))
    lam = twin.model.components.T.astype(float)
    for t, batch in enumerate([range(250), range(250, 500), range(500, 600)]):
        counts, _ = expected_counts(twin.model, whole_shard(documents.matrix(batch)))
        rho = (3 + t) ** -0.7
        lam = (1 - rho) * lam + rho * (0.2 + 600 / len(batch) * counts)
        twin.model.counts.values[:] = lam - 0.2
        twin.model.counts.settle()
    np.testing.assert_allclose(ours.result().components.T, lam, rtol=2e-3)


def test_training_stops_by_its_rule_or_after_the_passes_asked_for(small):
    curve = LDA(4).fit(small).validation_curve_
    gains = [1 - now[1] / before[1] for before, now in pairwise(curve[1:])]
    assert gains[-1] < 0.0003 and all(gain >= 0.0003 for gain in gains[:-1])
    assert [passes for passes, _ in LDA(4, passes=7).fit(small).validation_curve_] == [*range(1, 8)]


@pytest.mark.parametrize("method", METHODS)
def test_transform_is_repeatable_and_in_the_users_order(small, method):
    model = LDA(4, method=method).fit(small)
    shares = model.transform(small)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-12)
    assert np.array_equal(model.transform(small[::-1]), shares[::-1])
    assert np.array_equal(model.transform(small[7:8].toarray()), shares[7:8])


def test_the_seed_matters(small):
    first, again, other = (LDA(4, random_state=seed).fit(small).components_ for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("method", METHODS)
def test_one_topic_is_the_term_frequencies(small, method):
    model = LDA(1, method=method, passes=2).fit(small[:400])
    np.testing.assert_allclose(model.components_[0] - 0.1, small[:400].sum(axis=0), 1e-4, 1e-4)
    assert (model.transform(small) == 1).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("settings", [{"n_components": 1000}, {"n_components": 4, "eta": 0.001}])
def test_extreme_settings_keep_every_token(small, method, settings):
    model = LDA(method=method, passes=2, **settings).fit(small[:400])
    counts = model.components_ - model.trained_.model.eta
    np.testing.assert_allclose(counts.sum(axis=0), small[:400].sum(axis=0), 1e-3, 1e-2)
    np.testing.assert_allclose(model.transform(small).sum(axis=1), 1)


@pytest.mark.parametrize("method", METHODS)
def test_extreme_documents(small, method):
    dense = np.pad(small[:400].toarray(), [(0, 0), (0, 1)])  # the last term is never seen
    dense[0], dense[1, :-1], dense[2, 5] = 0, 3400, 70_000  # empty; a million tokens; a large count
    model = LDA(4, method=method, passes=3).fit(dense)
    counts = model.components_ - 0.1
    np.testing.assert_allclose(counts.sum(axis=0), dense.sum(axis=0), 1e-3, 1e-3)
    shares = model.transform(np.vstack([dense[:3], np.eye(301)[-1]]))
    np.testing.assert_allclose(shares[0], model.alpha_ / model.alpha_.sum(), 1e-5)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares[2] @ planted.unit_rows(model.components_)).argmax() == 5


@pytest.mark.parametrize("counts", [[[3]], [[1, 0], [0, 0]], [[0.25, 0.5], [1e-3, 0]], np.eye(3)])
def test_tiny_and_fractional_counts(counts):
    model = LDA(3).fit(counts)
    np.testing.assert_allclose(model.components_.sum(0) - 0.3, np.sum(counts, axis=0), atol=1e-5)
    assert np.isfinite(model.validation_curve_).all()


def test_any_sparse_form_gives_the_same_model_and_is_left_alone(small):
    entries = small.tocoo()
    untidy = sparse.csr_matrix(
        (small.data[::-1], small.indices[::-1], small.nnz - small.indptr[::-1])
    )
    untidy, before = untidy[::-1], untidy[::-1].indices.copy()
    halves = sparse.coo_array((np.tile(entries.data / 2, 2), np.tile(entries.coords, 2)))
    expected = LDA(4, passes=1).fit(small).components_
    for form in (untidy, halves, small.tocsc(), small.toarray()):
        assert np.array_equal(LDA(4, passes=1).fit(form).components_, expected)
    assert np.array_equal(untidy.indices, before)


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[1, -1]], {}, "row 0, column 1 is -1"),
        ([[1, 1], [np.nan, 1]], {}, "row 1, column 0 is nan"),
        ([[np.inf]], {}, "is inf"),
        (np.zeros((0, 3)), {}, "empty"),
        (np.zeros((4, 3)), {}, "empty"),
        (["some text"], {}, "topicmill.ingest"),
        ([[1]], {"n_components": 0}, "topics = 0"),
        ([[1]], {"method": "gibbs"}, "method"),
        ([[1]], {"kappa": 0.7}, "method 'vb'"),
        (sparse.eye_array(1, 50_000_000), {"n_components": 20_000}, "GB of memory is free"),
    ],
)
def test_bad_input_is_refused(counts, settings, message):
    with pytest.raises(TopicmillError, match=message):
        LDA(**settings).fit(counts)


def test_other_terms_are_refused(small):
    model = LDA(4, passes=1).fit(small)
    with pytest.raises(TopicmillError, match="other terms"):
        model.transform(small[:, :10])
    with pytest.raises(TopicmillError, match="no vocabulary"):
        model.transform(["text"])


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_answers_as_before(stored_corpus, planted_texts, method, tmp_path):
    model = LDA(5, method=method).fit(stored_corpus)
    shares = model.transform(stored_corpus)
    model.save(tmp_path / "model")
    for copy in (model, open_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == clone(model).get_params()
        assert np.array_equal(copy.components_, model.components_)
        assert np.array_equal(copy.transform(planted_texts), shares)
    other = LDA(3).fit(stored_corpus)
    with pytest.raises(TopicmillError, match="overwrite"):
        other.save(tmp_path / "model")
    other.save(tmp_path / "model", overwrite=True)
    assert open_model(tmp_path / "model").n_components == 3


def test_held_out_documents_leave_no_trace(stored_corpus):
    model, train = LDA(5).fit(stored_corpus), stored_corpus.split.train
    assert 0 < len(train) < len(stored_corpus)
    expected = np.ravel(stored_corpus.to_scipy()[train].sum(axis=0))
    np.testing.assert_allclose(model.components_.sum(axis=0) - 0.5, expected, 1e-4, 1e-4)
