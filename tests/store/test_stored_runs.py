"""A run and a refresh of it, as format version 1 stored them, must open and go on."""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import topicmill
from topicmill.store.location import Location
from topicmill.store.manifests import digest, find_manifest, put_manifest

NAMES = {1: "First", 2: "Second"}


@pytest.fixture
def stored(tmp_path):
    """out/ is a run of the first 600 generated texts of all.csv, with a release of 620."""
    with tarfile.open(Path(__file__).with_name("run-version-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def save_source(folder, n_texts):
    pd.read_csv(folder / "all.csv")[:n_texts].to_csv(folder / "texts.csv", index=False)
    return folder / "texts.csv"


def test_version_1_opens_whole(stored, command):
    expected, out = json.loads((stored / "expected.json").read_text()), stored / "out"
    written = {file: file.stat().st_mtime_ns for file in out.rglob("zarr.json")}
    command("verify", out)
    found = topicmill.explore(out)
    assert (found.words, found.names) == (expected["words"], NAMES)
    assert [n.document.title for n in found.similar(title="Text 7", n=3)] == expected["nearest"]
    documents = found.corpus.documents
    assert list(documents["title"]) == [f"Text {i}" for i in range(620)]
    assert sorted(documents["title"][documents["split"] == "test"]) == expected["test"]
    for kind, shares in expected["shares"].items():
        np.testing.assert_array_equal(topicmill.explore(out, kind=kind).shares[7], shares)
    assert written == {file: file.stat().st_mtime_ns for file in out.rglob("zarr.json")}


@pytest.mark.parametrize("has_releases", [True, False])
def test_version_1_refreshes(stored, command, has_releases):
    if not has_releases:
        (stored / "out/current").unlink()
        shutil.rmtree(stored / "out/releases")
    save_source(stored, 640)
    added = 20 if has_releases else 40
    assert f"documents: {added} added, 0 removed" in command("refresh", stored / "run.toml")
    found = topicmill.explore(stored / "out")
    assert len(found.corpus) == 640 and found.names == (NAMES if has_releases else {1: "First"})
    command("verify", stored / "out")


def test_version_1_knows_its_source_by_path_size_and_time(stored, command):
    source, corpus = save_source(stored, 620), Location(stored / "out/current/corpus.zarr")
    listing = [[str(source), source.stat().st_size, str(source.stat().st_mtime)]]
    manifest = find_manifest(corpus)
    manifest["recipe"]["source"] = digest([hashlib.sha256().hexdigest(), listing])

    def made_at(seconds):
        created = f"{pd.Timestamp(os.stat(source).st_ctime + seconds, unit='s'):%FT%TZ}"
        put_manifest(corpus, manifest | {"created": created})

    made_at(0)
    assert command("refresh", stored / "run.toml") == ""
    made_at(-5)  # so the file has been written to since
    assert "another source" in command("ingest", source, "-o", corpus, status=1)
