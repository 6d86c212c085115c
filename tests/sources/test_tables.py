import bz2
import csv
import gzip
import io
import json
import re

import pandas as pd
import pytest

from ingest_builders import KEEP_ALL, bags, random_texts, saved
from topicmill.corpus import ingest
from topicmill.errors import TopicmillError

ROWS = [
    {"id": 7, "title": "=Café", "date": "2024-01-31", "votes": 3, "text": 'Café, "crème"; brûlée'},
    {"id": 8, "title": "Tea", "date": "2023-02-01", "votes": 12, "text": "green tea\nblack tea"},
    {"id": 9, "title": "None", "date": "2022-12-25", "votes": 0, "text": ""},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def table(rows=ROWS, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, rows[0], **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


@pytest.fixture
def run(tmp_path):
    def run(name, content, **settings):
        source = saved(tmp_path / name, content)
        return ingest(source, tmp_path / "corpus", overwrite=True, **KEEP_ALL | settings)

    return run


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return ingest(pd.DataFrame(ROWS), tmp_path_factory.mktemp("clean") / "corpus", **KEEP_ALL)


def test_a_data_frame_keeps_its_columns(clean):
    assert bags(clean) == {
        7: {"café": 1, "crème": 1, "brûlée": 1}, 8: {"tea": 2, "green": 1, "black": 1}, 9: {},
    }  # fmt: skip
    documents = clean.documents
    assert documents.title.tolist() == ["=Café", "Tea", "None"]
    assert documents.votes.tolist() == [3, 12, 0]
    assert documents.time.astype(str).tolist() == [row["date"] for row in ROWS]
    assert documents.excerpt.iloc[1] == "green tea black tea"


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("a.jsonl", LINES, {}),
        ("a.JSONL.bz2", bz2.compress(LINES.encode()), {}),
        ("a.ndjson", ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-16"), {}),
        ("a.jsonl", LINES.strip().encode("utf-8-sig"), {}),
        ("a.json", json.dumps(ROWS, indent=1), {}),
        ("a.csv.gz", gzip.compress(table().encode()), {}),
        ("a.csv", table(delimiter=";", lineterminator="\r\n").encode("utf-8-sig"), {}),
        ("a.csv", table(lineterminator="\r", quoting=csv.QUOTE_ALL), {}),
        ("a.csv", table().encode("cp1252"), {"encoding": "windows-1252"}),
        ("a.csv", "sep=;\nDrinks, by date;;;;\n\n" + table(delimiter=";") + ";;;;\n\n", {}),
        ("a.csv", table().replace("id,title", " ID, Title").replace(",text", ",TEXT "), {}),
        ("a.csv", table().replace("2024-01-31", "31/1/2024").replace("2023-02-01", "1/2/23"), {}),
        ("a.csv", table() + "Total,,,15,\n", {}),
        ("a.csv", re.sub("20..-..-..", lambda day: day[0].replace("-", ""), table()), {}),
        ("a.tsv", table(delimiter="\t"), {}),
        ("a.txt", table(delimiter="\t").encode("utf-16"), {"text": "text"}),
        ("a.data", table().replace(",text", ",speech"), {"format": "csv", "text": "Speech"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_way_of_saving_a_table_gives_one_corpus(run, clean, name, content, settings):
    assert run(name, content, **settings).fingerprint == clean.fingerprint


def test_parquet(run, clean):
    frame = pd.DataFrame(ROWS).assign(date=lambda frame: pd.to_datetime(frame.date))
    content = frame.to_parquet(row_group_size=1)
    assert run("a.parquet", content).fingerprint == clean.fingerprint
    with pytest.raises(TopicmillError, match=r"a\.parquet is corrupt"):
        run("a.parquet", content[:-9])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", table().encode("cp1252"), "(?s)not UTF-8 text in line 2.*--encoding cp1252"),
        ("a.jsonl", '{"text": "café"}'.encode("cp1252"), "not UTF-8 text in line 1"),
        ("a.csv", table().replace(",text", ",speech"), "--text: it has 'id', 'title'"),
        ("a.csv", table() + "1,a,2024-01-01,4,one, two\n", "line 6: it has 6 cells"),
        ("a.csv", table() + '1,a,2024-01-01,4,"never closed', "line 6: unexpected end"),
        ("a.csv", "date,text\n01/02/2024,one\n", "2024-01-02 or 2024-02-01.*--date-order"),
        ("a.csv", "date,text\n2024-01-01,one\nsoon,two\n", "'soon' in data row 2"),
        ("a.csv", "id,text\n", "has no text"),
        ("a.jsonl", LINES + "[1]\n", "in line 4: expected an object"),
        ("a.jsonl", LINES[:-9], "(?s)in line 3.*--allow-truncated"),
        ("a.jsonl", '{"text":' * 100_000, "in line 1"),
        ("a.pdf", "%PDF", "--format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_faults_are_named(run, name, content, message):
    with pytest.raises(TopicmillError, match=message):
        run(name, content)


def test_a_late_fault_has_its_line_number(run, monkeypatch):
    monkeypatch.setattr("topicmill.sources.ranges.BATCH_BYTES", 200)
    with pytest.raises(TopicmillError, match="in line 81:"):
        run("a.jsonl", (LINES + "\n") * 20 + "oops\n" + LINES)


def test_whole_lines_of_a_cut_file_can_be_kept(run):
    assert list(bags(run("a.jsonl", LINES[:-9], allow_truncated=True))) == [7, 8]


def test_quotes_in_a_tsv_need_not_pair_up(run):
    assert bags(run("a.tsv", 'text\tn\n"Go," he said\t1\nit is 5" long\t2\n'))[0] == {
        "go": 1, "he": 1, "said": 1,
    }  # fmt: skip


def test_columns_keep_every_value(run):
    rows = [
        {
            "id": "a",
            "text": "one \ud83d",
            "zip": "007",
            "n": 1,
            "big": 2**62 + 1,
            "a/b": [1],
            "tokens": 5,
        },
        {"id": "a", "text": ["two", "words"], "zip": 8, "n": 2.5, "flag": True},
    ]
    corpus = run("a.jsonl", "\n".join(map(json.dumps, rows)))
    found = corpus.documents.to_dict("list")
    assert found["id"] == ["a", "a"] and found["tokens"] == [1, 2]
    assert (found["zip"], found["n"], found["a/b"]) == (["007", "8"], [1, 2.5], ["[1]", ""])
    assert found["big"] == [str(2**62 + 1), ""] and found["source_tokens"][0] == 5


def test_json_lines_cut_anywhere_give_one_corpus(run, monkeypatch, tmp_path):
    rows = [
        {"text": text, "mixed": i if i < 90 else "x"} for i, text in enumerate(random_texts(99, 20))
    ]
    whole = ingest(pd.DataFrame(rows), tmp_path / "whole", **KEEP_ALL)
    monkeypatch.setattr(
        "topicmill.sources.ranges.cuts", lambda size, _: [0, 5, 999, size - 400, size]
    )
    assert run("a.jsonl", "\n".join(map(json.dumps, rows))).fingerprint == whole.fingerprint


def test_a_folder_of_text_files(tmp_path):
    saved(tmp_path / "in" / "10.txt", "ten café\r\n".encode("utf-16"))
    saved(tmp_path / "in" / "9.txt.gz", gzip.compress("nine".encode("utf-8-sig")))
    saved(tmp_path / "in" / "news" / "4711", "bare")
    saved(tmp_path / "in" / "cover.png", b"\x89PNG")
    saved(tmp_path / "in" / ".git" / "HEAD", "hidden")
    for _ in range(2):
        corpus = ingest(tmp_path / "in", tmp_path / "in" / "corpus", **KEEP_ALL)
    assert list(bags(corpus).items()) == [
        ("9.txt", {"nine": 1}), ("10.txt", {"ten": 1, "café": 1}), ("news/4711", {"bare": 1}),
    ]  # fmt: skip
    saved(tmp_path / "in" / "more.csv", table())
    with pytest.raises(TopicmillError, match="mixes csv and text"):
        ingest(tmp_path / "in", tmp_path / "other")


def test_a_list_is_of_texts_unless_all_look_like_paths(tmp_path):
    texts = ["one two", "https://example.org", None, "北京"]
    corpus = ingest(texts, tmp_path / "corpus", **KEEP_ALL)
    assert bags(corpus) == {0: {"one": 1, "two": 1}, 1: {}, 2: {}, 3: {"北京": 1}}
    with pytest.raises(TopicmillError, match="matches no file"):
        ingest([str(tmp_path / "my dump.xml"), str(tmp_path / "typo")], tmp_path / "other")
    for source in ([], ["some text", 5], 5):
        with pytest.raises(TopicmillError):
            ingest(source, tmp_path / "other")
