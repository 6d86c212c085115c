import shutil
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client

import planted
import small_run
import topicmill
from topicmill.cli import main
from topicmill.runtime.cluster import cluster
from topicmill.settings.compute import ComputeSettings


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
        "from topicmill.runtime.cluster import ComputeSettings, cluster\n"
        "with cluster(ComputeSettings(workers=2), processes=True) as workers:\n"
        "    print(workers.client.scheduler.address, flush=True)\n"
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
    with cluster(ComputeSettings(workers=2), processes=False) as workers:
        yield workers.client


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
