"""A name stays with its subject, whatever number the subject's topic has."""

import shutil

import pytest

import planted
import topicmill
from planted_dumps import editions, packed


def named_topics(model):
    explorer = topicmill.explore(model)
    topics = topicmill.open_model(explorer.path).components_
    return {name: topics[k] for k, name in explorer.names.items()}


def assert_same_subjects(before, after):
    assert before.keys() == after.keys()
    for name, topic in before.items():
        assert planted.match(topic[None], after[name][None])[1][0] > 0.8


@pytest.fixture
def out(reference, tmp_path):
    out = shutil.copytree(reference.output, tmp_path / "out")
    topicmill.explore(out).name({k: f"Subject {k}" for k in range(5)})
    return out


def test_overwriting_carries_names_to_the_topics_that_match(reference, command, out):
    before, last = named_topics(out), ",".join(topicmill.explore(out).words[-1])
    words = "run", reference.config, "-o", out, "--overwrite", "--models", "lda"
    command(*words, "--seed-words", last)
    assert_same_subjects(before, named_topics(out))
    assert topicmill.explore(out).names[0] == "Subject 4"


def test_names_that_match_nothing_are_listed(reference, out, capsys):
    from topicmill.cli import main

    words = "run", reference.config, "-o", out, "-k", 2, "--overwrite", "--models", "lda"
    assert main(list(map(str, words))) == 0
    log, kept = capsys.readouterr().err, topicmill.explore(out).names.values()
    for k in range(5):
        assert (f'{k} "Subject {k}"' in log) != (f"Subject {k}" in kept)


def test_an_hdp_has_the_names_of_its_start_by_subject(command, out):
    command("train", "hdp", out / "corpus.zarr", "-o", out / "hdp.zarr", "--init", out / "lda.zarr")
    assert_same_subjects(named_topics(out), named_topics(out / "hdp.zarr"))


def test_names_follow_the_current_release_back_and_forth(command, tmp_path):
    config, out = tmp_path / "refresh.toml", tmp_path / "out"
    config.write_text('source = "d.xml.bz2"\noutput = "out"\nmodels = ["lda"]\n[lda]\ntopics = 5')

    def refresh(articles):
        (tmp_path / "d.xml.bz2").write_bytes(packed(articles))
        command("refresh", config)

    refresh(editions()[0])
    command("name", out, 0, "Renamed", 1, "Removed", 2, "Kept")
    refresh(editions()[1])
    command("name", out, 0, "Better", 1, "", 3, "Added")
    names = {0: "Better", 2: "Kept", 3: "Added"}
    command("refresh", config, "--rollback")
    assert topicmill.explore(out).names == names
    assert "Added" in (out / "current/report.html").read_text()
    refresh(dict([*editions()[1].items()][5:]))
    assert topicmill.explore(out).names == names
