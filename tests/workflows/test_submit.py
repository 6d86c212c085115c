import json
import os
import random
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import gated_driver
import planted_dumps
from benchmarks.faults import results
from topicmill.store.location import Location
from topicmill.store.manifests import find_manifest
from topicmill.workflows.batch.jobs import JobState

CLUSTER = Path(__file__).parents[2] / "cluster"
PROFILE = "--profile", CLUSTER / "one-node.toml"
AWKWARD = "a b 'c' \"d\" $(touch owned) `touch owned`; %j #\\"


def spare_ports():
    """The first of two, below those that the system hands to any program's connections."""
    while True:
        port = random.randrange(20_000, 30_000)
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", port)),
            socket.create_server(("127.0.0.1", port + 1)),
        ):
            return port


@pytest.fixture(scope="module")
def _slurm(tmp_path_factory):
    if not shutil.which("sbatch"):
        pytest.skip("Slurm is not installed")
    port = spare_ports()
    script, folder = CLUSTER / "one-node-slurm", tmp_path_factory.mktemp("slurm")
    subprocess.run([script, "start", folder, str(port)], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        yield
    subprocess.run([script, "stop", folder], check=True)


@pytest.fixture
def slurm(_slurm):
    yield
    if jobs := queue():  # of a test that failed
        subprocess.run(["scancel", *jobs], check=True)
        until(lambda: not queue())


@pytest.fixture
def gates(tmp_path, monkeypatch):
    """Where a test holds the driver, so that no run ends before the test has done its part."""
    python, folder = tmp_path / "python", tmp_path / "gates"
    words = sys.executable, gated_driver.__file__, str(folder)
    python.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    folder.mkdir()
    return gated_driver.Gates(folder)


def queue(fields="%i"):
    return subprocess.check_output(["squeue", "--noheader", "-o", fields], text=True).splitlines()


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def listening(folder):
    """The addresses on which the jobs that run in `folder` listen."""
    jobs = (p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder))
    return {s.laddr.ip for p in jobs for s in p.net_connections() if s.status == psutil.CONN_LISTEN}


def worker_logs(jobs):
    return [path.read_text() for path in jobs.glob("worker-*.log")]


def ended(jobs):
    until(lambda: JobState.read(jobs).outcome)
    until(lambda: not queue())
    assert not (jobs / "keys").exists()
    return JobState.read(jobs)


def check_keys_and_ports(jobs):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (jobs / "keys").iterdir()}
    assert modes == {0o600} and stat.S_IMODE((jobs / "keys").stat().st_mode) == 0o700
    host, port = (jobs / "worker.sh").read_text().split("tls://")[1].split()[0].split(":")
    with socket.create_connection((host, int(port)), 30) as plain, suppress(ConnectionResetError):
        plain.sendall(b"hello" * 10)
        assert plain.recv(100)[:1] in (b"", b"\x15")  # nothing, or TLS's alert
    assert listening(jobs) == {"127.0.0.1"}


def test_workers_and_the_driver_come_and_go(slurm, reference, gates, command, tmp_path):
    """The whole chain. Both worker jobs are cancelled, and later the driver's time is up."""
    output = tmp_path / AWKWARD
    words, jobs = ("submit", reference.config, "-o", output, *PROFILE), output / "jobs"
    gates.close("lda", "dtm")
    driver = command(*words, "--name", AWKWARD, "--driver-walltime", "01:00:00").strip()
    assert "already on this run" in command(*words, status=1)

    until(lambda: gates.is_reached("lda"))
    until(lambda: sum("Registered to" in log for log in worker_logs(jobs)) == 2)
    assert sorted(queue("%j")) == [f"{AWKWARD}-{role}" for role in ("driver", "worker", "worker")]
    assert json.loads(command("status", output, "--json"))["state"] == "RUNNING"
    check_keys_and_ports(jobs)
    first = set(queue()) - {driver}
    subprocess.run(["scancel", *first], check=True)
    until(lambda: not first & set(queue()))
    gates.open("lda")

    until(lambda: gates.is_reached("dtm"))
    until(lambda: (jobs / f"driver-{driver}.log").read_text().count("submitted worker") == 4)
    assert len(set(queue()) - first - {driver}) == 2
    subprocess.run(["scancel", "--batch", "--signal=USR1", driver], check=True)

    state = ended(jobs)
    assert (state.requeues, state.outcome) == (1, "finished") and state.job != driver
    assert "resuming" in (jobs / f"driver-{state.job}.log").read_text()
    assert results(output) == reference.results and not list(tmp_path.rglob("owned"))
    assert not any("tcp://" in log for log in worker_logs(jobs))
    assert command("status", output).count("finished") == 9


def test_a_preempted_driver_is_still_on_its_run(slurm, reference, gates, command, tmp_path):
    config, jobs = tmp_path / "run.toml", tmp_path / "out/jobs"
    dump = reference.config.parent / "dump.xml.bz2"
    head = f'source = "{dump}"\noutput = "out"\nmodels = ["lda"]\n'
    config.write_text(head + planted_dumps.SMALL_SETTINGS)
    shutil.copytree(reference.output / "corpus.zarr", tmp_path / "out/corpus.zarr")
    words = "submit", config, *PROFILE, "--jobs", 0
    gates.close("lda")
    driver = command(*words).strip()
    until(lambda: gates.is_reached("lda"))
    subprocess.run(["scontrol", "requeue", driver], check=True)  # what preemption does
    until(lambda: queue("%T") == ["PENDING"])
    assert json.loads(command("status", config, "--json"))["state"] == "PENDING"
    assert "already on this run" in command(*words, status=1)
    gates.close("lda")
    time.sleep(1.1)  # Slurm revoked the credential of this job up to the end of that second
    subprocess.run(["scontrol", "update", f"JobId={driver}", "StartTime=now"], check=True)
    until(lambda: gates.is_reached("lda"))
    assert JobState.read(jobs) == JobState(driver)
    assert "already on this run" in command(*words, status=1)
    subprocess.run(["scancel", driver], check=True)
    ended(jobs)
    assert "cancelled" in json.loads(command("status", config, "--json"))["state"]


def test_a_driver_watches_its_own_walltime(slurm, reference, command, tmp_path):
    config = tmp_path / "endless.toml"
    dump = reference.config.parent / "dump.xml.bz2"
    config.write_text(f'source = "{dump}"\noutput = "out"\n[lda]\npasses = 1000000')
    shutil.copytree(reference.output / "corpus.zarr", tmp_path / "out/corpus.zarr")
    flags = "--jobs", 0, "--driver-walltime", "00:00:16", "--requeues", 0, "--wait"
    assert "time ran out" in command("submit", config, *PROFILE, *flags, status=1)
    assert find_manifest(Location(tmp_path / "out/lda.zarr.checkpoint"))["complete"]
    assert "steps saved" in command("status", config)


def test_a_refresh_is_submitted_only_for_a_new_dump(slurm, mirror, command, tmp_path):
    config = tmp_path / "refresh.toml"
    config.write_text('source = "simplewiki"\noutput = "out"\nmodels = ["lda"]')
    mirror.add_export("simplewiki", "2026-01-01", [planted_dumps.small_dump()])
    words = "submit", config, *PROFILE, "--jobs", 0, "--refresh", "--wait"
    assert command(*words).strip().isdecimal()
    assert os.readlink(tmp_path / "out/current") == "releases/2026-01-01"
    assert command(*words) == ""


@pytest.mark.parametrize(
    ("system", "header"),
    [("slurm", "#SBATCH -t 02:00:00"), ("pbs", "#PBS -l walltime=02:00:00"),
     ("sge", "#$ -l h_rt=02:00:00"), ("lsf", "#BSUB -W 2:00")],
)  # fmt: skip
def test_scripts_keep_text_as_text(reference, command, tmp_path, monkeypatch, system, header):
    jobs, python = tmp_path / AWKWARD / "jobs", tmp_path / f"python {AWKWARD}"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$PWD" "$DASK_CONFIG" "$@" > "$SEEN"')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    flags = "--profile", CLUSTER / f"{system}.toml", "--name", AWKWARD, "--jobs", 2, "--dry-run"
    printed = command("submit", reference.config, "-o", jobs.parent, *flags)
    assert header in printed and not jobs.parent.exists()
    jobs.mkdir(parents=True)
    seen = []
    for script in printed.split("#!/bin/bash")[1:]:
        settings = os.environ | {"SEEN": str(tmp_path / "seen")}
        subprocess.run(["bash", "-c", script], cwd=tmp_path, env=settings, check=True)
        seen.append((tmp_path / "seen").read_text().splitlines())
        [name] = [line for line in script.splitlines() if line.split()[1:2] in (["-J"], ["-N"])]
        assert len(shlex.split(name)) == 3
    assert seen[0][0] == seen[0][-1] == seen[1][0] == str(jobs)
    assert seen[1][1] == f"{jobs}/keys/dask.json" and not list(tmp_path.rglob("owned"))


def header_of(command, reference, output, system, *flags):
    flags = "--profile", CLUSTER / f"{system}.toml", "--jobs", 2, "--dry-run", *flags
    printed = command("submit", reference.config, "-o", output, *flags)
    return [line.partition(" ")[2] for line in printed.splitlines() if line.startswith("#")]


@pytest.mark.parametrize(
    ("system", "text", "instead"),
    [("slurm", "--mem", "--mem-per-cpu=2G"), ("sge", "m_mem_free", "-l h_vmem=2G"),
     ("sge", "-pe", "-pe shared 4"), ("pbs", "select=", "-l nodes=1"), ("lsf", "-M", "-M 2G")],
)  # fmt: skip
def test_a_site_can_replace_a_directive(reference, command, tmp_path, system, text, instead):
    usual = header_of(command, reference, tmp_path, system)
    flags = f"--skip-directives={text}", f"--directives={instead}"
    changed = header_of(command, reference, tmp_path, system, *flags)
    assert len(changed) == len(usual) and changed.count(instead) == 2
    assert [line for line in changed if line != instead] == [x for x in usual if text not in x]


@pytest.mark.parametrize("system", ["pbs", "sge"])
def test_jobs_keep_the_environment(reference, command, tmp_path, system):
    assert header_of(command, reference, tmp_path, system).count("-V") == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", "a\n#SBATCH --uid=0"], "name"),
        (["--queue", "a $(b)"], "queue"),
        (["--walltime", "soon"], "such as 04:00:00"),
        (["--memory", "lots"], "memory"),
        (["--system", "lsf"], "bsub was not found"),
    ],
)
def test_bad_requests(reference, command, tmp_path, flags, cause):
    assert cause in command("submit", reference.config, "-o", tmp_path, *flags, status=1)
