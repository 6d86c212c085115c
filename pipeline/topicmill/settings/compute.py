"""Where a command runs. None of this changes a result."""

from typing import Self

from pydantic import Field, model_validator

from topicmill.settings.base import Settings


class ComputeSettings(Settings):
    workers: int | None = Field(None, ge=1, description="local cores to use (default: all)")
    processes: bool | None = Field(
        None, description="make local workers separate processes (default: as suits the stage)"
    )
    scheduler: str | None = Field(None, description="address of a running Dask scheduler")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.scheduler and (self.workers or self.processes is not None):
            raise ValueError("scheduler brings its own workers: leave out workers and processes.")
        return self
