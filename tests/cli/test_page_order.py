"""A year is never read as a page id, nor a page id as a year."""

import numpy as np
import pytest

from ingest_builders import dump, random_pages, saved
from topicmill import DTM, TopicmillError, explore, ingest, open_model, plots


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    source = saved(folder / "dump.xml", dump(random_pages(120, 100)))
    corpus = ingest(source, folder / "corpus.zarr")
    DTM(2, slices=3, passes=1).fit(corpus).save(folder / "dtm.zarr")
    return corpus


@pytest.fixture
def path(corpus):
    return corpus.path.replace("corpus.zarr", "dtm.zarr")


@pytest.mark.parametrize("time", ["2015", "2015-06-01"])
def test_commands_refuse_a_date(command, corpus, path, time, tmp_path):
    for words in (
        ("topics", path, "--time"),
        ("plot", "topic", path, 0, "-o", tmp_path / "topic.png", "--time"),
        ("infer", path, "-q", corpus.vocabulary[0], "--at"),
    ):
        assert "follow page ids" in command(*words, time, status=1)
        command(*words, "id 50")


def test_python_refuses_a_year_and_takes_a_page_id(corpus, path):
    model, text = open_model(path), corpus.vocabulary[0]
    for use in (
        lambda time: model.top_words(time=time),
        lambda time: model.transform([text], times=time),
        lambda time: model.transform([text], times=[time]),
        lambda time: explore(path).infer(text, at=time),
        lambda time: plots.topic(path, 0, time=time),
    ):
        with pytest.raises(TopicmillError, match="follow page ids"):
            use(2015)
        use("id 2015")
    ids = [f"id {page}" for page in corpus.times]
    np.testing.assert_array_equal(model.transform(corpus, ids), model.transform(corpus))


def test_page_ids_are_no_times_for_a_model_of_years(corpus):
    model = DTM(2, passes=1).fit(corpus, times=2000 + np.arange(len(corpus)) % 3)
    timeless = model.transform(corpus.to_scipy())
    np.testing.assert_array_equal(model.transform(corpus), timeless)
    np.testing.assert_allclose(explore(model, corpus).shares[...], timeless, rtol=1e-4)
    with pytest.raises(TopicmillError, match="not page ids"):
        model.transform(corpus, "id 5")
