import json
import logging
import os
import shutil
import subprocess
import sys
import uuid
from types import SimpleNamespace

import fsspec
import pandas as pd
import pytest
from distributed import Client

import planted
import planted_dumps
import seaweed
import small_run
import topicmill
from benchmarks import faults as inject_faults
from generators import mirror as mock_mirror
from local_clusters import small_cluster
from topicmill.cli import main
from topicmill.runtime.cluster import ALWAYS_SEND


@pytest.fixture(scope="session")
def planted_texts():
    """600 texts over made-up words, drawn from five topics."""
    counts = planted.lda_corpus(0, n_topics=5, n_documents=600, n_terms=800).counts
    return planted.as_texts(counts)


@pytest.fixture(scope="session")
def stored_corpus(planted_texts, tmp_path_factory):
    years = [2000 + i % 4 for i in range(len(planted_texts))]
    table = pd.DataFrame({"text": planted_texts, "year": years})
    return topicmill.ingest(table, tmp_path_factory.mktemp("stored") / "corpus.zarr", time="year")


@pytest.fixture(scope="session")
def scheduler_address():
    """Two worker processes, which no test uses unless it connects."""
    program = (
        "from topicmill.runtime.clients import DASK_CONFIG, LocalCluster, dask\n"
        "with dask.config.set(DASK_CONFIG), LocalCluster(\n"
        "    n_workers=2, threads_per_worker=1, host='127.0.0.1', silence_logs=50,\n"
        "    dashboard_address='127.0.0.1:0', worker_dashboard_address='127.0.0.1:0',\n"
        "    scheduler_kwargs={'dashboard': False}) as local:\n"
        "    print(local.scheduler_address, flush=True)\n"
        "    import sys; sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        yield process.stdout.readline().strip()


@pytest.fixture
def process_client(scheduler_address):
    with Client(scheduler_address) as client:
        yield client


@pytest.fixture
def thread_client():
    with small_cluster(2) as local, Client(local) as client:
        yield client


def pytest_configure():
    """Tests' jobs are small, and would otherwise never reach the workers that they start."""
    os.environ[ALWAYS_SEND] = "1"


@pytest.fixture
def command(capsys):
    def call(*words, status=0):
        assert main([str(word) for word in words]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """A run with all three models. Tests that change it take `own_run`."""
    return small_run.build(tmp_path_factory.mktemp("run"))


@pytest.fixture
def own_run(run_folder, tmp_path_factory):
    """A copy of only its corpus and its models."""
    folder = tmp_path_factory.mktemp("own")
    for stage in ("corpus", "lda", "ctm", "dtm"):
        shutil.copytree(run_folder / f"{stage}.zarr", folder / f"{stage}.zarr")
    return folder


@pytest.fixture(scope="session")
def _mirror_server():
    with mock_mirror.Mirror() as server:
        yield server


@pytest.fixture(autouse=True)
def mirror(_mirror_server, monkeypatch):
    """An empty mirror on loopback. Every test has it, so that none can reach Wikimedia."""
    _mirror_server.reset()
    monkeypatch.setenv("TOPICMILL_MIRROR", _mirror_server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return _mirror_server


@pytest.fixture(scope="session")
def _s3_server(tmp_path_factory):
    """moto on loopback, with made-up keys, for this process and its children."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_ACCESS_KEY_ID", "made-up-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
            patch.setenv(name, str(tmp_path_factory.getbasetemp() / "absent"))
        yield
    server.stop()


@pytest.fixture
def bucket(_s3_server):
    url = f"s3://bucket-{uuid.uuid4().hex}"
    fsspec.filesystem("s3").mkdir(url)
    return url


@pytest.fixture(scope="module")
def _real_s3_server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    with seaweed.serving(tmp_path_factory.mktemp("seaweed")) as options:
        yield options


@pytest.fixture
def real_bucket(_real_s3_server, monkeypatch):
    """On SeaweedFS, which takes moto's place for this process and its children."""
    monkeypatch.setitem(fsspec.config.conf, "s3", _real_s3_server)
    monkeypatch.setenv("FSSPEC_S3", json.dumps(_real_s3_server))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return f"s3://{seaweed.BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "s3"])
def anywhere(request, tmp_path):
    """An empty folder, on each kind of storage."""
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket")


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """A config for a small dump, and what an undisturbed local run of it gives."""
    folder = tmp_path_factory.mktemp("reference")
    (folder / "dump.xml.bz2").write_bytes(planted_dumps.small_dump())
    config = folder / "run.toml"
    config.write_text(f'source = "dump.xml.bz2"\n{planted_dumps.SMALL_SETTINGS}')
    assert main(["run", str(config), "-o", str(folder / "out")]) == 0
    return SimpleNamespace(
        config=config, output=folder / "out", results=inject_faults.results(folder / "out")
    )
