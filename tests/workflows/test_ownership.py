"""Whatever a user keeps in or beside an output outlasts all that replaces or removes it."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

import topicmill
from planted_dumps import editions, packed
from topicmill import TopicmillError
from topicmill.corpus import build
from topicmill.store.location import Location
from topicmill.store.manifests import read_manifest

TEXTS = ["tea and cake", "more tea", "cake or tea"]
OTHERS = ["gin and rum", "rum or port"]


def test_a_source_and_notes_inside_the_output_are_kept(anywhere, command):
    corpus = Location(f"{anywhere}/c.zarr")
    topicmill.ingest(TEXTS, corpus.url)
    mine = {"only-copy.csv": b"text\ngin and rum\nrum or port\n", "notes/todo.txt": b"read"}
    for name, content in mine.items():
        (corpus / name).write(content)
    command("ingest", corpus / "only-copy.csv", "-o", corpus, "--overwrite")
    assert "rum" in topicmill.open_corpus(corpus.url).vocabulary
    assert {name: (corpus / name).read() for name in mine} == mine
    command("verify", corpus)


@pytest.mark.parametrize("name", ["documents/notes.txt", "documents/labels/c/0", "scratch/a.txt"])
def test_a_file_among_the_arrays_is_refused_before_any_work(anywhere, name, monkeypatch):
    corpus = Location(f"{anywhere}/c.zarr")
    before = topicmill.ingest(TEXTS, corpus.url).fingerprint
    (corpus / name).write(b"mine")
    monkeypatch.setattr(build, "read_source", None)
    with pytest.raises(TopicmillError, match=f"{name}, which topicmill did not write"):
        topicmill.ingest(OTHERS, corpus.url, overwrite=True)
    assert (corpus / name).read() == b"mine" and read_manifest(corpus.url)["fingerprint"] == before


def test_a_member_that_is_a_link_is_not_emptied(tmp_path):
    topicmill.ingest(TEXTS, tmp_path / "c.zarr")
    (tmp_path / "c.zarr/unpruned").rename(tmp_path / "moved")
    (tmp_path / "c.zarr/unpruned").symlink_to(tmp_path / "moved")
    with pytest.raises(TopicmillError, match="unpruned, which topicmill did not write"):
        topicmill.ingest(OTHERS, tmp_path / "c.zarr", overwrite=True)
    assert "tea" in topicmill.open_corpus(tmp_path / "c.zarr").vocabulary


def test_a_draft_holds_only_what_its_layout_names(tmp_path, monkeypatch):
    from topicmill.store.layout import own_files

    def remove_spills(corpus, remove=build.remove_spills):
        found = {str(f.relative_to(corpus)) for f in (tmp_path / "c").rglob("*") if f.is_file()}
        seen.append(found - set(own_files(Location(corpus), "corpus")))
        remove(corpus)

    seen = []
    monkeypatch.setattr(build, "remove_spills", remove_spills)
    table = pd.DataFrame({"text": TEXTS * 20, "title": "a", "year": 2000, "party": "x"})
    topicmill.ingest(table, tmp_path / "c", phrases=True, stem=True, split="lines", max_df=1.0)
    assert seen == [{"zarr.json"}] * 2


def test_a_finished_output_holds_only_what_its_layout_names(reference, tmp_path):
    from topicmill.store.layout import own_files

    run = shutil.copytree(reference.output, tmp_path / "run")
    topicmill.explore(run).similar(title="Page 1")
    outputs = list(run.glob("*.zarr"))
    assert len(outputs) == 8
    for output in outputs:
        found = {str(file.relative_to(output)) for file in output.rglob("*") if file.is_file()}
        own = own_files(Location(output), read_manifest(output)["kind"])
        assert found - set(own) == {"zarr.json"}


@pytest.fixture
def other_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder]).returncode:
        pytest.skip("another disk cannot be mounted")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("how", ["link", "mount", "link, with a replacement begun beside it"])
def test_an_output_on_another_disk_is_replaced_there(tmp_path, other_disk, how):
    output = other_disk if how == "mount" else tmp_path / "c.zarr"
    if how != "mount":
        output.symlink_to(other_disk)
    topicmill.ingest(TEXTS, output)
    if "beside" in how:
        topicmill.ingest(OTHERS, tmp_path / "c.zarr.partial")
    assert "rum" in topicmill.ingest(OTHERS, output, overwrite=True).vocabulary
    assert "rum" in topicmill.open_corpus(other_disk).vocabulary
    assert not [*tmp_path.rglob("*.partial")] and output.is_symlink() == (how != "mount")


def test_the_new_output_is_on_the_disk_before_the_old_one_goes(tmp_path, monkeypatch):
    output, flushed, when_removing = tmp_path / "c.zarr", set(), []
    topicmill.ingest(TEXTS, output)

    def fsync(descriptor, real=os.fsync):
        flushed.add(os.fstat(descriptor).st_ino)
        real(descriptor)

    def remove(place, real=Location.remove):
        if place.path == str(output / "X"):
            new = (tmp_path / "c.zarr.partial").rglob("*")
            when_removing.append([path for path in new if path.stat().st_ino not in flushed])
        real(place)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(Location, "remove", remove)
    topicmill.ingest(OTHERS, output, overwrite=True)
    assert when_removing == [[]]


def test_a_draft_that_a_power_cut_damaged_starts_again(tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(build, "_prune", interrupted)
        topicmill.ingest(TEXTS, tmp_path / "c.zarr")
    next(tmp_path.glob("c.zarr/unpruned/shards/*/counts/c/0")).write_bytes(b"")
    assert topicmill.ingest(TEXTS, tmp_path / "c.zarr").to_scipy().sum() == 5


def test_old_releases_go_and_the_users_files_in_them_stay(tmp_path, command):
    config, dump = tmp_path / "refresh.toml", tmp_path / "dump.xml.bz2"
    config.write_text(
        'source = "dump.xml.bz2"\noutput = "out"\nmodels = ["lda"]\n'
        "[lda]\ntopics = 5\n[refresh]\nkeep = 1"
    )
    dump.write_bytes(packed(editions()[0]))
    command("refresh", config)
    first = (tmp_path / "out/current").resolve()
    (first / "thesis.txt").write_text("mine")
    command("similar", first, "--title", "Page 1")
    command("train", "lda", first / "corpus.zarr", "-o", first / "own.zarr", "--passes", 1)
    command("name", first / "own.zarr", 0, "Mine")
    dump.write_bytes(packed(editions()[1]))
    command("refresh", config)
    assert sorted(os.listdir(first)) == ["own.zarr", "thesis.txt", "topic-names.json"]
    assert topicmill.explore(first / "own.zarr").names == {0: "Mine"}
    assert command("status", config).count("release ") == 1


@pytest.mark.parametrize("name", ["report.html", "dtm.zarr/a.txt", "ctm.shares.zarr/a.txt"])
def test_a_run_refuses_at_once_if_it_would_need_a_users_file(reference, command, tmp_path, name):
    Location(tmp_path / name).write(b"mine")
    message = command("run", reference.config, "-o", tmp_path, status=1)
    assert f"{name.partition('/')[0]} exists and is not" in message
    assert os.listdir(tmp_path) == [name.partition("/")[0]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--period", "0.01"), "over 5,000 slices"), (("--slices", 700, "-k", 20_000), "GB")],
)
def test_an_impossible_dtm_is_refused_before_the_lda(
    reference, command, tmp_path, flags, cause, monkeypatch
):
    monkeypatch.setattr("topicmill.workflows.training.fit", None)
    monkeypatch.setattr("topicmill.models.training.memory._available", lambda _: 5e8)
    dump = reference.config.with_name("dump.xml.bz2")
    assert cause in command("run", dump, "-o", tmp_path, *flags, status=1)


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_a_plot_replaces_only_a_plot(run_folder, command, tmp_path, ending):
    (file := tmp_path / f"figure.{ending}").write_text("mine")
    words = "plot", "topic", run_folder, 0, "-o", file
    assert "is not a topicmill plot" in command(*words, status=1) and file.read_text() == "mine"
    command(*words, "--overwrite")
    command(*words)


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.png"])
def test_a_sweep_keeps_a_users_file(stored_corpus, command, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in command("sweep", stored_corpus.path, "-k", 2, "-o", tmp_path, status=1)
    assert os.listdir(tmp_path) == [name]
