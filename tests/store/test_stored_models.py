"""Models that were stored in each format version must open in every later release."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import zarr

from topicmill import open_model
from topicmill.store.manifests import read_manifest


@pytest.mark.parametrize("kind", ["lda", "ctm", "dtm", "gibbs", "plsa", "lsa", "hdp"])
def test_version_1_opens(kind, tmp_path):
    unpacked("models-version-1.tar.gz", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())[kind]
    model = open_model(tmp_path / kind)
    np.testing.assert_allclose(model.components_[..., :4], expected["components"], 1e-6)
    assert model.top_words(3) == expected["words"]
    assert model.transform([" ".join(expected["words"][0])]).shape == (1, len(expected["words"]))


def unpacked(name, folder):
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder, filter="data")


def test_a_version_1_dtm_is_whole_and_saves_as_version_2(tmp_path):
    unpacked("models-version-1.tar.gz", tmp_path)
    old, stored = open_model(tmp_path / "dtm"), zarr.open_group(tmp_path / "dtm/parameters")
    assert np.array_equal(old.components_, stored["chances"][:].swapaxes(1, 2))
    assert np.array_equal(old.trained_.model.of_term(3)[1], stored["deviations"][:, 3])
    old.save(tmp_path / "again")
    assert read_manifest(tmp_path / "again")["format_version"] == 2
    assert np.array_equal(open_model(tmp_path / "again").components_, old.components_)


def test_version_2_opens(tmp_path, command):
    unpacked("dtm-version-2.tar.xz", tmp_path)
    expected, model = (
        json.loads((tmp_path / "expected.json").read_text()),
        open_model(tmp_path / "dtm"),
    )
    np.testing.assert_allclose(model.components_[..., ::40], expected["components"], 1e-6)
    for word, path in expected["paths"].items():
        np.testing.assert_allclose(model.word_path(word, 1).to_numpy(), path, 1e-6)
    assert model.top_words(3) == expected["words"]
    assert model.transform([" ".join(expected["words"][0])], 2001).argmax() == 0
    command("verify", tmp_path / "dtm")
