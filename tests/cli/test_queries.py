import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import small_run
from small_run import SUBJECTS, topic_of
from topicmill import LSA, explore, open_corpus


def test_a_run_ends_with_shares_and_a_report(command, tmp_path):
    small_run.table().to_csv(tmp_path / "in.csv", index=False)
    command("run", tmp_path / "in.csv", "-o", tmp_path / "out", "-k", 4)
    made = {path.name for path in (tmp_path / "out").iterdir()}
    assert {"report.html", "lda.shares.zarr", "ctm.shares.zarr", "dtm.shares.zarr"} <= made


def test_names_follow_into_every_output(command, own_run):
    law = topic_of(explore(own_run), "law")
    command("report", own_run)
    before = (own_run / "report.html").read_bytes()
    assert "Courts" in command("name", own_run, law, "Courts")
    assert (own_run / "report.html").read_bytes() != before
    for words in (
        ["topics", own_run],
        ["topics", own_run / "ctm.zarr", "--json"],
        ["topics", own_run, "--topic", law],
        ["infer", own_run, "-q", "jury"],
        ["export", own_run, "prevalence"],
    ):
        assert "Courts" in command(*words)
    assert "Courts" not in command("name", own_run, law, "")
    assert "no topic 9" in command("name", own_run, 9, "x", status=1)
    assert "a number and then a name" in command("name", own_run, "x", status=1)


def test_infer_reads_stdin_and_writes_tables(command, run_folder, tmp_path, monkeypatch):
    def pipe():
        data = f"{SUBJECTS['space']}\r\nnichts bekannt\r\n".encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    pipe()
    known, unknown = json.loads(command("infer", run_folder, "-", "--split", "lines", "--json"))
    space = topic_of(explore(run_folder), "space")
    assert (known["coverage"], known["topics"][0]["topic"]) == (1, space)
    assert (unknown["coverage"], unknown["topics"]) == (0, [])
    pipe()
    command("infer", run_folder, "--split", "lines", "-o", tmp_path / "s.csv")
    shares = pd.read_csv(tmp_path / "s.csv")[f"topic_{space}"]
    assert shares.tolist() == pytest.approx([known["topics"][0]["share"], 0], abs=1e-5)


def test_similar_match_and_plot(command, run_folder, tmp_path):
    found = json.loads(command("similar", run_folder, "--title", "=CMD()", "-n", 3, "--json"))
    assert len(found) == 3 and all(row["title"].endswith("space") for row in found)
    titles = ["a\x1b[2J", "b", "c", "d"]
    table = pd.DataFrame({"title": titles, "text": ["court", "orbit", "jury", "comet"]})
    table.to_csv(tmp_path / "t.csv", index=False)
    words = "match", run_folder, tmp_path / "t.csv", "--without", "generic"
    pairs = json.loads(command(*words, "--json"))
    assert {(row["first"], row["second"]) for row in pairs} == {("0", "2"), ("1", "3")}
    assert "\x1b" not in command(*words) + command("infer", run_folder, tmp_path / "t.csv")
    command("plot", "words", run_folder, "court", "orbit", "-o", tmp_path / "w.svg")
    assert "orbit" in (tmp_path / "w.svg").read_text()


def test_lsa_is_refused(command, run_folder, tmp_path):
    LSA(2).fit(open_corpus(run_folder / "corpus.zarr")).save(tmp_path / "m.zarr")
    assert "no topic shares" in command("infer", tmp_path / "m.zarr", "-q", "court", status=1)


def test_infer_loads_no_heavy_library(run_folder):
    program = (
        "import sys; from topicmill.cli import main; main(sys.argv[1:]);"
        "sys.exit(str({'sklearn', 'pandas', 'distributed', 'matplotlib'} & set(sys.modules)))"
    )
    words = sys.executable, "-c", program, "infer", run_folder, "-q", "court"
    result = subprocess.run(words, capture_output=True, text=True)
    assert "100% known" in result.stdout and result.stderr.strip() == "set()"
