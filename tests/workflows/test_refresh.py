import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import planted
import planted_dumps
import topicmill
from planted_dumps import editions, packed, small_dump
from topicmill import TopicmillError
from topicmill.sources import mirror as client
from topicmill.store.location import Location
from topicmill.store.manifests import read_manifest
from topicmill.store.releases import Releases
from topicmill.workflows.config import RunSettings, read_config
from topicmill.workflows.refresh import building
from topicmill.workflows.refresh.publishing import refresh

LDA_ONLY = 'models = ["lda"]\n[lda]\ntopics = 5\n'


def configure(tmp_path, settings, output=None, source="simplewiki"):
    config = tmp_path / "refresh.toml"
    config.write_text(f'source = "{source}"\noutput = "{output or "out"}"\n{settings}')
    return config


def current(output):
    return Releases(str(output)).current().name


def changes(output):
    return json.loads(Location(f"{output}/current/changes.json").read())


@pytest.fixture
def released(mirror, command, tmp_path):
    """A config whose output, out/, has one release."""
    mirror.add_export("simplewiki", "2026-01-01", [small_dump()])
    config = configure(tmp_path, LDA_ONLY)
    command("refresh", config)
    return config


def test_releases_follow_dumps_and_roll_back(mirror, command, tmp_path, anywhere):
    output = f"{anywhere}/out"
    config = configure(tmp_path, f"{LDA_ONLY}[refresh]\nkeep = 2", output)
    mirror.add_export("simplewiki", "2026-01-01", [small_dump()])
    assert command("refresh", config) == "current: 2026-01-01\n"
    assert command("refresh", config) == ""
    command("name", f"{output}/current", "3", "Three")
    opened_before = topicmill.open_corpus(f"{output}/current/corpus.zarr")

    mirror.add_legacy("simplewiki", "2026-02-01", [small_dump(1)])
    assert "documents: 14 added, 7 removed, 14 edited" in command("refresh", config)
    assert "Three" in command("topics", f"{output}/current") == command("topics", output)
    assert opened_before.to_scipy().shape[0] == len(editions()[0])
    before, after, _ = editions()
    assert changes(output)["documents"]["removed"] == sorted(before.keys() - after.keys())

    assert command("refresh", config, "--rollback") == "current: 2026-01-01\n"
    assert command("refresh", config) == "" and current(output) == "2026-01-01"
    assert "no earlier release" in command("refresh", config, "--rollback", status=1)
    assert command("refresh", config, "--rollback", "2026-02-01") == "current: 2026-02-01\n"

    mirror.add_export("simplewiki", "2026-03-01", [small_dump()])
    command("refresh", config)
    assert Location(f"{output}/releases").names() == ["2026-02-01", "2026-03-01"]
    assert Location(f"{output}/dumps").names() == ["simplewiki-2026-03-01"]
    assert topicmill.explore(output).names == {3: "Three"}


def test_a_failure_leaves_the_last_good_release(mirror, command, released, tmp_path, monkeypatch):
    def fails_with(cause):
        assert cause in command("refresh", released, status=1)
        assert current(tmp_path / "out") == "2026-01-01"
        command("verify", tmp_path / "out/current")

    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)], complete=False)
    assert command("refresh", released) == ""
    [path] = mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)])
    mirror.faults[path] = ["drop", *[503] * (client.ATTEMPTS - 1)]
    fails_with("status 503")
    mirror.files[path] = small_dump(1)[::-1]
    fails_with("checksum")
    mirror.files[path.rpartition("/")[0] + "/SHA256SUMS"] = b"0" * 64 + b"  ../x.xml.bz2\n"
    fails_with("no plain file name")
    mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)[:-100]])
    fails_with("incomplete")
    mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)])
    with monkeypatch.context() as patch:
        patch.setattr(building, "finish_run", lambda *_: open(tmp_path))  # noqa: SIM115
        fails_with("directory")
    command("refresh", released)
    assert current(tmp_path / "out") == "2026-02-01"


def test_a_shrunken_dump_is_refused_until_forced(mirror, command, released, tmp_path):
    mirror.add_export("simplewiki", "2026-02-01", [packed(dict([*editions()[0].items()][:400]))])
    for _ in range(2):
        assert "400 documents, down from 700" in command("refresh", released, status=1)
    assert current(tmp_path / "out") == "2026-01-01"
    assert "refused" in command("status", released)
    command("refresh", released, "--force")
    assert current(tmp_path / "out") == "2026-02-01"


def test_a_worse_model_is_refused(mirror, command, released, tmp_path):
    mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)])
    configure(tmp_path, f"{LDA_ONLY}eta = 1000")
    assert "lda's perplexity rose" in command("refresh", released, status=1)
    assert current(tmp_path / "out") == "2026-01-01"


def test_two_refreshes_at_once(mirror, released, tmp_path):
    mirror.add_export("simplewiki", "2026-02-01", [small_dump(1)])
    settings = RunSettings.parse(read_config(str(released)))
    downloading, go_on = threading.Event(), threading.Event()
    mirror.before_sending = lambda: (downloading.set(), go_on.wait(60))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(refresh, settings)
        assert downloading.wait(60)
        with pytest.raises(TopicmillError, match="another process"):
            refresh(settings)
        assert current(tmp_path / "out") == "2026-01-01"
        go_on.set()
        assert first.result()["release"] == current(tmp_path / "out") == "2026-02-01"


def refreshed(command, tmp_path, edition_pair, settings):
    """A run of the first edition, then a refresh to the second; and a fresh run of that."""
    config = configure(tmp_path, settings, source="dump.xml.bz2")
    for edition, verb in zip(edition_pair, ("run", "refresh"), strict=True):
        (tmp_path / "dump.xml.bz2").write_bytes(packed(edition))
        command(verb, config)
    assert "/releases/" in topicmill.explore(tmp_path / "out").path
    assert "holds releases" in command("run", config, status=1)
    return tmp_path / "out/current"


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_carried_models_are_as_good_as_fresh_ones(command, tmp_path, seed):
    pair = editions(seed, 20, 4000, planted.N_TERMS)[:2]
    new = refreshed(command, tmp_path, pair, "[lda]\ntopics = 20\n[dtm]\nslices = 4")
    command("run", tmp_path / "refresh.toml", "-o", tmp_path / "fresh")
    corpora = (read_manifest(run / "corpus.zarr") for run in (new, tmp_path / "fresh"))
    assert len({corpus["fingerprint"] for corpus in corpora}) == 1
    assert not any(topic["moved"] for topic in changes(tmp_path / "out")["topics"])
    passes = np.zeros(2)
    for kind in "lda", "ctm", "dtm":
        last = [
            read_manifest(run / f"{kind}.zarr")["history"]["curve"][-1]
            for run in (new, tmp_path / "fresh")
        ]
        assert last[0]["perplexity"] < 1.01 * last[1]["perplexity"]
        passes += [check["passes"] for check in last]
    assert passes[0] < passes[1] / 3


@pytest.mark.parametrize("seed", planted.SEEDS)
def test_a_new_subject_gets_a_topic(command, tmp_path, seed):
    *pair, topics = editions(seed, 40, 8000, planted.N_TERMS, new_subject=True)
    new = refreshed(command, tmp_path, pair, "[lda]\ntopics = 40\n[dtm]\nslices = 2")
    found = changes(tmp_path / "out")
    [renewal], vocabulary = found["renewals"], topicmill.open_corpus(new / "corpus.zarr").vocabulary
    columns = {planted.word(term): term for term in range(topics.shape[1])}
    subject = topics[-1:, [columns[word] for word in vocabulary]]
    for kind in "lda", "ctm", "dtm":
        components = topicmill.open_model(new / f"{kind}.zarr").components_
        [topic], [cosine] = planted.match(subject, components[-1] if kind == "dtm" else components)
        assert topic == renewal["topic"] and cosine >= planted.RECOVERED
    assert sum(topic["moved"] for topic in found["topics"]) <= 2
    new_words = map(planted.word, range(planted.N_TERMS, planted.N_TERMS + planted_dumps.NEW_WORDS))
    assert set(new_words) & set(vocabulary) == set(found["terms"]["added"])


def test_a_named_topic_never_gives_way(command, tmp_path):
    before, after, _ = editions(0, 30, 4000, 2000, new_subject=True)
    config = configure(tmp_path, 'models = ["lda"]\n[lda]\ntopics = 30', source="dump.xml.bz2")
    (tmp_path / "dump.xml.bz2").write_bytes(packed(before))
    command("refresh", config)
    explorer = topicmill.explore(tmp_path / "out")
    names = dict.fromkeys(range(30), "Kept")
    explorer.name(names)
    (tmp_path / "dump.xml.bz2").write_bytes(packed(after))
    command("refresh", config)
    [renewal] = changes(tmp_path / "out")["renewals"]
    assert renewal["topic"] == renewal["merged_into"]
    assert topicmill.explore(tmp_path / "out").names == names


def test_a_corpus_too_small_to_hold_out_is_carried_over(command, tmp_path):
    pair = editions(0, 5, 200, 3000)[:2]
    assert refreshed(command, tmp_path, pair, "[lda]\ntopics = 20\n[dtm]\nslices = 5").exists()
