"""What a submitted job runs: python -m topicmill.cli.driver FOLDER"""

import sys
from pathlib import Path

from topicmill.cli import guarded
from topicmill.cli.refresh import refresh_and_print
from topicmill.cli.run import run_and_print
from topicmill.errors import TopicmillError
from topicmill.workflows.batch.driver import drive
from topicmill.workflows.batch.jobs import Order
from topicmill.workflows.config import RunSettings


def execute(folder: Path) -> None:
    if (order := Order.read(folder)) is None:
        raise TopicmillError(f"{folder} has no order. It must be on a disk that the nodes share.")

    def work(settings: RunSettings) -> None:
        if order.refresh:
            refresh_and_print(settings)
        else:
            run_and_print(settings, overwrite=order.overwrite)

    drive(order, work)


if __name__ == "__main__":
    sys.exit(guarded(lambda: execute(Path(sys.argv[1]))))
