from pathlib import Path

import networkx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import planted
from benchmarks.halves import cut_articles, paired
from small_run import SUBJECTS
from topicmill import LDA, TopicmillError, explore, ingest
from topicmill.evaluation.split_halves import split_halves
from topicmill.queries.matching import MAX_DOCUMENTS
from topicmill.queries.pairing import pair_within
from topicmill.settings.queries import METRICS

ROOT = Path(__file__).parents[2]
ARTICLES = ROOT.parent / "shared/data/text/ap.jsonl.xz"


@pytest.mark.parametrize("n", [0, 1, 2, 3, 14, 41, 60])
def test_pairing_is_one_to_one_and_close_to_the_best(n):
    points = np.random.default_rng(n).normal(size=(n, 20))
    distances = cdist(points, points)
    best = networkx.min_weight_matching(networkx.from_numpy_array(distances))
    partners = pair_within(distances.copy())
    paired = np.flatnonzero(partners >= 0)
    assert len(paired) == n - n % 2
    assert (partners[partners[paired]] == paired).all() and (partners[paired] != paired).all()
    assert distances[paired, partners[paired]].sum() / 2 <= 1.03 * sum(distances[e] for e in best)


@pytest.mark.parametrize("metric", METRICS)
def test_subjects_pair_up_and_an_empty_text_is_left_over(run_folder, metric):
    words = [text.split() for text in SUBJECTS.values()]
    firsts, seconds = [" ".join(w[:8]) for w in words], [" ".join(w[4:]) for w in words]
    explorer = explore(run_folder)
    within = explorer.match([*firsts, "", *seconds], metric=metric)
    assert {(p.first, p.second) for p in within} == {(0, 5), (1, 6), (2, 7), (3, 8), (4, None)}
    across = explorer.match(firsts[1:], seconds[::-1], metric=metric)
    assert {(p.first, p.second) for p in across} == {(0, 2), (1, 1), (2, 0), (None, 3)}


def test_words_that_the_model_lacks_count_too(run_folder):
    texts = ["court Okonkwo", "court Brandeis", "jury Brandeis", "jury Okonkwo"]
    texts = [f"{text} {text.split()[1]}ville {text.split()[1]}ism" for text in texts]
    assert {(p.first, p.second) for p in explore(run_folder).match(texts)} == {(0, 3), (1, 2)}


def test_too_many_documents_are_refused(run_folder):
    with pytest.raises(TopicmillError, match="up to 20,000"):
        explore(run_folder).match(["court"] * (MAX_DOCUMENTS + 1))


def test_split_halves_tells_a_good_model_from_one_without_topics():
    counts = planted.lda_corpus(0, n_documents=1050, length=400).counts
    good, blind = (LDA(k).fit(counts[50:]).trained_ for k in (10, 1))
    assert split_halves(good, counts[:50]) > 0.8
    assert split_halves(blind, counts[:50]) < 0.15
    assert np.isnan(split_halves(good, counts[:1]))


@pytest.mark.skipif(not ARTICLES.exists(), reason="the AP articles are not beside the checkout")
def test_halves_of_news_articles_find_each_other(tmp_path):
    halves, others = cut_articles(ARTICLES)
    explorer = explore(LDA(50).fit(ingest(others, tmp_path / "corpus.zarr")))
    assert paired(explorer, halves, 7) >= 0.98
    assert paired(explorer, halves, 1000) >= 0.83
