import json
from itertools import count

import numpy as np
import pytest
import zarr

from topicmill import TopicmillError
from topicmill.store import output
from topicmill.store.arrays import open_group, read_array, write_array
from topicmill.store.location import Location
from topicmill.store.manifests import NEWEST_VERSION, find_manifest, read_manifest
from topicmill.store.output import drafting, is_finished
from topicmill.store.split import Split, order_keys


def make(path, value, kind="model"):
    with drafting(path, kind, {"settings": {"value": value}}) as draft:
        write_array(draft.group, "parameters/numbers", np.full(9, value))


def stored(path):
    read_manifest(path)
    return read_array(open_group(str(path)), "parameters/numbers")[0]


@pytest.fixture(params=["local", "memory", "s3"])
def path(request, tmp_path):
    if request.param == "s3":
        return f"{request.getfixturevalue('bucket')}/out.zarr"
    return f"{'memory://' if request.param == 'memory' else ''}{tmp_path}/out.zarr"


def test_the_same_recipe_skips_and_another_needs_overwrite(path):
    assert not is_finished(path, "model", {"settings": {"value": 1}}, overwrite=False)
    make(path, 1)
    assert is_finished(path, "model", {"settings": {"value": 1}}, overwrite=False)
    with pytest.raises(TopicmillError, match=r"another value\.\nPass --overwrite"):
        is_finished(path, "model", {"settings": {"value": 2}}, overwrite=False)
    assert not is_finished(path, "model", {"settings": {"value": 2}}, overwrite=True)
    make(path, 2)
    assert stored(path) == zarr.open_group(path, mode="r")["parameters/numbers"][0] == 2


def test_a_failed_replacement_keeps_the_old_output(path):
    make(path, 1)
    with pytest.raises(ZeroDivisionError), drafting(path, "model", {}) as draft:
        write_array(draft.group, "parameters/numbers", np.zeros(9))
        assert stored(path) == 1
        raise ZeroDivisionError
    assert stored(path) == 1


@pytest.mark.parametrize("cut_at", range(6))
def test_a_replacement_that_is_cut_off_is_completed(anywhere, cut_at, monkeypatch):
    path, calls = f"{anywhere}/out.zarr", count()
    make(path, 1)

    def dying(function):
        def call(*arguments):
            function(*arguments)
            if is_replacing() and next(calls) == cut_at:
                raise KeyboardInterrupt

        return call

    def is_replacing():
        return (find_manifest(Location(f"{path}.partial")) or {}).get("complete")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in "put_manifest", "_empty", "_move_members":
            patch.setattr(output, name, dying(getattr(output, name)))
        make(path, 2)
    assert is_finished(path, "model", {"settings": {"value": 2}}, overwrite=False)
    assert stored(path) == 2 and Location(anywhere).names() == ["out.zarr"]


def test_a_draft_is_visibly_unfinished_and_has_one_writer(tmp_path):
    with drafting(tmp_path / "out", "model", {}):
        with pytest.raises(TopicmillError, match="unfinished"):
            read_manifest(tmp_path / "out")
        with pytest.raises(TopicmillError, match="another process"):
            make(tmp_path / "out", 1)


def test_what_is_not_ours_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    make(tmp_path / "corpus", 1, "corpus")
    for taken in (tmp_path, tmp_path / "thesis.txt", tmp_path / "corpus"):
        with pytest.raises(TopicmillError, match="Choose another output"):
            make(taken, 2)
    assert (tmp_path / "thesis.txt").read_text() == "mine" and stored(tmp_path / "corpus") == 1


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize(
    "harm",
    [
        lambda out: (out / "parameters/numbers/c/0").unlink(),
        lambda out: flip_a_bit(out / "parameters/numbers/c/0"),
        lambda out: (out / "parameters/numbers/zarr.json").unlink(),
        lambda out: (out / "parameters/numbers/zarr.json").write_text(
            (out / "parameters/numbers/zarr.json").read_text().replace("little", "big")
        ),
        lambda out: (out / "zarr.json").write_text(
            (out / "zarr.json").read_text().replace("7", "8")
        ),
    ],
)
def test_damage_is_reported(tmp_path, harm):
    make(tmp_path / "out", 7)
    harm(tmp_path / "out")
    with pytest.raises(TopicmillError, match="damaged"):
        stored(tmp_path / "out")


def test_a_later_format_is_refused(tmp_path):
    make(tmp_path / "out", 1)
    root = json.loads((tmp_path / "out/zarr.json").read_text())
    root["attributes"]["topicmill"]["format_version"] = NEWEST_VERSION + 1
    (tmp_path / "out/zarr.json").write_text(json.dumps(root))
    with pytest.raises(TopicmillError, match="Upgrade"):
        read_manifest(tmp_path / "out")


def test_urls_are_shown_without_secrets():
    assert Location.shown("https://me:p@ss@host/a?signature=x") == "https://host/a"


def test_the_hash_is_fixed():
    assert order_keys(np.array([0]))[0] == 0xE220A8397B1DCDAF  # SplitMix64's first output
    assert order_keys(["a"])[0] == 0x2F42665B399EF840


def test_documents_keep_their_part_as_a_corpus_grows():
    def held_out(n_documents):
        keys = order_keys(np.arange(n_documents))
        order = np.argsort(keys)
        split = Split.of(keys[order])
        return set(order[split.test]), set(order[split.validation])

    for before, after in zip(held_out(5000), held_out(6000), strict=True):
        assert before and before == {i for i in after if i < 5000}
    assert [len(part) for part in held_out(200_000)] == [2000, 1000]
    assert held_out(100) == (set(), set())
