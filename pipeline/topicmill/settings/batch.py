"""How a run is sent to a batch system. None of this changes a result."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from topicmill.settings.base import Settings

Word = Annotated[str, StringConstraints(pattern=r"^[\w.,:@+/][\w.,:@+/-]*$")]
Line = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$")]
Size = Annotated[str, StringConstraints(pattern=r"^[1-9][0-9]*(\.[0-9]+)? ?([MGT]i?B?|[mgt]b?)$")]

_THREADS_IN_PROCESS = 4  # more would queue for the GIL during ingest
_MIN_MARGIN, _MAX_MARGIN = 20, 600


class BatchSettings(Settings):
    system: Literal["slurm", "pbs", "sge", "lsf"] = Field("slurm", description="the batch system")
    name: Line = Field("topicmill", max_length=200, description="of the jobs")
    queue: Word | None = Field(None, description="or partition")
    account: Word | None = Field(None, description="or project")
    jobs: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="worker jobs; with 0 the driver does it all (default: estimated)",
    )
    cores: int = Field(8, ge=1, description="of each worker job")
    memory: Size | None = Field(None, description="of each, such as 16GB (default: estimated)")
    walltime: str = Field("02:00:00", description="of each, as HH:MM:SS")
    driver_cores: int = Field(4, ge=1, description="of the driver's job")
    driver_memory: Size | None = Field(None, description="(default: estimated)")
    driver_walltime: str = Field("04:00:00", description="before it ends, the driver requeues")
    requeues: int = Field(10, ge=0, description="how often the driver may do so")
    interface: Word | None = Field(None, description="the nodes' network, such as ib0")
    host: Word | None = Field(None, description="where the driver listens (default: its name)")
    dashboard: Word | None = Field(None, description="serve Dask's dashboard at this HOST:PORT")
    parallel_environment: Word = Field("smp", description="Grid Engine's, for cores on one node")
    directives: tuple[Line, ...] = Field((), description="further options for the scripts' headers")
    skip_directives: tuple[Line, ...] = Field(
        (), description="leave out topicmill's own header lines that contain any of these"
    )
    prologue: tuple[str, ...] = Field((), description="shell lines that every job runs first")
    folder: Line | None = Field(None, description="for scripts and logs (default: OUTPUT/jobs)")

    @field_validator("walltime", "driver_walltime", mode="before")
    @classmethod
    def _is_duration(cls, text: Any) -> str:
        found = re.fullmatch(r"(?:([0-9]+)-)?([0-9]+):([0-5][0-9]):([0-5][0-9])", str(text))
        if not found or not any(map(int, found.groups("0"))):
            raise ValueError(f"{text!r} is not a time such as 04:00:00 or 2-00:00:00.")
        return f"{24 * int(found[1] or 0) + int(found[2]):02}:{found[3]}:{found[4]}"

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if self.host and self.interface:
            raise ValueError("host and interface both say where to listen. Give one.")
        return self

    @property
    def processes(self) -> int:
        """Of a worker job: as few as keep each one's threads few, with no core left over."""
        counts = range(-(-self.cores // _THREADS_IN_PROCESS), self.cores + 1)
        return next(count for count in counts if self.cores % count == 0)


def seconds_of(walltime: str) -> int:
    hours, minutes, seconds = map(int, walltime.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def margin_of(walltime: str) -> float:
    """How long before its end a job begins to stop."""
    seconds = seconds_of(walltime)
    return min(max(seconds / 10, _MIN_MARGIN), _MAX_MARGIN, seconds / 2)
