"""topicmill verify"""

import argparse

from topicmill.cli.flags import add_json
from topicmill.cli.table import Table
from topicmill.errors import TopicmillError

_FAULTS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a corpus, a model, or a folder of them")
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.runtime.current import current_workers
    from topicmill.store.location import Location
    from topicmill.store.verification import outputs_below, verify

    place = Location(args.path)
    found = outputs_below(place) if place.fs.isdir(place.path) else ()
    outputs = sorted({output.url: output for output in found}.values(), key=str)
    if not outputs:
        raise TopicmillError(f"{place} holds no topicmill corpus or model. Check the path.")
    verdicts = current_workers().central.map(verify, outputs)
    states = [
        "damaged"
        if v.faults
        else "stale"
        if v.stale
        else "sound"
        if v.is_finished
        else "unfinished"
        for v in verdicts
    ]
    faults = [f"{verdict.path}: {fault}" for verdict in verdicts for fault in verdict.faults]
    rows = [(v.path, v.kind, v.chunks, v.size, s) for v, s in zip(verdicts, states, strict=True)]
    columns = {"path": "", "kind": "", "chunks": ",", "bytes": ",", "state": ""}
    Table(columns, rows, {"faults": faults} if args.json else {}).print(as_json=args.json)
    if faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN:,} more"] * (len(faults) > _FAULTS_SHOWN)
        advice = "Restore what is damaged from a copy, or delete it and build it again."
        raise TopicmillError("\n".join([*faults[:_FAULTS_SHOWN], *more, advice]))
    if stale := [f"{v.path} is stale: {v.stale}." for v in verdicts if v.stale]:
        raise TopicmillError("\n".join([*stale, "Run again with --overwrite."]))
    if "unfinished" in states:
        raise TopicmillError("what is unfinished was not checked. Let its command finish.")
