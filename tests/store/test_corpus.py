import gc
import pickle
import shutil
import subprocess
import sys
import tarfile
import weakref
from pathlib import Path

import numpy as np
import pytest
import zarr
from scipy import sparse

from ingest_builders import bags, random_texts
from topicmill.corpus import ingest
from topicmill.corpus.explain import explain
from topicmill.errors import TopicmillError
from topicmill.store.corpus import open_corpus
from topicmill.store.corpus_lexicon import Lexicon


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("topicmill.corpus.assembly.CHUNK_ENTRIES", 1000)
        return ingest(
            random_texts(700, 20), tmp_path_factory.mktemp("stored") / "corpus", stem=True
        )


def test_rows_are_those_that_plain_zarr_reads(corpus, monkeypatch):
    monkeypatch.setattr("topicmill.store.corpus_rows._ENTRIES_IN_TASK", 700)
    group = zarr.open_group(corpus.path, mode="r")["X"]
    arrays = tuple(group[name][:] for name in ("data", "indices", "indptr"))
    whole = sparse.csr_matrix(arrays, shape=group.attrs["shape"])
    in_order = whole[zarr.open_array(f"{corpus.path}/documents/position", mode="r")[:].argsort()]
    for start, stop in [(0, 700), (0, 0), (5, 6), (33, 410), (699, 9999), (700, 700), (9, 3)]:
        for reader, expected in (corpus, in_order), (corpus.stored, whole):
            rows = reader.rows(start, stop)
            assert rows.dtype == rows.indices.dtype == np.int32
            assert (rows != expected[start:stop]).nnz == 0
    assert (corpus.indptr == in_order.indptr).all()
    assert len(corpus.split.test) and len(corpus.split.validation)


def test_a_pickle_holds_no_arrays(corpus):
    corpus.to_scipy(), corpus.vocabulary
    assert len(pickle.dumps(corpus)) < 5000
    assert pickle.loads(pickle.dumps(corpus)).vocabulary == corpus.vocabulary


def test_the_lexicon_outlives_the_corpus(corpus, tmp_path):
    group = zarr.create_group(tmp_path / "model")
    corpus.lexicon.write(group)
    assert Lexicon.read(group) == corpus.lexicon
    assert corpus.lexicon.keys != corpus.lexicon.forms


@pytest.mark.parametrize("damage", ["delete", "flip", "cut"])
def test_a_damaged_chunk_is_an_error(corpus, tmp_path, damage):
    chunk = shutil.copytree(corpus.path, tmp_path / "copy") / "X" / "indices" / "c" / "2"
    content = bytearray(chunk.read_bytes())
    content[40] ^= 1
    if damage == "delete":
        chunk.unlink()
    else:
        chunk.write_bytes(content if damage == "flip" else content[:2])
    with pytest.raises(TopicmillError, match="damaged"):
        open_corpus(tmp_path / "copy").to_scipy()


def test_a_corpus_of_the_first_format_still_opens_and_prunes(tmp_path):
    """The archive stands for users' stored data: never write it again."""
    with tarfile.open(Path(__file__).with_name("corpus-version-1.tar.gz")) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    old = open_corpus(tmp_path / "old")
    assert bags(old) == {
        "a": {"paris": 1, "café": 2},
        "b": {"paris": 1, "tea": 2, "black": 1},
        "c": {"tea": 1, "carry": 1},
    }
    rows = old.documents.set_index("id")
    assert (rows.title["a"], str(rows.time["a"]), rows.votes["a"]) == (
        "Café",
        "2001-02-03 00:00:00",
        1.5,
    )
    assert old.lexicon.keys[old.vocabulary.index("carry")] == "carri"
    assert explain(old, "ship")[0].tokens == 1
    assert ingest(old, tmp_path / "same").fingerprint == old.fingerprint
    assert "ships" in ingest(old, tmp_path / "wider", max_terms=9).vocabulary


def test_opening_needs_no_heavy_library(corpus):
    code = (
        f"import sys, topicmill.store.corpus as c; c.open_corpus({corpus.path!r}).rows(0, 5);"
        "sys.exit(str({'pandas', 'icu4py', 'mwxml', 'numba'} & set(sys.modules) or '') or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_tasks_corpus_frees_its_chunks_without_the_garbage_collector(stored_corpus):
    gc.disable()
    try:
        corpus = pickle.loads(pickle.dumps(stored_corpus))
        corpus.stored.rows(1, 2)
        chunk = weakref.ref(corpus.stored._entries[0]._chunk(0))
        assert chunk() is not None
        del corpus
        assert chunk() is None
    finally:
        gc.enable()
