"""topicmill similar"""

import argparse
from contextlib import nullcontext

from topicmill.cli import query_flags
from topicmill.cli.flags import add_json, add_settings, given, positive
from topicmill.cli.table import Table
from topicmill.settings.compute import ComputeSettings


def configure(parser: argparse.ArgumentParser) -> None:
    query_flags.add_model(parser)
    query_flags.add_documents(parser, ("format", "text", "encoding"))
    parser.add_argument("--title", help="start from the corpus's document of this title")
    parser.add_argument("--id", help="start from the corpus's document of this id")
    parser.add_argument("-n", type=positive, default=10, help="documents to list")
    query_flags.add_measure(parser)
    query_flags.add_coverage(parser)
    query_flags.add_corpus(parser)
    add_json(parser)
    add_settings(parser, ComputeSettings, "where to build shares and the index, the first time")


def execute(args: argparse.Namespace) -> None:
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.queries.explorer import explore
    from topicmill.runtime.current import workers_for

    explorer = explore(args.model, args.corpus)
    is_new = args.files or args.query or (args.title is None and args.id is None)
    options = {name: getattr(args, name) for name in ("title", "id", "n", "metric", "without")}
    with query_flags.documents(args) if is_new else nullcontext() as source, workers_for(compute):
        options |= query_flags.reading(args)
        found = explorer.similar(source, min_coverage=args.min_coverage, **options)
    cards = [neighbour.document for neighbour in found]
    names = ["id", "title", "time", "link", "excerpt"]
    shown = [name for name in names if any(getattr(card, name) for card in cards)]
    rows = [(one.distance, *(getattr(one.document, name) for name in shown)) for one in found]
    Table({"distance": ".4f"} | dict.fromkeys(shown, ""), rows).print(as_json=args.json)
