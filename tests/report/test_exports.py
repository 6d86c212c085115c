import csv

import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import io, sparse

import topicmill
from small_run import FORMULA_TITLE, SCRIPT_TITLE, SUBJECTS, topic_of
from topicmill import TopicmillError, explore, export, open_corpus, open_model
from topicmill.report.tables import write_table


def test_shares_come_with_metadata_and_names_and_text_stays_text(own_run, tmp_path):
    explorer = explore(own_run)
    explorer.name({1: "@SUM(A1)"})
    export(own_run, "shares", tmp_path / "s.csv")
    export(own_run, "shares", tmp_path / "s.parquet")
    as_csv, as_parquet = pd.read_csv(tmp_path / "s.csv"), pd.read_parquet(tmp_path / "s.parquet")
    columns = ["topic_0", "topic_1 @SUM(A1)", "topic_2", "topic_3"]
    np.testing.assert_array_equal(as_parquet[columns], explorer.shares[...])
    np.testing.assert_allclose(as_csv[columns], explorer.shares[...], rtol=1e-5)
    assert as_parquet.title.tolist() == explorer.corpus.documents.title.tolist()
    assert as_csv.title[:2].tolist() == [SCRIPT_TITLE, f"'{FORMULA_TITLE}"]
    assert as_csv.time.isna().sum() == as_parquet.time.isna().sum() == 1
    export(own_run, "topics", tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").query("topic == 1").name.unique() == ["'@SUM(A1)"]


def test_only_text_that_a_spreadsheet_would_run_is_marked(tmp_path):
    cells = ["=1", " +A1", "-2+3", "\tx", "＝x", "-12", "a;=b", 'a "b"\nc']
    write_table([{"=h": cells, "n": np.full(8, -0.5)}], tmp_path / "t.csv", overwrite=False)
    with open(tmp_path / "t.csv", encoding="utf-8", newline="") as file:
        texts, numbers = zip(*csv.reader(file, quoting=csv.QUOTE_NONNUMERIC), strict=True)
    assert list(texts) == ["'=h", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]
    assert set(numbers[1:]) == {-0.5}


@pytest.mark.parametrize(("ending", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_topics_and_time_paths_match_the_estimators(run_folder, tmp_path, ending, read):
    def table(what):
        export(run_folder, what, tmp_path / f"{what}.{ending}", n_words=10)
        return read(tmp_path / f"{what}.{ending}")

    lda, dtm = (open_model(run_folder / f"{kind}.zarr") for kind in ("lda", "dtm"))
    assert table("topics").groupby("topic").word.agg(list).tolist() == lda.top_words(10)
    shares = table("prevalence").pivot(index="slice", columns="topic", values="share")
    np.testing.assert_allclose(shares, dtm.prevalence_, rtol=1e-5)
    word, columns = dtm.top_words()[2][3], ["probability", "low", "high", "count", "documents"]
    paths = table("paths")
    path = paths[(paths.topic == 2) & (paths.word == word)]
    np.testing.assert_allclose(path[columns], dtm.word_path(word, 2)[columns], rtol=1e-5)


def test_other_tools_read_the_matrix(run_folder, tmp_path):
    import anndata
    from gensim import corpora, matutils

    corpus = open_corpus(run_folder / "corpus.zarr")
    for name in ("m.mtx", "m.ldac", "m.npz"):
        export(run_folder, None, tmp_path / name)
    blei = corpora.BleiCorpus(str(tmp_path / "m.ldac"))
    assert list(blei.id2word.values()) == corpus.vocabulary
    parts = [dask.array.from_zarr(corpus.path, f"X/{n}") for n in ("data", "indices", "indptr")]
    order = zarr.open_array(f"{corpus.path}/documents/position", mode="r")[:].argsort()
    for found in (
        io.mmread(tmp_path / "m.mtx", spmatrix=False),
        sparse.load_npz(tmp_path / "m.npz"),
        matutils.corpus2csc(blei, corpus.shape[1]).T,
        matutils.corpus2csc(corpora.MmCorpus(str(tmp_path / "m.mtx")), corpus.shape[1]).T,
        anndata.AnnData(anndata.io.read_elem(zarr.open_group(corpus.path, mode="r")["X"])).X[order],
        sparse.csr_matrix(dask.compute(*parts), corpus.shape)[order],
    ):
        np.testing.assert_array_equal(found.toarray(), corpus.to_scipy().toarray())


def test_networkx_reads_the_graph(own_run, tmp_path, monkeypatch):
    import networkx

    from topicmill.models.ctm.correlations import Edge

    monkeypatch.setattr("topicmill.report.export_models.topic_graph", lambda *_: [Edge(0, 2, 0.5)])
    explore(own_run).name({2: SCRIPT_TITLE})
    export(own_run, None, tmp_path / "g.graphml")
    graph = networkx.read_graphml(tmp_path / "g.graphml", node_type=int)
    assert graph.nodes[2]["label"] == SCRIPT_TITLE
    assert sum(share for _, share in graph.nodes(data="share")) == pytest.approx(1)
    assert list(graph.edges(data="weight")) == [(0, 2, 0.5)]


@pytest.mark.parametrize("kind", ["lda", "ctm"])
def test_gensim_loads_the_model_and_infers_with_it(run_folder, tmp_path, kind):
    from gensim.models import LdaModel

    path = run_folder / f"{kind}.zarr"
    export(path, "gensim", tmp_path / "m.gensim")
    theirs, ours = LdaModel.load(str(tmp_path / "m.gensim")), open_model(path).components_
    np.testing.assert_allclose(theirs.get_topics(), ours / ours.sum(1, keepdims=True), rtol=1e-4)
    topics = dict(theirs[theirs.id2word.doc2bow(SUBJECTS["space"].split())])
    assert topics[topic_of(explore(path), "space")] > 0.85


def test_pyldavis_keeps_the_topics_order(run_folder):
    prepared, model = topicmill.to_pyldavis(run_folder), open_model(run_folder / "lda.zarr")
    np.testing.assert_allclose(
        prepared.topic_coordinates.Freq, 100 * model.topic_shares_, rtol=1e-5
    )
    assert prepared.sorted_terms(topic=3, _lambda=1).Term.iloc[0] == model.top_words()[2][0]


def test_nothing_is_replaced_unasked_or_left_half_written(run_folder, tmp_path):
    (target := tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(TopicmillError, match="--overwrite"):
        export(run_folder, "topics", target)

    def failing():
        yield {"a": [1]}
        raise TopicmillError("a bad row")

    with pytest.raises(TopicmillError, match="a bad row"):
        write_table(failing(), target, overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.csv", "mine")]
    export(run_folder, "topics", "memory://exports/t.csv")
    assert len(pd.read_csv("memory://exports/t.csv")) == 80
