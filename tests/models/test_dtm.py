import logging

import numpy as np
import pandas as pd
import pytest

import planted
from topicmill import DTM, TopicmillError, open_model
from topicmill.models.dtm.chains import AMPLE_TOKENS, MIN_TOKENS, Chains
from topicmill.models.dtm.trajectories import top_terms_by_slice
from topicmill.models.training.memory import MAX_CHAINS_PER_TERM


def fitted(seed, drift):
    truth, times = planted.dtm_corpus(seed, drift=drift)
    model = DTM(6, random_state=seed).fit(truth.counts, times=times)
    order, _ = planted.match(truth.topics.mean(axis=0), model.components_.mean(axis=0))
    common = np.argsort(-truth.topics.mean(axis=0))[None, :, :50]
    pair = truth.topics, model.components_[:, order]
    for true_topics, found in zip(*pair, strict=True):
        assert planted.match(true_topics, found)[1].min() >= planted.RECOVERED
    logs = [np.log(np.take_along_axis(topics, common, axis=2)) for topics in pair]
    return truth, model, order, [path - path.mean(axis=0) for path in logs]


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_planted_drift_is_recovered(seed):
    truth, model, order, (true_paths, paths) = fitted(seed, drift=True)
    assert np.corrcoef(true_paths.ravel(), paths.ravel())[0, 1] > 0.9
    shares = truth.theta.mean(axis=1), model.prevalence_[:, order]
    assert np.corrcoef(*((s - s.mean(axis=0)).ravel() for s in shares))[0, 1] > 0.95
    assert 0.03 < np.median(model.chain_variance_) < 0.18  # truly 0.09
    slopes = np.polyfit(range(8), truth.topics[:, 0], 1)[0]
    rising, falling = model.trends(order[0], 5)
    assert str(slopes.argmax()) in rising and str(slopes.argmin()) in falling


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_nothing_drifts_where_nothing_was_planted(seed):
    _, model, _, (_, paths) = fitted(seed, drift=False)
    assert paths.std() < 0.03 and model.chain_variance_.max() < 0.005
    assert model.prevalence_.std(axis=0).max() < 0.02


@pytest.fixture(scope="module")
def sixty():
    return planted.lda_corpus(0, 3, 60, n_terms=200).counts


@pytest.mark.parametrize("method", ["predictive", "batch"])
@pytest.mark.parametrize(
    ("n_topics", "times", "period", "n_slices"),
    [
        (3, [0, 1, 2, 3, 4], None, 5),
        (3, [7], None, 1),
        (3, [0, 1, 6], 1, 7),
        (1, [0, 1], None, 2),
        (300, [0, 1], None, 2),
    ],
)
def test_awkward_shapes(sixty, n_topics, times, period, n_slices, method):
    counts, times = sixty.toarray(), np.resize(times, 60)
    counts[:2] = 0
    model = DTM(n_topics, period=period, method=method, passes=2).fit(counts, times=times)
    assert model.components_.shape == (n_slices, n_topics, 200)
    for shares in (model.components_, model.prevalence_, model.transform(counts, times)):
        np.testing.assert_allclose(shares.sum(axis=-1), 1, 1e-4)


def test_a_path_is_least_sure_in_empty_slices_and_wide_gaps(sixty):
    times = np.resize([0, 1, 2, 9], 60)
    term = int(sixty.sum(axis=0).argmax())
    dense = DTM(1, period=1, chain_variance=0.1).fit(sixty, times=times).word_path(term, 0)
    assert list(dense["count"].round()) == list(np.bincount(times, sixty.toarray()[:, term]))
    assert list(dense.documents) == list(np.bincount(times))
    assert (dense.low < dense.probability).all() and (dense.probability < dense.high).all()
    assert (dense.high / dense.low).idxmax() in (5, 6)
    # A gap of seven is seven steps through empty slices.
    gapped = DTM(1, chain_variance=0.1).fit(sixty, times=times).word_path(term, 0)
    np.testing.assert_allclose(gapped.probability, dense.probability[gapped.index], 0.03)


def test_undated_rows_are_counted_and_in_no_slice(sixty, caplog):
    dates = pd.Series(pd.to_datetime(["2001-05-01", None, "2002-07-01"] * 20, utc=True))
    with caplog.at_level(logging.WARNING):
        model = DTM(3, period="year").fit(sixty, times=dates)
    assert "20 documents have no time" in caplog.text and model.trained_.provenance.undated == 20
    assert model.word_path(0).documents.tolist() == [20, 20]
    shares = model.transform(sixty, dates)
    assert np.array_equal(shares[1::3], model.transform(sixty)[1::3])
    assert np.array_equal(shares[2::3], model.transform(sixty, 2002)[2::3])
    assert not np.array_equal(shares[2::3], model.transform(sixty, "2001-12")[2::3])


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        (None, {}, "needs each document's time"),
        ([1, 2], {}, "2 times for 60 documents"),
        ([np.nan] * 60, {}, "no document has a time"),
        (["soon"] * 60, {}, "ISO 8601"),
        (range(60), {"period": "year"}, "times are numbers"),
        (range(60), {"period": "fortnight"}, "not a number, or a period"),
        (range(60), {"period": 0.001}, "over 5,000 slices"),
    ],
)
def test_bad_times_are_refused(sixty, times, settings, message):
    with pytest.raises(TopicmillError, match=message):
        DTM(3, **settings).fit(sixty, times=times)


def test_a_saved_model_answers_as_before(stored_corpus, planted_texts, tmp_path):
    model = DTM(5).fit(stored_corpus)
    model.save(tmp_path / "dtm")
    opened, word = open_model(tmp_path / "dtm"), model.vocabulary_[0]
    assert opened.trained_.model.timeline.labels == ["2000", "2001", "2002", "2003"]
    assert opened.word_path(word.upper()).equals(model.word_path(word))
    assert opened.top_words(time=2001) == model.top_words(time="2001-06-01")
    assert np.array_equal(opened.transform(stored_corpus), model.transform(stored_corpus))
    assert np.array_equal(
        opened.transform(planted_texts, 2002), model.transform(planted_texts, 2002)
    )


def test_bursts_within_documents_are_not_read_as_drift():
    truth, times = planted.dtm_corpus(0, drift=False, length=60)
    bursty = truth.counts.copy()
    bursty.data *= np.random.default_rng(0).geometric(0.3, bursty.nnz).astype(np.int32)
    assert np.median(DTM(6).fit(bursty, times=times).chain_variance_) < 0.01


def test_a_model_too_large_is_refused_before_its_lda(monkeypatch):
    monkeypatch.delattr("topicmill.models.fitting.train")
    with pytest.raises(TopicmillError, match="in 4,001 slices need about"):
        DTM(10_000, period=1).fit(np.eye(2, 100_000), times=[0, 4000])


@pytest.fixture(scope="module")
def drifting():
    truth, times = planted.dtm_corpus(0, drift=True)
    return truth, times, DTM(6).fit(truth.counts, times=times)


def test_only_pairs_with_evidence_have_chains(drifting):
    _, _, estimator = drifting
    model = estimator.trained_.model
    tokens, chained = model.counts.values, np.zeros(model.counts.values.shape, bool)
    chained[model.chains.cells] = True
    assert np.median(tokens[~chained]) < MIN_TOKENS and tokens[chained].sum() > 0.95 * tokens.sum()
    assert tokens[~chained].max() < AMPLE_TOKENS


def test_the_number_of_chains_is_bounded():
    counts = np.random.default_rng(0).gamma(5, 100, (50, 60)).astype(np.float32)
    chains = Chains.with_evidence(counts)
    assert len(chains) == 50 * MAX_CHAINS_PER_TERM
    assert counts[chains.cells].min() == np.sort(counts.ravel())[-len(chains)]


def test_every_view_agrees_with_the_whole_table(drifting):
    _, _, estimator = drifting
    model, whole = estimator.trained_.model, estimator.components_
    for term in np.argsort(model.counts.values.sum(axis=1))[[0, 900, -1]]:
        np.testing.assert_allclose(model.of_term(term)[0], whole[:, :, term], 1e-5)
        path = estimator.word_path(int(term), 2)
        assert (path.low < path.high).all()
    for n in 7, whole.shape[2] + 1:
        terms, probabilities = top_terms_by_slice(model, 2, n)
        np.testing.assert_allclose(probabilities, -np.sort(-whole[:, 2])[:, :n], 1e-5)
        np.testing.assert_allclose(np.take_along_axis(whole[:, 2], terms, 1), probabilities, 1e-5)


def test_sparse_chains_predict_as_well_as_chains_everywhere(drifting, monkeypatch):
    truth, times, sparse_model = drifting
    monkeypatch.setattr(Chains, "with_evidence", lambda counts: Chains.everywhere(*counts.shape))
    dense = DTM(6).fit(truth.counts, times=times)
    assert sparse_model.validation_curve_[-1][1] < 1.003 * dense.validation_curve_[-1][1]


def test_a_words_path_reads_only_its_own_chunks(stored_corpus, command, tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.models.trained.record._CHUNK_ELEMENTS", 1000)
    model = DTM(5).fit(stored_corpus)
    model.save(tmp_path / "dtm")
    words = "topics", tmp_path / "dtm", "--word", model.vocabulary_[0]
    before = command(*words)
    (tmp_path / "dtm/parameters/chain_probabilities/c/0/1").unlink()
    assert command(*words) == before
    assert "damaged" in command("topics", tmp_path / "dtm", "--topic", 0, status=1)
