"""A run's folder never answers from a model of the corpus, or of the topics, before."""

import json
import shutil

import pandas as pd
import pytest

import topicmill
from topicmill import TopicmillError
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training import checkpoints
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest, put_manifest
from topicmill.workflows.training import Training, train_one


@pytest.fixture
def out(reference, tmp_path):
    return shutil.copytree(reference.output, tmp_path / "out")


@pytest.fixture
def books(planted_texts, tmp_path):
    pd.DataFrame({"text": planted_texts[:200]}).to_csv(tmp_path / "books.csv", index=False)
    return tmp_path / "books.csv"


def states(command, out):
    rows = json.loads(command("status", out, "--json"))["rows"]
    return {row["stage"]: row["state"] for row in rows}


@pytest.mark.parametrize("models", [["lda"], ["lda", "ctm", "dtm"]])
def test_overwriting_removes_the_models_that_are_left_out(command, out, books, models):
    (out / "dtm.zarr/notes.txt").write_text("mine")
    words = "run", books, "-o", out, "--passes", 1, "--models", *models
    assert "dtm: " in command(*words, status=1)
    command(*words, "--overwrite")
    command("topics", out, "--topic", 1, status=1)
    command("export", out, "prevalence", status=1)
    kept = [kind for kind in models if kind != "dtm"]
    stages = ["corpus", *kept, *(f"{kind} shares" for kind in kept), "report"]
    assert states(command, out) == dict.fromkeys(stages, "finished")
    command("verify", out)
    assert [file.name for file in out.glob("dtm*/*")] == ["notes.txt"]


def test_a_model_that_is_left_out_but_still_right_is_kept(reference, command, out):
    command("run", reference.config, "-o", out, "--models", "lda", "--overwrite")
    command("topics", out, "--topic", 1)


def test_models_of_a_replaced_corpus_are_stale(command, out, books):
    command("ingest", books, "-o", out / "corpus.zarr", "--overwrite")
    for words in ("topics", out), ("topics", out, "--topic", 1), ("export", out, "prevalence"):
        assert "the corpus that it was made from has been replaced" in command(*words, status=1)
    with pytest.raises(TopicmillError, match="stale"):
        topicmill.explore(out)
    assert [stage for stage, state in states(command, out).items() if state != "stale"] == [
        "corpus"
    ]
    assert command("verify", out, status=1).count("is stale") == 3
    command("topics", out / "dtm.zarr", "--topic", 1)


def test_models_that_started_from_a_replaced_lda_are_stale(command, out):
    train = "train", "lda", out / "corpus.zarr", "-o", out / "lda.zarr"
    command(*train, "-k", 3, "--passes", 1, "--overwrite")
    assert "the lda that it was made from" in command("topics", out, "--graph", status=1)
    finished = [stage for stage, state in states(command, out).items() if state == "finished"]
    assert finished == ["corpus", "lda"]


def test_a_model_whose_corpus_has_another_name_is_not_stale(command, out, books):
    (out / "corpus.zarr").rename(out / "wiki.zarr")
    command("ingest", books, "-o", out / "corpus.zarr")
    command("topics", out)
    command("verify", out)


@pytest.mark.parametrize("code", ["other", None])
def test_a_checkpoint_of_other_code_is_not_resumed(stored_corpus, tmp_path, monkeypatch, code):
    job = Training("lda", LdaSettings(topics=5, passes=2), stored_corpus.path, str(tmp_path / "m"))
    offered = []

    def offer(self, state, history, save=checkpoints.StoredCheckpoints.offer):
        offered.append(history.steps)
        if offered == [1]:
            self._due = 0
            save(self, state, history)
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints.StoredCheckpoints, "offer", offer)
    with pytest.raises(KeyboardInterrupt):
        train_one(job, overwrite=False)
    manifest = find_manifest(place := Location(tmp_path / "m.checkpoint"))
    manifest["recipe"].pop("code", None)
    manifest["recipe"] |= {"code": code} if code else {}
    put_manifest(place, manifest)
    train_one(job, overwrite=False)
    assert offered[:2] == [1, 1] and not place.exists()
