import json
import random
import shutil

import pytest

import topicmill
from topicmill import TopicmillError
from topicmill.store.location import Location
from topicmill.store.verification import verify


@pytest.fixture
def copy(reference, tmp_path):
    return shutil.copytree(reference.output, tmp_path / "run")


def test_a_sound_run(reference, command, copy):
    topicmill.explore(copy).similar(title="Page 1")
    rows = json.loads(command("verify", copy, "--json"))["rows"]
    assert [row["state"] for row in rows] == ["sound"] * 8
    chunks = [file for file in copy.rglob("*") if file.is_file() and "c" in file.parts]
    assert sum(row["bytes"] for row in rows) == sum(file.stat().st_size for file in chunks)
    shutil.rmtree(copy / "corpus.zarr/unpruned")
    command("verify", copy)


@pytest.mark.parametrize("store", ["corpus.zarr", "lda.zarr", "lda.shares.zarr"])
def test_any_flipped_bit_or_deleted_file_is_found(copy, store):
    rng, place = random.Random(0), Location(copy / store)
    files = sorted(file for file in (copy / store).rglob("*") if file.is_file())
    for file in rng.sample(files, min(len(files), 25)):
        sound = file.read_bytes()
        flipped = bytearray(sound)
        flipped[rng.randrange(len(sound))] ^= 1 << rng.randrange(8)
        file.write_bytes(flipped)
        if not verify(place).faults:  # then it must have hit nothing that means anything
            assert json.loads(flipped) | {"attributes": 0} == json.loads(sound) | {"attributes": 0}
        file.unlink()
        assert verify(place).faults or b'"group"' in sound, file
        file.write_bytes(sound)
    assert not verify(place).faults


def test_damage_is_named_and_never_read(reference, command, anywhere):
    place = Location(f"{anywhere}/corpus.zarr")
    place.fs.put(str(reference.output / "corpus.zarr"), place.path, recursive=True)
    (place / "X/data/c/0").remove()
    (place / "terms/tokens").remove()
    titles = place / "documents/title/c/0"
    titles.write(bytes([titles.read()[0] ^ 4]) + titles.read()[1:])
    message = command("verify", anywhere, status=1)
    assert "X/data/c/0 is missing" in message and "title/c/0 fails its checksum" in message
    assert "terms/tokens is missing" in message
    corpus = topicmill.open_corpus(place.url)
    for read in corpus.to_scipy, lambda: corpus.term_counts, lambda: corpus.documents:
        with pytest.raises(TopicmillError, match="damaged"):
            read()


def test_a_reader_notices_a_replacement(anywhere):
    path = f"{anywhere}/corpus.zarr"
    corpus = topicmill.ingest(["tea and cake", "more tea"], path)
    assert corpus.indptr[-1] == 3
    topicmill.ingest(["gin and rum", "rum or port"], path, overwrite=True)
    with pytest.raises(TopicmillError, match="replaced while it was in use"):
        corpus.to_scipy()


def test_a_pickle_in_a_store_is_not_run(copy, tmp_path):
    mark = tmp_path / "mark"
    payload = f"cos\nmkdir\n(V{mark}\ntR.".encode()
    array = copy / "lda.zarr/parameters/alpha"
    metadata = json.loads((array / "zarr.json").read_text())
    metadata |= {"attributes": {}, "codecs": [metadata["codecs"][0]]}
    (array / "c/0").write_bytes(payload)
    for name in "pickle", "numcodecs.pickle":
        codecs = [*metadata["codecs"], {"name": name, "configuration": {}}]
        (array / "zarr.json").write_text(json.dumps(metadata | {"codecs": codecs}))
        with pytest.raises(TopicmillError, match="damaged"):
            topicmill.open_model(copy / "lda.zarr")
    assert not mark.exists()
