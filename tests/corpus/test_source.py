"""Which files a source stands for, and when it counts as the same source."""

import os
import shutil

import pandas as pd
import pytest

import topicmill
from planted_dumps import editions, packed
from topicmill import TopicmillError, ingest


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts").mkdir()
    for name, text in ("a", "red hen"), ("b", "red fox"):
        (tmp_path / f"texts/{name}.txt").write_text(text)
    return tmp_path / "texts"


def ids(corpus):
    return sorted(corpus.documents["id"])


def test_an_edit_that_keeps_size_and_time_is_noticed(texts, tmp_path):
    ingest(texts, tmp_path / "c")
    before = (texts / "a.txt").stat()
    (texts / "a.txt").write_text("red cow")
    os.utime(texts / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(TopicmillError, match="another source"):
        ingest(texts, tmp_path / "c")
    assert "cow" in ingest(texts, tmp_path / "c", overwrite=True).vocabulary


def test_the_same_files_by_another_path_are_the_same_source(texts, tmp_path, monkeypatch):
    (tmp_path / "stop.list").write_text("fox")
    monkeypatch.chdir(tmp_path)
    ingest("texts", "c", stop_words="stop.list")
    written = (tmp_path / "c/zarr.json").stat().st_mtime_ns
    monkeypatch.chdir(texts)
    for source in "../texts", ".", shutil.copytree(texts, tmp_path / "copy"):
        ingest(source, "../c", stop_words="../stop.list")
    assert (tmp_path / "c/zarr.json").stat().st_mtime_ns == written
    (texts / "a.txt").rename(texts / "0.txt")  # a text file's name is its id
    with pytest.raises(TopicmillError, match="another source"):
        ingest(".", "../c", stop_words="../stop.list")


def test_a_restored_edition_becomes_a_release(command, tmp_path):
    config, dump = tmp_path / "refresh.toml", tmp_path / "d.xml.bz2"
    config.write_text('source = "d.xml.bz2"\noutput = "out"\nmodels = ["lda"]\n[lda]\ntopics = 5')
    for edition in 0, 1, 0:
        dump.write_bytes(packed(editions()[edition]))
        os.utime(dump, (1e9 + edition,) * 2)
        assert "current: " in command("refresh", config)
    assert len(topicmill.explore(tmp_path / "out").corpus) == len(editions()[0])
    dump.touch()
    assert command("refresh", config) == ""


@pytest.mark.parametrize("pattern", ["", "/**"])
def test_an_output_inside_the_source_is_not_read(command, planted_texts, tmp_path, pattern):
    source = tmp_path / "texts"
    source.mkdir()
    for i, text in enumerate(planted_texts[:40]):
        (source / f"{i}.txt").write_text(text)
    words = "run", f"{source}{pattern}", "--models", "lda", "--passes", 1, "-o"
    command(*words, source / "out")
    command("name", source / "out", 0, "First")
    command(*words, source / "second")
    (source / "out/notes.txt").write_text("not a document")
    command(*words, source / "out")
    assert len(topicmill.open_corpus(source / "second/corpus.zarr")) == 40


@pytest.mark.parametrize("pattern", ["", "/**/*.txt"])
def test_linked_folders_are_read_once(texts, tmp_path, caplog, pattern):
    (tmp_path / "far/deep").mkdir(parents=True)
    (tmp_path / "far/deep/c.txt").write_text("red elk")
    for link, target in ("linked", "far"), ("twice", "far/deep"), ("itself", "texts"), ("up", ""):
        (texts / link).symlink_to(tmp_path / target)
    corpus = ingest(f"{texts}{pattern}", tmp_path / "c")
    assert ids(corpus) == ["a.txt", "b.txt", "linked/deep/c.txt"]
    assert "texts/up, which leads to a folder above" in caplog.text


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (pd.Index([30, 10]), {"index": [30, 10]}),
        (pd.Index(["x", "y"], name="key"), {"key": ["x", "y"]}),
        (pd.Index([7, 7], name="speech"), {"index_speech": [7, 7]}),
        (pd.MultiIndex.from_arrays([["a", "b"], [1, 2]], names=["k", None]), {"level_1": [1, 2]}),
    ],
)
def test_a_frames_index_is_kept(tmp_path, index, columns):
    frame = pd.DataFrame({"speech": ["red hen", "red fox"]}, index)
    found = ingest(frame, tmp_path / "c").documents.sort_values("position")
    assert found[list(columns)].to_dict("list") == columns
    assert list(found["excerpt"]) == list(frame["speech"])


def test_a_series_index_is_kept(tmp_path):
    found = ingest(pd.Series(["red hen", "red fox"], [5, 3]), tmp_path / "c").documents
    assert list(found.sort_values("position")["index"]) == [5, 3]
