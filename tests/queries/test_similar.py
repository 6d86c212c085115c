import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

import small_run
from topicmill import TopicmillError, explore, open_model
from topicmill.queries import topic_search, word_search
from topicmill.queries.catalogue import wiki_link
from topicmill.queries.measures import SEARCH_WEIGHT, Measure
from topicmill.queries.topic_search import TopicSearch
from topicmill.runtime.workers import Threads
from topicmill.settings.queries import METRICS
from topicmill.store.arrays import write_array
from topicmill.store.output import drafting
from topicmill.store.shares import KIND as SHARES
from topicmill.store.shares import StoredShares


def exact(explorer, row, metric, without):
    """Distances by scipy and scikit-learn, and infinite for the query and for empty documents."""
    shares = np.delete(explorer.shares[...].astype(float), without, axis=1)
    empty = shares.sum(1) == 0
    shares[empty] = 1
    shares /= shares.sum(1, keepdims=True)
    words = 1 - cosine_similarity(explorer.corpus.tfidf())[row]
    hellinger = np.linalg.norm(np.sqrt(shares) - np.sqrt(shares[row]), axis=1) / np.sqrt(2)
    own = {
        "tfidf": words,
        "hellinger": hellinger,
        "blend": SEARCH_WEIGHT * hellinger**2 + (1 - SEARCH_WEIGHT) * words,
    }
    found = (
        own[metric] if metric in own else cdist(shares[[row]], shares, metric.replace("-", ""))[0]
    )
    found[empty] = found[row] = np.inf
    return found


@pytest.mark.parametrize("without", [[], [1]])
@pytest.mark.parametrize("metric", METRICS)
def test_search_agrees_with_brute_force(run_folder, metric, without):
    explorer = explore(run_folder)
    for row in (5, 300, 699):
        truth, name = exact(explorer, row, metric, without), explorer.corpus.column("id")[row]
        found = explorer.similar(id=name, metric=metric, without=without)
        distances = [neighbour.distance for neighbour in found]
        np.testing.assert_allclose(distances, np.sort(truth)[:10], atol=1e-3)
        np.testing.assert_allclose(distances, [truth[n.document.row] for n in found], atol=1e-3)


def test_many_segments_and_little_memory_change_nothing(run_folder, own_run, monkeypatch):
    expected = explore(run_folder).similar("court orbit name7x")
    assert {n.document.id for n in expected[:2]} == {"14", "15"}
    monkeypatch.setattr(word_search, "_SEGMENT_NNZ", 1000)
    monkeypatch.setattr(topic_search, "MAX_BYTES_HELD", 3000)
    assert explore(own_run).similar("court orbit name7x") == expected
    assert len(list((own_run / "corpus.index.zarr/rows").iterdir())) > 5


def test_an_unsaved_model_searches_a_corpus(run_folder):
    model = open_model(run_folder / "lda.zarr")
    unsaved = explore(model._of(model.trained_), run_folder / "corpus.zarr")
    assert unsaved.path is None
    assert unsaved.similar("court jury") == explore(model).similar("court jury")


def test_asking_for_more_than_there_are_gives_all_with_words(run_folder):
    assert len(explore(run_folder).similar("court", n=5000)) == small_run.N_DOCUMENTS - 1


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"title": "port 69 on"}, "Titles that contain it: 'Report 69 on"),
        ({"title": "empty"}, "no term to compare"),
        ({"id": "x"}, "no document has the id"),
        ({"source": "völlig fremde Wörter"}, "knows 0 of the text's 3 words"),
        ({"source": ["court", "jury"]}, "one document"),
        ({"source": "court", "title": "Empty"}, "give one of"),
        ({"source": "court", "without": [0, 1, 2, 3]}, "every topic"),
        ({"source": "court", "without": 4}, "no topic 4"),
        ({"source": "court", "metric": "manhattan"}, "not a metric"),
    ],
)
def test_bad_queries_say_why(run_folder, query, message):
    with pytest.raises(TopicmillError, match=message):
        explore(run_folder).similar(**query)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: bytes(len(data))])
def test_a_damaged_index_is_an_error(own_run, damage):
    explore(own_run).similar("court")
    chunk = own_run / "corpus.index.zarr/rows/0/c/0"
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.raises(TopicmillError, match="is damaged"):
        explore(own_run).similar("court")


@pytest.mark.parametrize(
    ("base", "title", "link"),
    [
        ("https://w.org/wiki/Main_Page", "AC/DC & Ω?", "https://w.org/wiki/AC/DC_%26_%CE%A9%3F"),
        ("https://u:p@w.org/wiki/Help:A/B", "Law § In use", "https://w.org/wiki/Law#In_use"),
        ("http://w.org/index.php?title=Main", "A&B", "http://w.org/index.php?title=A%26B"),
        ("javascript:alert(1)//", "A", ""),
    ],
)
def test_links_to_a_wiki(base, title, link):
    assert wiki_link(base, title) == link


@pytest.mark.parametrize("metric", ["cosine", "hellinger"])
@pytest.mark.parametrize("without", [(), (0, 7)])
def test_bounds_from_leading_topics_lose_no_neighbour(tmp_path, metric, without):
    shares = np.random.default_rng(0).dirichlet(np.full(40, 0.1), 20_000).astype(np.float32)
    shares[5] = 0
    with drafting(tmp_path / "shares", SHARES, {}) as draft:
        write_array(draft.group, "shares", shares, (3000, 40))
    threads, measure = Threads(2), Measure.of(metric, 40, without)
    search = TopicSearch(StoredShares(str(tmp_path / "shares")), threads)
    for query in shares[6:26]:
        exact = np.sort(measure.between(query[None], shares)[0])[:10]
        np.testing.assert_allclose(
            search.nearest(query, measure, None, 10, threads)[1], exact, atol=2e-3
        )
    assert len(search._within_bounds(query, measure, 10, threads)) < 2000
