"""Job scripts, and the commands of Slurm, PBS, Grid Engine and LSF, through dask-jobqueue.

Paths appear only in a script's body, quoted for the shell. Logs go to the current folder.
"""

import getpass
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from topicmill.errors import TopicmillError
from topicmill.settings.batch import BatchSettings, margin_of, seconds_of

_PATIENCE_SECONDS = 120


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
            worker_extra_args=options,
        ).job_script()

    def submit(self, script: Path) -> str:
        """The new job's id."""
        reads_stdin = self.settings.system == "lsf"  # or else it ignores the header
        command = [*shlex.split(self._job.submit_command), *([] if reads_stdin else [script.name])]
        if not shutil.which(command[0]):
            raise TopicmillError(
                f"{command[0]} was not found. Submit from the cluster's login node, or name its "
                "batch system with --system."
            )
        answer = self._call(command, script.read_text("utf-8") if reads_stdin else "")
        found = re.search(self._job.job_id_regexp, answer.stdout.strip().rpartition("\n")[2])
        if answer.returncode or not found:
            raise TopicmillError(f"{command[0]} refused {script}: {answer.stderr or answer.stdout}")
        return found["job_id"]

    def cancel(self, jobs: Sequence[str]) -> None:
        if jobs:
            self._call([*shlex.split(self._job.cancel_command), *jobs])

    def queued(self) -> dict[str, str] | None:
        """This user's jobs by id, each with its line of the queue. None if it does not answer."""
        user = getpass.getuser()
        command = {
            "slurm": ["squeue", "--all", "--noheader", "--user", user, "--format", "%i %T"],
            "lsf": ["bjobs", "-u", user],
        }.get(self.settings.system, ["qstat", "-u", user])
        answer = self._call(command)
        if answer.returncode and "No unfinished job" not in answer.stdout + answer.stderr:
            return None
        lines = re.findall(r"^ *(\d+)\S* +(.*)", answer.stdout, re.MULTILINE)
        return {job: " ".join(rest.split()) for job, rest in lines}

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
        start = f"cd -- {shlex.quote(str(self.folder))} || exit 1"
        return self._job(
            **{"scheduler": "", "name": role} | worker,
            cores=cores,
            memory=memory,
            queue=settings.queue,
            shebang="#!/bin/bash",
            job_extra_directives=[*directives, *settings.directives],
            job_script_prologue=[start, *prologue, *settings.prologue],
            **options,
        )
