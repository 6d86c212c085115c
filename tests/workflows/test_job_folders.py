"""What `submit` and the driver do to the jobs' folder, with a queue that starts nothing."""

import json
import os
import signal

import pytest

import planted_dumps
from topicmill import open_corpus
from topicmill.cli import driver, guarded
from topicmill.workflows.batch.driver import drive
from topicmill.workflows.batch.jobs import Order

# As Slurm's do, these know a job on another cluster only when they are told its name.
COMMANDS = {
    "sbatch": """
        cluster=$(sed -n 's/^#SBATCH -M //p' "$1")
        id=$(($(cat "$QUEUE/last" 2>/dev/null || echo 100) + 1))
        echo $id >"$QUEUE/last"
        echo "$id PENDING" >>"$QUEUE/jobs$cluster"
        echo "Submitted batch job $id${cluster:+ on cluster $cluster}"
    """,
    "squeue": """
        cluster=$(echo "$*" | sed -n 's/.*-M //p')
        [ -z "$cluster" ] || echo "CLUSTER: $cluster"
        cat "$QUEUE/jobs$cluster" 2>/dev/null || true
    """,
    "scancel": """
        if [ "$1" = -M ]; then cluster=$2; shift 2; fi
        for id; do sed -i "/^$id /d" "$QUEUE/jobs$cluster"; done
    """,
}


@pytest.fixture(autouse=True)
def queue(tmp_path, monkeypatch):
    folder = tmp_path / "queue"
    folder.mkdir()
    for name, script in COMMANDS.items():
        (folder / name).write_text(f"#!/bin/sh{script}")
        (folder / name).chmod(0o700)
    monkeypatch.setenv("QUEUE", str(folder))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2
    handled = {number: signal.getsignal(number) for number in numbers}
    yield folder
    for number, handler in handled.items():  # which a driver in this process has replaced
        signal.signal(number, handler)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def submit(reference, command, project):
    def call(*flags, status=0):
        words = "submit", reference.config, "-o", "out", "--folder", ".", "--host", "127.0.0.1"
        return command(*words, *flags, status=status).strip()

    return call


@pytest.fixture
def state(command):
    return lambda: json.loads(command("status", ".", "--json"))["state"]


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("after_a_job", [False, True])
@pytest.mark.parametrize(
    "name", ["keys/id_rsa", "keys", "worker.sh", "driver.sh", "order.json", "state.json"]
)
def test_a_projects_own_files_are_refused(submit, project, queue, name, after_a_job):
    if after_a_job:
        submit()
        (queue / "jobs").unlink()
    fill(project, {name: '{"mine": true}'})
    before = contents(project)
    message = submit(status=1)
    assert name.partition("/")[0] in message and "--folder" in message
    assert contents(project) == before and not (queue / "jobs").exists()


def test_files_that_appear_while_the_driver_is_queued_are_kept(submit, project):
    submit()
    fill(project, {"keys/id_rsa": "mine", "worker.sh": "mine"})
    before = contents(project)
    with pytest.raises(ValueError, match=r"worker\.sh, keys"):
        drive(Order.read(project), lambda _: None)
    assert contents(project) == before


@pytest.mark.parametrize("outcome", [None, "it was cancelled."])
def test_a_folder_left_by_the_first_release(submit, state, reference, project, queue, outcome):
    order = {"config": str(reference.config), "output": str(project / "out")}
    order |= {"batch": {"jobs": 2, "folder": str(project)}, "refresh": False, "overwrite": False}
    left = {
        "order.json": json.dumps(order),
        "state.json": json.dumps({"job": "7", "requeues": 0, "outcome": outcome}),
        "driver.sh": f"#!/bin/bash\nexec python -m topicmill.cli.driver {project}\n",
        "worker.sh": f"#!/bin/bash\nexport DASK_CONFIG={project}/keys/dask.json\n",
    }
    fill(project, left | dict.fromkeys(["keys/run.crt", "keys/run.key", "keys/dask.json"], ""))
    fill(project, {"notes.txt": "mine"})
    (queue / "jobs").write_text("7 RUNNING\n")
    assert state() == "RUNNING" and "already on this run" in submit(status=1)
    assert (project / "keys/run.key").exists()
    (queue / "jobs").unlink()
    assert state() == (outcome or "gone, with no outcome")
    assert submit() == "101" and state() == "PENDING"
    assert not (project / "keys").exists() and (project / "notes.txt").exists()


def test_a_live_drivers_keys_are_safe_whatever_the_queue_says(submit, project, queue):
    def work(_):
        fill(project, {"keys/run.key": "live"})
        (queue / "jobs").unlink()
        assert "another process" in submit(status=1)
        assert (project / "keys/run.key").read_text() == "live"

    submit()
    drive(Order.read(project), work)


def test_jobs_on_another_cluster(submit, state, project, queue):
    submit("--directives=-M far")
    assert state() == "PENDING" and "already on this run" in submit(status=1)
    system = Order.read(project).system
    system.cancel([system.submit(project / "driver.sh")])
    assert (queue / "jobsfar").read_text() == "101 PENDING\n"


def test_a_driver_out_of_memory_says_so(submit, state, project):
    submit()
    assert guarded(lambda: drive(Order.read(project), lambda _: bytearray(2**60))) == 1
    assert state().startswith("out of memory")


@pytest.mark.parametrize("flag", ["--refresh", "--overwrite"])
def test_a_driver_needs_no_mirror_for_a_dump_that_is_here(mirror, command, project, flag):
    config = 'source = "simplewiki"\noutput = "out"\nmodels = ["lda"]\n'
    fill(project, {"run.toml": config + planted_dumps.SMALL_SETTINGS})
    mirror.add_export("simplewiki", "2026-01-01", [planted_dumps.small_dump()])
    command("fetch", "simplewiki", "-o", "out")
    command("submit", "run.toml", "--jobs", 0, "--driver-cores", 1, flag)
    mirror.reset()
    driver.execute(project / "out/jobs")
    corpus = "out/current/corpus.zarr" if flag == "--refresh" else "out/corpus.zarr"
    assert len(open_corpus(corpus)) == len(planted_dumps.editions()[0]) and not mirror.requests
