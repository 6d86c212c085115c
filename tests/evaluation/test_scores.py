import importlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from scipy import sparse, spatial, stats

import planted
import topicmill
from topicmill import CTM, DTM, LDA, LSA, TopicmillError
from topicmill.cli import main
from topicmill.evaluation.coherence import coherence
from topicmill.evaluation.diagnostics import diagnose
from topicmill.evaluation.distances import agreement, topic_distances
from topicmill.evaluation.information import information
from topicmill.models.counts import Counts
from topicmill.models.data.documents import from_matrix, in_order
from topicmill.models.inference.completion import Completion, deal_tokens
from topicmill.runtime.workers import Threads

SHARED = Path(__file__).parents[3] / "shared"
LN2 = np.log(2)


@pytest.fixture(scope="module")
def model(stored_corpus):
    return LDA(5).fit(stored_corpus)


def test_perplexity_matches_the_referee(monkeypatch):
    if not (SHARED / "referee.py").exists():
        pytest.skip("the referee and its matrices are not beside this checkout")
    monkeypatch.syspath_prepend(SHARED)
    bench = importlib.import_module("referee").load("ap")
    model, (seen, hidden) = LDA(20).fit(bench.train), map(sparse.csr_array, bench.split())
    ours = Completion.of(in_order(seen), hidden, 2)
    theirs = bench.perplexity(model.components_, model.transform(seen))
    assert ours.perplexity(model.trained_.model, Threads(2)) == pytest.approx(theirs, rel=1e-4)


def test_the_table_matches_a_plain_calculation(model, stored_corpus):
    stored = stored_corpus.stored  # tokens are dealt in this order
    split, whole = stored.split, sparse.csr_array(stored.rows(0, len(stored)))
    frequencies = whole[split.train].sum(axis=0)
    seen, hidden = deal_tokens(whole[split.test], frequencies > 0)
    table = topicmill.evaluate({"ours": model}, stored_corpus)
    probabilities = model.transform(seen) @ planted.unit_rows(model.components_)
    for name, predicted in ("ours", probabilities), ("unigram", planted.unit_rows(frequencies)):
        expected = np.exp(-(hidden.toarray() * np.log(predicted)).sum() / hidden.sum())
        assert table.perplexity[name] == pytest.approx(expected, rel=1e-4)
    assert table.held_out.all() and table.perplexity["ours"] < table.perplexity["unigram"]


def test_coherence_matches_gensim(model, stored_corpus, planted_texts):
    tops = np.argsort(-model.components_)[:, :10]
    tops[0, 5:] = range(stored_corpus.shape[1] - 5, stored_corpus.shape[1])  # some never meet
    texts = [text.split() for text in planted_texts]
    found = coherence(tops, from_matrix(stored_corpus.to_scipy(), hold_out=False))
    topics = np.array(model.vocabulary_)[tops].tolist()
    for name, ours in ("c_npmi", found.npmi), ("u_mass", found.umass):
        peer = CoherenceModel(
            topics=topics,
            texts=texts,
            dictionary=Dictionary(texts),
            coherence=name,
            window_size=10_000,
            processes=1,
        )
        np.testing.assert_allclose(ours, peer.get_coherence_per_topic(), 1e-9)


def test_absent_and_ever_present_words_give_no_nan():
    documents = from_matrix([[1, 1, 0, 0, 1], [1, 1, 0, 0, 0]], hold_out=False)
    found = coherence(np.array([[0, 1, 2], [2, 3, 4]]), documents)
    np.testing.assert_allclose([found.npmi, found.umass], [[1, 0], [0, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("topics", "theta", "lengths", "expected"),
    [
        (np.eye(2), np.eye(2), [5, 5], (0, LN2, LN2)),
        (np.eye(2), [[0.5, 0.5]] * 2, [1, 9], (LN2, LN2, 0)),
        ([[0.5, 0.5]] * 2, np.eye(2), [5, 5], (0, 0, LN2)),
        # p(k) = (1/2, 1/2), and H(W) = 1.5 ln 2; half of the tokens are in the mixed document.
        (
            [[0.5, 0.5, 0], [0, 0.5, 0.5]],
            [[1, 0], [0, 1], [0.5, 0.5]],
            [1, 1, 2],
            (LN2 / 3, LN2 / 2, LN2 / 2),
        ),
    ],
)
def test_information_in_worked_cases(topics, theta, lengths, expected):
    found = information(*(np.array(part, float) for part in (topics, theta, lengths)))
    np.testing.assert_allclose(list(vars(found).values()), expected, atol=1e-12)


def test_distances_match_scipy():
    rows = np.random.default_rng(0).dirichlet(np.ones(9), 4)
    for metric, reference in {
        "kl": stats.entropy,
        "jensen-shannon": lambda p, q: spatial.distance.jensenshannon(p, q) ** 2,
        "hellinger": lambda p, q: np.linalg.norm(p**0.5 - q**0.5) / 2**0.5,
    }.items():
        expected = spatial.distance.cdist(rows, rows, reference)
        np.testing.assert_allclose(topic_distances(3 * rows, metric=metric), expected, atol=1e-9)
    assert agreement(rows, rows[::-1]) == pytest.approx(1)
    assert agreement(np.eye(4)[:2], np.eye(4)[2:]) == 0


def test_flags(model):
    real = model.trained_.model.counts.values
    table = np.column_stack([real, real.mean(axis=1), real[:, 0] / 1000, real[:, 1] / 2])
    spoilt = replace(model.trained_, model=replace(model.trained_.model, counts=Counts.of(table)))
    found = diagnose(spoilt)
    assert [np.flatnonzero(flag).tolist() for flag in (found.generic, found.dead)] == [[5], [6]]
    assert found.duplicate_of[7] == 1 and (diagnose(model.trained_).duplicate_of == -1).all()
    assert found.exclusivity[5] < found.exclusivity[2]


def test_models_that_may_have_seen_the_documents_are_labelled(model, stored_corpus):
    others = (
        LDA(5).fit(stored_corpus.to_scipy()),
        LSA(5).fit(stored_corpus),
        CTM(5).fit(stored_corpus),
    )
    table = topicmill.evaluate([model, *others], stored_corpus)
    assert table.held_out.tolist() == [True, False, False, True, True]
    assert table.perplexity.isna().tolist() == [False, False, True, False, False]
    assert table.stability.notna().tolist() == [True, True, False, False, False]


def test_another_vocabulary_is_refused(model, stored_corpus, planted_texts, tmp_path):
    for terms in (50, None):
        other = topicmill.ingest(planted_texts[:300], tmp_path / str(terms), max_terms=terms)
        with pytest.raises(TopicmillError, match=r"lda 1 cannot be compared.*other terms"):
            topicmill.evaluate([model, LDA(5).fit(other)], stored_corpus)


def test_the_commands_views(stored_corpus, tmp_path, capsys):
    def view(*words):
        assert main(list(map(str, words))) == 0
        capsys.readouterr()
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert main(["train", "dtm", stored_corpus.path, "-k", "5", "-o", str(tmp_path / "m")]) == 0
    expected = topicmill.evaluate([DTM(5).fit(stored_corpus)], stored_corpus).perplexity.tolist()
    assert [row["perplexity"] for row in view("evaluate", tmp_path / "m")["rows"]] == expected
    slices = view("evaluate", tmp_path / "m", "--slices")
    assert sum(row["documents"] for row in slices) == len(stored_corpus.split.test)
    assert (
        min(row["perplexity"] for row in slices)
        < expected[0]
        < max(row["perplexity"] for row in slices)
    )
    assert len(view("evaluate", tmp_path / "m", "--topics")) == 5
    assert view("evaluate", tmp_path / "m", "--distances", "kl")[3]["3"] == 0
