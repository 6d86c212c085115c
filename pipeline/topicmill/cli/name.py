"""topicmill name"""

import argparse

from topicmill.cli.flags import add_json
from topicmill.cli.query_flags import add_model
from topicmill.cli.table import Table
from topicmill.errors import TopicmillError


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "pairs",
        nargs="*",
        metavar="K NAME",
        help='topics and their names, as in: 3 "Law" 7 "Space flight". "" removes a name',
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    numbers, names = args.pairs[::2], args.pairs[1::2]
    if len(numbers) != len(names) or not all(number.isdecimal() for number in numbers):
        raise TopicmillError(
            'give a number and then a name for each topic, as in: 3 "Space flight".'
        )
    from topicmill.queries.explorer import explore
    from topicmill.workflows.reporting import refresh_report

    explorer = explore(args.model)
    if names:
        explorer.name(dict(zip(map(int, numbers), names, strict=True)))
        refresh_report(explorer)
    rows = [(k, name, explorer.words[k]) for k, name in sorted(explorer.names.items())]
    Table({"topic": "d", "name": "", "words": ""}, rows).print(as_json=args.json)
