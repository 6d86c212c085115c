"""Models that were stored in each format version must open in every later release."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from topicmill import open_model


@pytest.mark.parametrize("kind", ["lda", "ctm", "dtm", "gibbs", "plsa", "lsa", "hdp"])
def test_version_1_opens(kind, tmp_path):
    with tarfile.open(Path(__file__).with_name("models-version-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())[kind]
    model = open_model(tmp_path / kind)
    np.testing.assert_allclose(model.components_[..., :4], expected["components"], 1e-6)
    assert model.top_words(3) == expected["words"]
    assert model.transform([" ".join(expected["words"][0])]).shape == (1, len(expected["words"]))
