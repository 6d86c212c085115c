"""Job scripts, and the commands of Slurm, PBS, Grid Engine and LSF, through dask-jobqueue.

Paths appear only in a script's body, quoted for the shell. Logs go to the current folder.
"""

import getpass
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from topicmill.errors import TopicmillError
from topicmill.settings.batch import BatchSettings, margin_of, seconds_of

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Job:
    """`cluster` is where Slurm sent it, if it was told to choose (-M). Each has its own ids."""

    id: str
    cluster: str = ""

    def __str__(self) -> str:
        return self.id


class BatchSystem:
    def __init__(self, settings: BatchSettings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        module = import_module(f"dask_jobqueue.{settings.system}")
        self._job = getattr(module, f"{settings.system.upper()}Job")

    def driver_script(self, command: Sequence[str], memory: str) -> str:
        settings = self.settings
        job = self._described("driver", settings.driver_cores, memory, settings.driver_walltime)
        job._command_template = f"exec {shlex.join(command)}"  # so that signals reach it
        return job.job_script()

    def worker_script(self, python: str, name: str, address: str, memory: str, config: Path) -> str:
        """`config` is Dask's, and names the keys."""
        settings = self.settings
        lifetime = seconds_of(settings.walltime) - margin_of(settings.walltime)
        options = ["--lifetime", f"{lifetime:.0f}s", "--protocol", "tls", "--no-dashboard"]
        options += ["--dashboard-address", "127.0.0.1:0"]
        options += ["--nworkers", str(settings.processes)]
        options += ["--interface", settings.interface] if settings.interface else []
        return self._described(
            "worker",
            settings.cores,
            memory,
            settings.walltime,
            f"export DASK_CONFIG={shlex.quote(str(config))}",
            scheduler=shlex.quote(address),
            name=name,
            python=f"exec {shlex.quote(python)}",
            processes=settings.processes,
            worker_command="topicmill.runtime.batch_worker",
            worker_extra_args=options,
        ).job_script()

    def submit(self, script: Path) -> Job:
        reads_stdin = self.settings.system == "lsf"  # or else it ignores the header
        command = [*shlex.split(self._job.submit_command), *([] if reads_stdin else [script.name])]
        if not shutil.which(command[0]):
            raise TopicmillError(
                f"{command[0]} was not found. Submit from the cluster's login node, or name its "
                "batch system with --system."
            )
        answer = self._call(command, script.read_text("utf-8") if reads_stdin else "")
        line = answer.stdout.strip().rpartition("\n")[2]
        found = re.search(self._job.job_id_regexp, line)
        if answer.returncode or not found:
            raise TopicmillError(f"{command[0]} refused {script}: {answer.stderr or answer.stdout}")
        return Job(found["job_id"], line.partition(" on cluster ")[2])

    def cancel(self, jobs: Collection[Job]) -> None:
        for cluster in {job.cluster for job in jobs}:
            ids = (job.id for job in jobs if job.cluster == cluster)
            self._call([*shlex.split(self._job.cancel_command), *_on(cluster), *ids])

    def queued(self, jobs: Collection[Job]) -> dict[Job, str] | None:
        """Those still in the queue, each with its line there. None if it does not answer."""
        user, found = getpass.getuser(), dict[Job, str]()
        command = {
            "slurm": ["squeue", "--all", "--noheader", "--user", user, "--format", "%i %T"],
            "lsf": ["bjobs", "-u", user],
        }.get(self.settings.system, ["qstat", "-u", user])
        for cluster in {job.cluster for job in jobs}:
            answer = self._call([*command, *_on(cluster)])
            if answer.returncode and "No unfinished job" not in answer.stdout + answer.stderr:
                return None
            lines = re.findall(r"^ *(\d+)\S* +(.*)", answer.stdout, re.MULTILINE)
            found |= {Job(number, cluster): " ".join(rest.split()) for number, rest in lines}
        return {job: found[job] for job in jobs if job in found}

    def _call(self, command: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
        options: dict[str, Any] = {"capture_output": True, "text": True, "errors": "replace"}
        try:
            return subprocess.run(
                command, input=stdin, cwd=self.folder, timeout=_PATIENCE_SECONDS, **options
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(command, 1, "", str(error))

    def _described(
        self, role: str, cores: int, memory: str, walltime: str, *prologue: str, **worker: Any
    ) -> Any:
        settings, name = self.settings, f"{self.settings.name}-{role}"
        # The others' headers have no way to quote, and allow few characters in a name.
        plain = re.sub(r"^(?![A-Za-z])", "j", re.sub(r"[^A-Za-z0-9_.-]+", "_", name))
        options: dict[str, Any] = {"job_name": plain, "walltime": walltime}
        options["account" if settings.system in ("slurm", "pbs") else "project"] = settings.account
        if settings.system == "slurm":
            options["job_name"] = '"{}"'.format(re.sub(r'(["\\])', r"\\\1", name))
            directives = [f"--output={role}-%j.log", "--open-mode=append"]
            if re.search(r"[%\\]", str(self.folder)):  # Slurm reads the whole path as a pattern
                directives = ["--output=/dev/null"]
                prologue = (f'exec >>"{role}-$SLURM_JOB_ID.log" 2>&1', *prologue)
        elif settings.system == "lsf":
            minutes = -(-seconds_of(walltime) // 60)
            options["walltime"] = f"{minutes // 60}:{minutes % 60:02}"
            directives = [f"-o {role}-%J.log"]
        elif settings.system == "sge":  # whose memory is by the slot
            options["resource_spec"] = f"m_mem_free={-(-parse_bytes(memory) // cores) >> 20}M"
            directives = [f"-pe {settings.parallel_environment} {cores}", "-S /bin/bash"]
            directives.append(f"-o {role}-$JOB_ID.log")
        else:  # PBS hands over its own log only when the job ends
            directives = ["-j oe"]
            prologue = (f'exec >>"{role}-${{PBS_JOBID%%.*}}.log" 2>&1', *prologue)
        if settings.system in ("pbs", "sge"):  # the others pass the environment on unasked
            directives.append("-V")
        skipped = settings.skip_directives
        directives = [line for line in directives if not any(text in line for text in skipped)]
        start = f"cd -- {shlex.quote(str(self.folder))} || exit 1"
        return self._job(
            **{"scheduler": "", "name": role} | worker,
            cores=cores,
            memory=memory,
            queue=settings.queue,
            shebang="#!/bin/bash",
            job_extra_directives=[*directives, *settings.directives],
            job_directives_skip=skipped or None,  # None leaves it to Dask's configuration
            job_script_prologue=[start, *prologue, *settings.prologue],
            **options,
        )


def _on(cluster: str) -> list[str]:
    return ["-M", cluster] if cluster else []
