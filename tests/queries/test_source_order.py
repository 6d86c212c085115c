"""All that is taken or given by row follows the source's order."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import first_release
import planted
import small_run
import topicmill
from topicmill import DTM, LDA, LSA, explore, ingest, open_corpus, open_model


@pytest.fixture(scope="module")
def table():
    return small_run.table()


@pytest.fixture(scope="module")
def corpus(run_folder):
    return open_corpus(run_folder / "corpus.zarr")


@pytest.fixture(scope="module")
def counts(run_folder, table):
    """Counted anew from the texts, without the corpus."""
    return open_model(run_folder / "lda.zarr").trained_.count(table.text.tolist())


@pytest.mark.parametrize("streamed", [False, True])
def test_fit_transform_lines_up_with_the_frame(tmp_path, monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr("topicmill.models.data.documents._MAX_NNZ_IN_MEMORY", 0)
    rng, subjects = np.random.default_rng(0), ["law", "space", "arabic"]
    frame = pd.DataFrame({"label": rng.choice(subjects, 600)}, index=rng.permutation(600))
    frame["text"] = [" ".join(rng.choice(small_run.SUBJECTS[s].split(), 9)) for s in frame.label]
    frame.iloc[[0, 7, 300, 301], 1] = [None, "", np.nan, "a"]
    model = LDA(3)
    shares = model.fit_transform(ingest(frame, tmp_path / "corpus"))
    frame["topic"] = shares.argmax(1)
    agreed = frame[frame.text.str.len() > 1].groupby("label").topic
    assert agreed.nunique().tolist() == [1, 1, 1] and agreed.first().nunique() == 3
    np.testing.assert_array_equal(model.transform(frame.text), shares)


def test_a_dtm_takes_times_in_the_frames_order(run_folder, corpus, table):
    given = DTM(init=run_folder / "lda.zarr").fit(corpus, times=table.year)
    law = small_run.topic_of(explore(given), "law")
    assert given.prevalence_[0, law] > 1.5 * given.prevalence_[-1, law]
    np.testing.assert_allclose(
        given.transform(corpus, table.year), given.transform(table.text.tolist(), table.year)
    )


def test_a_corpus_gives_its_rows_in_order(corpus, table, counts):
    assert corpus.documents.title.tolist() == table.title.tolist()
    for rows in slice(5, 9), np.array([699, 3, 3]), table.year.to_numpy() == 2001:
        assert corpus.column("title", rows).tolist() == table.title.to_numpy()[rows].tolist()
    np.testing.assert_array_equal(pd.Series(corpus.times).dt.year, table.year)
    assert (corpus.to_scipy() != counts).nnz == (corpus.rows(1, 40) != counts[1:40]).nnz == 0
    np.testing.assert_array_equal(corpus.indptr, counts.indptr)
    np.testing.assert_array_equal(corpus.tfidf().indices, counts.indices)
    model = LSA(3).fit(corpus)
    np.testing.assert_allclose(model.transform(corpus), model.transform(counts))


def test_dropped_rows_leave_the_others_in_order(tmp_path):
    texts = [f"{planted.word(i)} " * (1 + i % 3) for i in range(30)]
    corpus = ingest(texts, tmp_path / "corpus", min_tokens=2, min_df=1)
    assert corpus.documents.position.tolist() == [i for i in range(30) if i % 3]
    assert corpus.to_scipy().data.tolist() == [2, 3] * 10


@pytest.mark.parametrize("kind", ["lda", "dtm"])
def test_shares_and_cards_are_by_the_sources_rows(run_folder, table, kind):
    explorer = explore(run_folder, kind=kind)
    expected, mask = explorer.infer(table, min_coverage=0).shares, table.year.to_numpy() == 2001
    for rows in ..., 5, -1, slice(3, 0, -1), [9, 600, 9], mask, (slice(None), 2), (4, 1):
        np.testing.assert_allclose(explorer.shares[rows], expected[rows], rtol=1e-4)
    assert np.asarray(explorer.shares).shape == explorer.shares.shape == expected.shape
    top = explorer.top_documents(1)
    assert [card.row for card, _ in top] == explorer.shares.top_rows[1, :10].tolist()
    for card in [card for card, _ in top] + [n.document for n in explorer.similar(id=9)]:
        assert table.title[card.row] == card.title


def test_exports_are_in_order_however_many_blocks(run_folder, table, counts, tmp_path, monkeypatch):
    for name, value in ("tables._CELLS_READ", 9000), ("tables._CELLS_WRITTEN", 900):
        monkeypatch.setattr(f"topicmill.report.export_{name}", value, raising=False)
    monkeypatch.setattr("topicmill.report.export_matrix._BLOCK_NNZ", 3000)
    for name in "shares.parquet", "matrix.mtx", "matrix.npz", "matrix.ldac":
        topicmill.export(run_folder, name.partition(".")[0], tmp_path / name)
    shares = pd.read_parquet(tmp_path / "shares.parquet")
    assert shares.title.tolist() == table.title.tolist()
    expected = explore(run_folder).infer(table, min_coverage=0).shares
    np.testing.assert_allclose(shares.filter(like="topic_"), expected, rtol=1e-4)
    assert (io.mmread(tmp_path / "matrix.mtx") != counts).nnz == 0
    assert (sparse.load_npz(tmp_path / "matrix.npz") != counts).nnz == 0
    lines = (tmp_path / "matrix.ldac").read_text().splitlines()
    assert [int(line.split()[0]) for line in lines] == np.diff(counts.indptr).tolist()


def test_a_run_of_the_first_release_answers_in_order(tmp_path):
    run = first_release.unpacked(tmp_path) / "numbered"
    texts = pd.read_json(tmp_path / "texts.jsonl", lines=True).text.tolist()
    explorer = explore(run)
    assert (explorer.corpus.to_scipy() != explorer.trained.count(texts)).nnz == 0
    np.testing.assert_allclose(explorer.shares[...], explorer.infer(texts).shares, atol=1e-3)
