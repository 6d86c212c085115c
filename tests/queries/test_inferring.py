import shutil

import dask.array
import numpy as np
import pandas as pd
import pytest

import small_run
from small_run import SUBJECTS, topic_of
from topicmill import LDA, TopicmillError, explore, ingest, open_corpus, open_model


@pytest.mark.parametrize("kind", ["lda", "ctm", "dtm"])
def test_each_subject_finds_its_topic_as_transform_does(run_folder, kind):
    explorer, texts = explore(run_folder, kind=kind), list(SUBJECTS.values())
    inferred = explorer.infer(texts)
    assert inferred.shares.argmax(1).tolist() == [topic_of(explorer, name) for name in SUBJECTS]
    expected = open_model(run_folder / f"{kind}.zarr").transform(texts)
    np.testing.assert_allclose(inferred.shares, expected, rtol=1e-5)
    np.testing.assert_array_equal(explorer.infer(texts[2]).shares[0], inferred.shares[2])


def test_coverage_ignores_stop_words_and_unknown_text_gets_no_topics(run_folder):
    foreign = "court der Hund läuft über die große Straße nach Hause zurück"
    texts = ["The judge and the jury of Narnia", "gänzlich unbekannt", "", foreign]
    inferred = explore(run_folder).infer(texts)
    assert (inferred.known.tolist(), inferred.words.tolist()) == ([2, 0, 0, 1], [3, 2, 0, 11])
    np.testing.assert_allclose(inferred.shares.sum(1), [1, 0, 0, 0], atol=1e-6)
    assert inferred.leading(1) == []
    lenient = explore(run_folder).infer(texts, min_coverage=0)
    np.testing.assert_allclose(lenient.shares.sum(1), [1, 0, 0, 1], atol=1e-6)


def test_prose_without_the_languages_stop_words_needs_more_known_words(run_folder):
    texts = ["court Hund Katze " * 10, "the court of Hund and Katze " * 10]
    inferred = explore(run_folder).infer(texts)
    np.testing.assert_allclose(inferred.coverage, 1 / 3)
    assert inferred.shares.any(axis=1).tolist() == [False, True]


def test_strings_are_texts_even_if_they_look_like_paths(run_folder):
    inferred = explore(run_folder).infer(pd.Series(["court", "orbit"] * 100))
    assert inferred.known.tolist() == [1] * 200


def test_every_format_gives_the_same_shares_in_the_sources_order(run_folder, tmp_path):
    explorer, table = explore(run_folder), small_run.table()[4:40]
    expected = explorer.infer(table.text.tolist()).shares
    table.to_csv(tmp_path / "a.csv", sep=";", encoding="utf-16", index=False)
    table.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    table.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "texts").mkdir()
    for i, text in enumerate(table.text):
        (tmp_path / "texts" / f"{i}.txt").write_text(text, "utf-8")
    for source in (table, *tmp_path.iterdir()):
        np.testing.assert_array_equal(explorer.infer(source).shares, expected)
    assert explorer.infer(table).titles == table.title.tolist()
    lines = explorer.infer("\n".join(table.text), split="lines")
    np.testing.assert_array_equal(lines.shares, expected)


def test_stems_apply_to_new_text(tmp_path):
    corpus = ingest(["the running dogs", "a cat sleeps"] * 5, tmp_path / "c.zarr", stem=True)
    inferred = explore(LDA(2).fit(corpus)).infer("The dog runs")
    assert (inferred.known[0], inferred.words[0]) == (2, 2)


def test_a_dtm_reads_documents_at_their_times(run_folder):
    explorer, text = explore(run_folder, kind="dtm"), "court orbit"
    early, late = (explorer.infer(text, at=year).shares[0] for year in ("2000", "2004"))
    assert early[topic_of(explorer, "law")] > late[topic_of(explorer, "law")]
    dated = explorer.infer(pd.DataFrame({"text": text, "year": [2004, None, 2000]})).shares
    np.testing.assert_array_equal(dated, [late, explorer.infer(text).shares[0], early])
    with pytest.raises(TopicmillError, match="only a dtm"):
        explore(run_folder).infer(text, at="2000")


@pytest.mark.parametrize("kind", ["lda", "dtm"])
def test_stored_shares_are_transforms_and_dask_opens_them(run_folder, kind):
    explorer, corpus = explore(run_folder, kind=kind), open_corpus(run_folder / "corpus.zarr")
    expected = open_model(run_folder / f"{kind}.zarr").transform(corpus)
    expected[np.diff(corpus.indptr) == 0] = 0
    stored = dask.array.from_zarr(explorer.shares.path, component="shares")
    assert stored.numblocks[0] > 1
    np.testing.assert_allclose(stored.compute()[corpus.stored.places], expected, rtol=1e-4)
    lengths = np.diff(corpus.indptr)[:, None]
    scores = expected * lengths / (lengths + 20)
    found = np.take_along_axis(scores.T, explorer.shares.top_rows, axis=1)
    np.testing.assert_allclose(found, -np.sort(-scores.T)[:, :20], rtol=1e-4)


def test_worker_processes_give_the_same_bits(run_folder, own_run, request):
    table = small_run.table()
    here = explore(run_folder).infer(table).shares, explore(run_folder).shares[...]
    request.getfixturevalue("process_client")
    np.testing.assert_array_equal(explore(own_run).infer(table).shares, here[0])
    np.testing.assert_array_equal(explore(own_run).shares[...], here[1])


def test_shares_and_names_belong_to_one_model(own_run):
    old = explore(own_run)
    old.name({0: "First"})
    assert old.shares[...].shape[1] == 4
    assert explore(own_run, kind="dtm").names == {0: "First"}
    LDA(3).fit(old.corpus).save(own_run / "lda.zarr", overwrite=True)
    assert explore(own_run).names == {}
    assert explore(own_run).shares[...].shape[1] == 3


def test_a_model_answers_with_its_corpus_gone(own_run):
    shutil.rmtree(own_run / "corpus.zarr")
    assert explore(own_run).infer("court").leading()
    with pytest.raises(TopicmillError, match="--corpus"):
        explore(own_run).similar("court")
