import bz2
import logging
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from ingest_builders import dump, random_pages, saved
from topicmill.corpus import ingest
from topicmill.errors import TopicmillError

PACKED = bz2.compress(dump(random_pages(150, 150)), 1)


class Handler(BaseHTTPRequestHandler):
    """Serves /ranges.xml.bz2, and /whole.xml.bz2 as a server that ignores Range does."""

    def do_GET(self):
        name, asked = self.path.partition("?")[0], re.findall(r"\d+", self.headers["Range"] or "")
        body, status = (PACKED, 200) if name.endswith((".bz2",)) else (b"", 403)
        if asked and name == "/ranges.xml.bz2":
            body, status = PACKED[int(asked[0]) : int(asked[1]) + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.sources.ranges.SMALLEST_PART", 1000)
    return ingest(saved(tmp_path / "dump.xml.bz2", PACKED), tmp_path / "local", n_jobs=1)


@pytest.mark.parametrize(("name", "parts"), [("ranges", 3), ("whole", 1)])
def test_a_web_server_gives_the_same_corpus_and_keeps_its_secret(
    site, local, name, parts, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "topicmill")
    corpus = ingest(f"{site}/{name}.xml.bz2?token=secret", tmp_path / "web", n_jobs=3)
    assert corpus.fingerprint == local.fingerprint
    assert 1 + (parts > 1) <= len(corpus.manifest["source"]["shards"]) <= parts
    stored = [path.read_bytes() for path in (tmp_path / "web").rglob("*") if path.is_file()]
    assert not any(b"secret" in content for content in [*stored, caplog.text.encode()])


def test_an_error_keeps_the_secret_too(site, tmp_path):
    with pytest.raises(TopicmillError, match=r"127\.0\.0\.1") as caught:
        ingest(f"{site}/absent.xml?token=secret", tmp_path / "web")
    assert "secret" not in str(caught.value)


def test_source_and_output_on_another_file_system(local):
    memory = fsspec.filesystem("memory")
    memory.pipe("/ingest/in/dump.xml.bz2", PACKED)
    try:
        corpus = ingest("memory://ingest/in/*.bz2", "memory://ingest/out", n_jobs=3)
        assert corpus.fingerprint == local.fingerprint
        assert (corpus.to_scipy() != local.to_scipy()).nnz == 0
    finally:
        memory.rm("/ingest", recursive=True)
