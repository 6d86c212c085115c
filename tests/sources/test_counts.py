import pytest

from ingest_builders import bags, saved
from topicmill.corpus import ingest
from topicmill.errors import TopicmillError

EXPECTED = {0: {"the": 2, "New York": 70000}, 1: {}, 2: {"x": 1}, 3: {}}
BANNER = "%%MatrixMarket matrix coordinate real general\n% a comment\n"


@pytest.fixture
def run(tmp_path):
    saved(tmp_path / "vocab.txt", "the\r\nNew York\r\nx\r\n")
    return lambda name, content: ingest(saved(tmp_path / name, content), tmp_path / "corpus")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dat", "2 0:2 1:70000\n0\n1 2:1\r\n0\n\n"),
        ("docword.a.txt", "4\n3\n3\n1 1 2\n1 2 70000\n3 3 1\n"),
        ("a.mtx", BANNER + "4 3 4\n3 3 1.0\n1 2 7e4\n\n1 1 1\n1 1 1\n"),
        ("a.mm", BANNER + "3 4 3\n1 1 2\n2 1 70000\n3 3 1\n"),
    ],
)
def test_counts_come_through_whole(run, name, content):
    assert bags(run(name, content)) == EXPECTED


def test_a_large_file_streams_if_it_is_sorted(run, monkeypatch):
    for name in ("MAX_UNSORTED", "_LINES_AT_ONCE", "_ENTRIES_AT_ONCE"):
        monkeypatch.setattr(f"topicmill.sources.counts.{name}", 1)
    with pytest.raises(TopicmillError, match="sorted by document"):
        run("a.mtx", BANNER + "4 3 3\n1 1 2\n3 3 1\n1 2 70000\n")
    assert bags(run("a.mtx", BANNER + "4 3 3\n1 1 2\n1 2 70000\n3 3 1\n")) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dat", "1 0:1\n2 0:1\n", "line 2 does not have the 2 terms"),
        ("a.dat", "1 3:1\n", "vocab.txt is too short"),
        ("a.mtx", BANNER + "2 3 2\n1 1 1\n1 2 -1\n", "line 5 is not 3 whole numbers"),
        ("a.mtx", BANNER + "2 3 1\n1 1 0.5\n", "line 4 is not"),
        ("a.mtx", BANNER + "2 3 1\n1 1 nan\n", "line 4 is not"),
        ("a.mtx", BANNER + "2 3 2\n1 1 1\n", "ends after 1 entries"),
        ("a.mtx", BANNER + "2 3 1\n3 1 1\n", "outside the matrix"),
        ("a.mtx", BANNER + "2 5 1\n1 1 1\n", "with 3 terms named"),
        ("a.mtx", "one two three\n", "does not start with"),
    ],
)
def test_faults_are_named(run, name, content, message):
    with pytest.raises(TopicmillError, match=message):
        run(name, content)
