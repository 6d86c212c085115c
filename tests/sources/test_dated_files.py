import pytest

import topicmill


def test_text_files_are_dated_by_their_names(tmp_path):
    (folder := tmp_path / "texts").mkdir()
    expected = {
        "1790-Washington-1": "1790-01-01",
        "notes 2024-03-05": "2024-03-05",
        "123456": "NaT",
    }
    for name in expected:
        (folder / f"{name}.txt").write_text("harbour lighthouse")
    corpus = topicmill.ingest(folder, tmp_path / "corpus", time="title")
    dates = corpus.times.astype("datetime64[D]").astype(str)
    assert dict(zip(corpus.documents.title, dates, strict=True)) == expected
    with pytest.raises(topicmill.TopicmillError, match="names a table's column"):
        topicmill.ingest(folder, tmp_path / "other", time="year")
