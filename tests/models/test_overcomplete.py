import numpy as np
import pytest
from scipy import sparse

import planted
from shards_for_tests import random_counts, whole_shard
from topicmill import LDA
from topicmill.models.counts import Counts, pad
from topicmill.models.data import near_duplicates
from topicmill.models.data.documents import from_matrix
from topicmill.models.data.near_duplicates import is_near_duplicate
from topicmill.models.lda import overcomplete
from topicmill.models.lda.model import Lda
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.merges import add_removal_gains


def with_stubs(seed, n_topics, n_documents):
    """A tenth more documents, in as many runs as there are topics, that differ in three tokens."""
    corpus, rng = planted.lda_corpus(seed, n_topics, n_documents), np.random.default_rng(seed)
    templates = planted.draw(rng, corpus.theta[:n_topics], corpus.topics, 50)
    runs = np.arange(n_topics).repeat(n_documents // 10 // n_topics)
    stubs = templates[runs] + planted.draw(rng, corpus.theta[runs], corpus.topics, 2)
    return sparse.vstack([corpus.counts, stubs], format="csr"), corpus.topics


def test_near_copies_are_found():
    counts, _ = with_stubs(0, 10, 3000)
    found = is_near_duplicate(counts, np.random.default_rng(0))
    assert found[:3000].mean() < 0.01 and 0.8 < found[3000:].mean() < 1


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_topics_are_recovered_among_stubs(seed, monkeypatch, caplog):
    monkeypatch.setattr(overcomplete, "MIN_CORPUS", 1)
    counts, topics = with_stubs(seed, 30, 20_000)
    with caplog.at_level("INFO", "topicmill"):
        model = LDA(30, passes=2, random_state=seed).fit(counts)
    assert "trying 48 topics" in caplog.text
    assert (planted.match(topics, model.components_)[1] >= planted.RECOVERED).sum() >= 29


def test_removal_gains_match_numpy():
    rng = np.random.default_rng(0)
    counts, model = random_counts(rng), Lda(Counts.of(rng.random((60, 5))), 0.1, np.ones(5), True)
    shard, theta, gains = whole_shard(counts), rng.dirichlet(np.ones(5), 12), np.zeros(16, np.int64)
    add_removal_gains(shard.csr, model.select(shard).topics, pad(theta), gains)
    beta = planted.unit_rows(model.components)
    without = (planted.unit_rows(theta * (np.arange(5) != k)) @ beta for k in range(5))
    slow = [(counts * np.log(probabilities / (theta @ beta))).sum() for probabilities in without]
    np.testing.assert_allclose(gains[:5] / FIXED_POINT, slow, atol=1e-2)


def test_documents_with_all_the_same_terms_are_no_copies():
    rng = np.random.default_rng(0)
    assert not is_near_duplicate(sparse.csr_array(1 + rng.poisson(5, (50, 8))), rng).any()


def test_runs_of_copies_are_thinned(monkeypatch):
    monkeypatch.setattr(near_duplicates, "DOWNSAMPLE_FROM", 1)
    corpus, rng = planted.lda_corpus(0, 10, 3000), np.random.default_rng(0)
    text = planted.draw(rng, corpus.theta[:1], corpus.topics, 40)
    counts = sparse.vstack([corpus.counts, text[[0] * 1000]], format="csr")
    documents = from_matrix(counts, hold_out=False)
    documents = near_duplicates.find_spare_copies(documents, Threads(2)).left_out_of(documents)
    assert documents.order[documents.skipped].min() >= 3000 and 850 < documents.skipped.sum() < 950
    kept = counts[documents.order[~documents.skipped]]
    assert np.array_equal(documents.frequencies, kept.sum(axis=0))
    thin, whole = (LDA(10, thin_copies=thin).fit(counts).components_ for thin in (True, False))
    assert (
        planted.match(corpus.topics, thin)[1].min()
        > 0.9
        > planted.match(corpus.topics, whole)[1].min()
    )
