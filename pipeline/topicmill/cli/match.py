"""topicmill match"""

import argparse

from topicmill.cli import query_flags
from topicmill.cli.flags import add_json
from topicmill.cli.table import Table


def configure(parser: argparse.ArgumentParser) -> None:
    query_flags.add_model(parser)
    query_flags.add_documents(parser)
    parser.add_argument(
        "--with",
        dest="others",
        nargs="+",
        metavar="FILE",
        help="pair each document with one of these (default: with another of its own set)",
    )
    query_flags.add_measure(parser)
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.corpus.source import Paths
    from topicmill.queries.explorer import explore

    explorer, others = explore(args.model), args.others and Paths(args.others)
    options = {"metric": args.metric, "without": args.without} | query_flags.reading(args)
    with query_flags.documents(args) as source:
        pairs = explorer.match(source, others, **options)
    columns = {"distance": "distance", "first": "first_id", "second": "second_id"}
    if any(pair.first_title or pair.second_title for pair in pairs):
        columns |= {name: name for name in ("first_title", "second_title")}
    rows = [[getattr(pair, field) for field in columns.values()] for pair in pairs]
    Table(dict.fromkeys(columns, "") | {"distance": ".4f"}, rows).print(as_json=args.json)
