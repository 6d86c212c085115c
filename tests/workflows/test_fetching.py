import json
import random
import time

import pytest

import planted_dumps
from ingest_builders import SHARED, needs_shared
from topicmill import open_corpus
from topicmill.settings.releases import FetchSettings
from topicmill.sources import mirror as client
from topicmill.sources.wikimedia import newest_dump
from topicmill.store.location import Location
from topicmill.workflows.fetching import Downloads
from topicmill.workflows.ingestion import files_of

PART = random.Random(0).randbytes(400_000)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)


@pytest.fixture(params=["add_export", "add_legacy"])
def add(request, mirror):
    return getattr(mirror, request.param)


@pytest.fixture
def fetch(command, tmp_path):
    def call(*flags, status=0):
        printed = command("fetch", "simplewiki", "-o", tmp_path / "out", *flags, status=status)
        return printed if status else [Location(path).read() for path in printed.splitlines()]

    return call


def gets(mirror, path):
    return [request for request in mirror.requests if request.path == path]


def test_the_newest_complete_dump_of_either_layout(mirror, fetch):
    mirror.add_export("simplewiki", "2026-01-01", [b"january"])
    mirror.add_legacy("simplewiki", "2026-01-20", [b"legacy"])
    mirror.add_export("simplewiki", "2026-02-01", [b"unfinished"], complete=False)
    mirror.add_legacy("simplewiki", "2026-02-20", [b"unfinished"], complete=False)
    assert fetch() == [b"legacy"]
    mirror.add_export("simplewiki", "2026-02-01", [b"february"])
    assert fetch() == [b"february"]


def test_only_an_unfinished_dump(add, fetch):
    add("simplewiki", "2026-01-01", [PART], complete=False)
    assert "has no complete dump of simplewiki" in fetch(status=1)


def test_two_connections_that_say_who_they_are(mirror, add, fetch):
    parts = [bytes([i]) * 1000 for i in range(11)]
    add("simplewiki", "2026-01-01", parts)
    mirror.before_sending = lambda: time.sleep(0.05)
    assert fetch("--contact", "me@example.org") == parts and mirror.busiest == 2
    [agent] = {request.headers["User-Agent"] for request in mirror.requests}
    assert agent.startswith("topicmill/") and "me@example.org" in agent


def test_retry_after_is_obeyed(mirror, fetch):
    [path] = mirror.add_export("simplewiki", "2026-01-01", [PART])
    mirror.faults[path] = [429, 503]
    assert fetch() == [PART]
    first, second, _ = gets(mirror, path)
    assert second.time - first.time >= 1


@pytest.mark.parametrize("then", [[], ["whole"]])
def test_a_dropped_connection_resumes_even_if_range_is_ignored(mirror, add, fetch, then):
    [path] = add("simplewiki", "2026-01-01", [PART])
    mirror.faults[path] = ["drop", *then]
    assert fetch() == [PART]
    _, second = gets(mirror, path)
    assert 100_000 < int(second.headers["Range"][6:-1]) <= 200_000


def test_a_later_command_resumes(mirror, add, fetch):
    [path] = add("simplewiki", "2026-01-01", [PART])
    mirror.faults[path] = ["drop", *[503] * (client.ATTEMPTS - 1)]
    assert "status 503" in fetch(status=1)
    assert fetch() == fetch() == [PART]
    assert (
        len(gets(mirror, path)) == client.ATTEMPTS + 1 and "Range" in gets(mirror, path)[-1].headers
    )


def test_a_wrong_checksum_leaves_no_file(mirror, add, fetch, tmp_path):
    [path] = add("simplewiki", "2026-01-01", [PART])
    mirror.files[path] = PART[::-1]
    assert "does not match its listed" in fetch(status=1)
    assert not list(tmp_path.rglob("*.bz2*"))


def test_a_missing_contact_is_pointed_out_once(mirror, fetch, caplog):
    mirror.add_export("simplewiki", "2026-01-01", [PART])
    fetch()
    assert caplog.text.count("--contact") == 1
    fetch("--contact", "me@example.org")
    assert caplog.text.count("--contact") == 1


@pytest.mark.parametrize("refused", ["listing", "file"])
def test_a_403_names_the_contact(mirror, fetch, refused):
    [path] = mirror.add_legacy("simplewiki", "2026-01-01", [PART])
    mirror.faults[path if refused == "file" else "/simplewiki/"] = [403]
    assert "--contact" in fetch(status=1).partition("status 403")[2]


def test_a_dump_of_a_given_date(mirror, fetch):
    mirror.add_export("simplewiki", "2026-01-01", [b"january"])
    mirror.add_export("simplewiki", "2026-02-01", [b"february"])
    assert fetch("--dump", "2026-01-01") == [b"january"]
    assert "no dump of simplewiki of 2026-03-01" in fetch("--dump", "2026-03-01", status=1)
    assert "not a date" in fetch("--dump", "March", status=1)


def cut_off(mirror, fetch, path):
    mirror.faults[path] = ["drop", *[503] * (client.ATTEMPTS - 1)]
    assert "status 503" in fetch(status=1)


@pytest.mark.parametrize("is_finished", [True, False])
def test_an_export_is_not_swapped_for_the_legacy_dump_of_its_day(mirror, fetch, is_finished):
    [path] = mirror.add_export("simplewiki", "2026-01-01", [PART])
    if is_finished:
        fetch()
        mirror.reset()
    else:
        cut_off(mirror, fetch, path)
    mirror.add_legacy("simplewiki", "2026-01-01", [b"legacy"])
    assert fetch() == [PART]


def test_a_dropped_export_gives_way_to_the_legacy_dump_with_no_orphan(mirror, fetch, tmp_path):
    cut_off(mirror, fetch, mirror.add_export("simplewiki", "2026-01-01", [b"whole", PART])[1])
    mirror.reset()
    [path] = mirror.add_legacy("simplewiki", "2026-01-01", [b"legacy"])
    assert fetch() == [b"legacy"]
    assert [file.name for file in tmp_path.rglob("*.bz2*")] == [path.rpartition("/")[2]]


@pytest.mark.parametrize("listing_stays", [False, True])
def test_a_run_passes_over_a_half_fetched_dump_that_was_dropped(
    mirror, add, fetch, tmp_path, caplog, listing_stays
):
    def taken():
        paths = files_of(["wikimedia:simplewiki"], FetchSettings(), tmp_path / "out", newest=False)
        return [Location(path).read() for path in paths]

    def begin_and_drop(date):
        [path] = add("simplewiki", date, [PART])
        cut_off(mirror, fetch, path)
        mirror.files.pop(path) if listing_stays else mirror.reset()

    begin_and_drop("2026-01-01")
    add("simplewiki", "2026-02-01", [b"february"])
    assert taken() == [b"february"] and "no longer has" in caplog.text
    begin_and_drop("2026-03-01")
    add("simplewiki", "2026-04-01", [b"april"])
    assert taken() == [b"february"]  # which the run has begun on


@pytest.mark.parametrize("name", ["{}", "{}.partial", "{}/notes.txt", "dump.json"])
def test_a_file_that_we_did_not_download_is_not_replaced(mirror, add, fetch, tmp_path, name):
    [path] = add("simplewiki", "2026-01-01", [PART])
    mine = tmp_path / "out/dumps/simplewiki-2026-01-01" / name.format(path.rpartition("/")[2])
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    message = fetch(status=1)
    assert "topicmill did not download it" in message or "not topicmill's" in message
    assert mine.read_text() == "mine" and not gets(mirror, path)


def test_old_dumps_go_and_what_is_kept_with_them_stays(mirror, fetch, tmp_path):
    for month in "123":
        mirror.add_export("simplewiki", f"2026-0{month}-01", [PART])
        fetch()
    (tmp_path / "out/dumps/simplewiki-2026-01-01/notes.txt").write_text("mine")
    downloads = Downloads("simplewiki", FetchSettings(), tmp_path / "out")
    downloads.remove_all_before(downloads.chosen(newest=False))
    assert downloads.folder.names() == ["simplewiki-2026-01-01", "simplewiki-2026-03-01"]
    assert (downloads.folder / "simplewiki-2026-01-01").names() == ["notes.txt"]


@pytest.mark.parametrize("prefix", ["../", "../../../", "/", "a/../../"])
def test_a_listed_name_cannot_leave_the_folder(mirror, add, fetch, tmp_path, prefix):
    add("simplewiki", "2026-01-01", [PART])
    [listing] = [path for path in mirror.files if not path.endswith(".bz2")]
    mirror.files[listing] = mirror.files[listing].replace(b"simplewiki-", f"{prefix}x-".encode())
    assert "no plain file name" in fetch(status=1)
    assert not list(tmp_path.iterdir())


def test_a_mirrors_password_is_sent_and_never_shown(mirror, fetch, command, tmp_path, caplog):
    url = mirror.url.replace("://", "://me:hunter2@")
    shown = fetch("--mirror", url, status=1)
    [path] = mirror.add_export("simplewiki", "2026-01-01", [planted_dumps.small_dump()])
    mirror.faults[path] = ["drop"]
    shown += command("run", "simplewiki", "-o", tmp_path, "--mirror", url, "--models", "lda")
    assert "Authorization" in gets(mirror, path)[0].headers
    assert "hunter2" not in shown + caplog.text and mirror.url in caplog.text
    assert not any(b"hunter2" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_a_run_keeps_its_dump_until_overwritten(mirror, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "run", "simplewiki", "-o", "simplewiki", "--models", "lda", "-k", 5, "--passes", 1
    mirror.add_export("simplewiki", "2026-01-01", [planted_dumps.small_dump()])
    topics = command(*words)
    mirror.add_legacy("simplewiki", "2026-02-01", [planted_dumps.small_dump(1)])
    mirror.requests.clear()
    assert command(*words) == topics and not mirror.requests
    command(*words, "--overwrite")
    assert len(open_corpus("simplewiki/corpus.zarr")) == len(planted_dumps.editions()[1])


def test_a_folder_with_a_wikis_name_is_a_folder(mirror, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mywiki").mkdir()
    (tmp_path / "mywiki/a.txt").write_text("tea and cake")
    command("ingest", "mywiki", "-o", "mywiki/corpus.zarr")
    assert open_corpus("mywiki/corpus.zarr").vocabulary == ["cake", "tea"] and not mirror.requests


@needs_shared
def test_a_real_status_file(mirror):
    status = next((SHARED / "dumps/status").iterdir()).read_bytes()
    mirror.files["/enwiki/20240801/dumpstatus.json"] = status
    listed = json.loads(status)["jobs"]["articlesmultistreamdump"]["files"]
    dump = newest_dump(client.Mirror(FetchSettings()), "enwiki")
    assert [file.name for file in dump.files] == [name for name in listed if "-index" not in name]
