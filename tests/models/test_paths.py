"""Each path that a large corpus takes, forced on a small one."""

import json

import numpy as np
import pytest
from scipy import sparse

import planted
from topicmill import CTM, LDA, ingest, open_model
from topicmill.runtime.current import using
from topicmill.runtime.workers import Threads

FORCED = {
    "overcomplete start": {"lda.overcomplete.MIN_CORPUS": 0},
    "near-duplicates downsampled": {"data.near_duplicates.DOWNSAMPLE_FROM": 0},
    "slowly growing window": {"training.topic_updates.NNZ_PER_TOPIC": 5000},
    "checks within a pass": {
        "training.schedule.NNZ_BETWEEN_CHECKS": 30_000,
        "training.schedule.MAX_NNZ": 4000,
    },
}


def force(monkeypatch, constants):
    for name, value in constants.items():
        monkeypatch.setattr(f"topicmill.models.{name}", value)


@pytest.fixture(scope="module")
def corpus():
    truth, rng = planted.lda_corpus(0, 10, 3000), np.random.default_rng(0)
    stub = planted.draw(rng, truth.theta[:1], truth.topics, 40)
    return sparse.vstack([truth.counts, stub[[0] * 40]], format="csr"), truth.topics


@pytest.mark.parametrize("path", FORCED)
def test_a_forced_path_is_recorded_and_recovers_the_topics(corpus, monkeypatch, path):
    counts, topics = corpus
    force(monkeypatch, FORCED[path])
    one, two = (LDA(10, n_jobs=n_jobs).fit(counts) for n_jobs in (1, 2))
    assert one.trained_.paths == (path,) and one.trained_.fingerprint == two.trained_.fingerprint
    assert planted.match(topics, one.components_)[1].min() >= planted.RECOVERED


def test_large_steps_are_few_and_recover_the_topics(corpus, monkeypatch):
    counts, topics = corpus
    force(monkeypatch, FORCED["slowly growing window"])
    usual = LDA(10, passes=8).fit(counts).trained_
    force(monkeypatch, {"training.topic_updates.LARGE_CORPUS": 0})
    one, two = (LDA(10, passes=8, n_jobs=n_jobs).fit(counts).trained_ for n_jobs in (1, 2))
    assert "large late steps" in one.paths and one.fingerprint == two.fingerprint
    assert one.history.steps < usual.history.steps
    assert one.history.curve[-1].perplexity < 1.02 * usual.history.curve[-1].perplexity
    assert planted.match(topics, one.model.components)[1].min() >= planted.RECOVERED


def test_a_large_ctm_stops_within_a_pass(corpus, monkeypatch):
    counts, topics = corpus
    start = LDA(10).fit(counts)
    large = {"training.topic_updates.NNZ_PER_TOPIC": 400, "training.topic_updates.LARGE_CORPUS": 0}
    force(monkeypatch, large | {"training.schedule.NNZ_BETWEEN_CHECKS": 10_000})
    model = CTM(init=start).fit(counts)
    assert 40 * 400 * 10 <= model.trained_.history.visited < model.trained_.provenance.entries
    assert planted.match(topics, model.components_)[1].min() >= planted.RECOVERED


def test_followers_take_the_ldas_near_copies(planted_texts, command, monkeypatch, tmp_path):
    force(monkeypatch, FORCED["near-duplicates downsampled"])
    texts = [*planted_texts, *(f"{planted_texts[0]} {'x' * (i + 2)}" for i in range(60))]
    corpus = ingest(texts, tmp_path / "corpus").path
    command("train", "lda", corpus, "-k", 5, "--passes", 1, "-o", tmp_path / "lda")
    monkeypatch.delattr("topicmill.models.fitting.find_spare_copies")
    command("train", "ctm", corpus, "--init", tmp_path / "lda", "-o", tmp_path / "ctm")
    lda, ctm = (open_model(tmp_path / kind).trained_ for kind in ("lda", "ctm"))
    assert len(lda.copies.positions) > 40 and "near-duplicates downsampled" in ctm.paths
    assert np.array_equal(lda.copies.positions, ctm.copies.positions)


@pytest.mark.parametrize("path", ["overcomplete start", "near-duplicates downsampled"])
def test_a_path_gives_the_same_bits_on_workers(corpus, monkeypatch, path, thread_client):
    force(monkeypatch, FORCED[path])
    sent = LDA(10, passes=1).fit(corpus[0]).trained_
    with using(Threads(1)):
        assert LDA(10, passes=1).fit(corpus[0]).trained_.fingerprint == sent.fingerprint


def test_top_l_is_recorded(corpus, monkeypatch):
    force(monkeypatch, {"lda.model.TOP_L_FROM": 100, "lda.learner.TOP_L_NNZ_PER_TOPIC": 0})
    assert LDA(100, passes=1).fit(corpus[0]).trained_.paths == ("top-L responsibilities",)


def test_info_names_the_paths(stored_corpus, command, monkeypatch, tmp_path):
    words = "train", "ctm", stored_corpus.path, "-k", 5, "--passes", 1, "-o"
    command(*words, tmp_path / "small")
    assert "those of a small corpus" in command("info", tmp_path / "small")
    force(monkeypatch, {"data.documents._MAX_NNZ_IN_MEMORY": 0, **FORCED["overcomplete start"]})
    command(*words, tmp_path / "large")
    paths = ["streamed corpus", "overcomplete start"]
    assert ", ".join(paths) in command("info", tmp_path / "large")
    assert json.loads(command("info", tmp_path / "large", "--json"))["paths"] == paths
    assert list(open_model(tmp_path / "large").trained_.paths) == paths
