"""topicmill status"""

import argparse
from collections import deque
from dataclasses import astuple
from pathlib import Path
from typing import Any

from topicmill.cli.flags import add_json, positive
from topicmill.cli.table import Table, printable
from topicmill.errors import TopicmillError
from topicmill.settings.batch import BatchSettings
from topicmill.workflows.config import RunSettings, read_config


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="DIR|CONFIG.toml", help="a run's output, config or jobs")
    parser.add_argument(
        "--log",
        type=positive,
        default=5,
        metavar="N",
        help="lines of the driver's log (default: 5)",
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.store.location import Location
    from topicmill.workflows.batch.jobs import JobState, Order, driver_log, job_folder
    from topicmill.workflows.status import stages

    output, batch = args.path, BatchSettings()
    if args.path.lower().endswith(".toml"):
        settings = RunSettings.parse(read_config(args.path))
        output, batch = settings.output, settings.cluster
    order = Order.read(job_folder(output, batch)) or (
        Order.read(Path(output)) if Location(output).is_local else None
    )
    found, notes, lines = stages(order.output if order else output), dict[str, Any](), []
    if order and (state := JobState.read(order.folder)):
        condition = state.in_queue(order.system) or state.outcome or "gone, with no outcome"
        file = driver_log(order.folder, state)
        notes = {"job": state.job, "state": condition}
        notes |= {"requeues": state.requeues, "log file": str(file)}
        if file.exists():
            with open(file, encoding="utf-8", errors="replace") as log:
                lines = [line.rstrip("\n") for line in deque(log, args.log)]
    elif not found:
        raise TopicmillError(f"{Location(output)} holds no run. Check the path.")
    if args.json:
        notes["log"] = lines
    table = Table({"stage": "", "state": "", "detail": ""}, list(map(astuple, found)), notes)
    table.print(as_json=args.json)
    for line in () if args.json else lines:
        print(" ", printable(line))
