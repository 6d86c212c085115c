import json

from ingest_builders import dump, page, saved
from topicmill.cli import main
from topicmill.cli.corpus_info import describe, render
from topicmill.store.corpus import open_corpus


def test_ingest_says_what_it_kept_and_dropped(tmp_path, capsys):
    pages = [page(1, "the red fox"), page(2, "red hen"), page(3, "#REDIRECT [[A]]"), page(4, "one")]
    source, output = saved(tmp_path / "my dump", dump(pages)), str(tmp_path / "corpus")
    command = ["ingest", str(source), "-o", output, "--min-tokens", "2", "--min-df", "2"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    for part in (
        "1 redirects",
        "1 under 2 words",
        "creation order",
        "2 too rare (2 tokens): fox, hen",
    ):
        assert part in printed
    assert main(command) == 0
    assert "already there" in capsys.readouterr().err
    assert main([*command, "--stem"]) == 1
    assert "--overwrite" in capsys.readouterr().err

    description = json.loads(json.dumps(describe(open_corpus(output), ["Fox"])))
    assert render(description).startswith("fox: too rare: --min-df asks for 2 documents")


def test_a_missing_source_is_an_error_and_never_a_text(tmp_path, capsys):
    assert main(["ingest", "no such dump", "-o", str(tmp_path / "corpus")]) == 1
    assert "no such dump matches no file" in capsys.readouterr().err


def test_names_from_a_file_cannot_drive_the_terminal(tmp_path, capsys):
    source = saved(tmp_path / "a.csv", "text,date,\x1b[2Jname\nred fox,1999,x\nred hen,,y\n")
    assert main(["ingest", str(source), "-o", str(tmp_path / "corpus")]) == 0
    printed = capsys.readouterr().out
    assert (
        "\x1b" not in printed and "from 1999-01-01 to 1999-01-01; 1 documents have none" in printed
    )
