"""A submitted run's folder: its order, its scripts and logs, and how its driver fared."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from topicmill.errors import TopicmillError
from topicmill.runtime.batch_systems import BatchSystem, Job
from topicmill.settings.batch import BatchSettings
from topicmill.store.location import Location
from topicmill.store.manifests import digest

ORDER, STATE, DRIVER_SCRIPT = "order.json", "state.json", "driver.sh"
STOPPED = "it was cancelled or preempted."


@dataclass(frozen=True)
class Order:
    """What the driver is to do. The config is named, not copied, as it may hold credentials.

    `dump` is the date of the wiki's dump if all of it is here, so that the driver needs no mirror.
    """

    config: str
    output: str
    batch: BatchSettings
    refresh: bool = False
    overwrite: bool = False
    dump: str | None = None

    @property
    def folder(self) -> Path:
        return job_folder(self.output, self.batch)

    @property
    def system(self) -> BatchSystem:
        return BatchSystem(self.batch, self.folder)

    def write(self) -> None:
        facts = vars(self) | {"batch": self.batch.model_dump(mode="json")}
        Location(self.folder / ORDER).write(json.dumps(facts, indent=2).encode())

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if there is none, or the file of that name is not ours."""
        try:
            facts = json.loads(Location(folder / ORDER).read() or b"")
            batch = BatchSettings.parse(facts["batch"] | {"folder": str(folder)})
            return cls(**facts | {"batch": batch})
        except (ValueError, LookupError, TypeError, IsADirectoryError):
            return None


@dataclass(frozen=True)
class JobState:
    """`outcome` is None until the driver ends, then "finished" or the cause of its failure."""

    job: str
    requeues: int = 0
    outcome: str | None = None
    cluster: str = ""

    @property
    def is_final(self) -> bool:
        """A job is cancelled and preempted by one signal. Only the queue knows if it is back."""
        return self.outcome not in (None, STOPPED, "it was cancelled.")

    def in_queue(self, system: BatchSystem) -> str | None:
        """What the queue says of the job, unless it has ended for good."""
        job = Job(self.job, self.cluster)
        queued = {} if self.is_final else system.queued([job])
        return "the queue does not answer" if queued is None else queued.get(job)

    def write(self, folder: Path) -> None:
        Location(folder / STATE).write(json.dumps(asdict(self)).encode())

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls(**json.loads(Location(folder / STATE).read() or b""))
        except (ValueError, TypeError, IsADirectoryError):
            return None


def job_folder(output: str, batch: BatchSettings) -> Path:
    """On a disk that the nodes share, even if the output is not."""
    place = Location(output)
    if batch.folder and "://" in batch.folder:
        raise TopicmillError("the jobs' folder must be on a disk that the nodes share, not a URL.")
    if batch.folder or place.is_local:
        return Path(batch.folder or f"{place.path}/jobs").expanduser().absolute()
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return home / "topicmill" / digest(place.url)[:16]


def driver_log(folder: Path, state: JobState) -> Path:
    return folder / f"driver-{state.job}.log"
