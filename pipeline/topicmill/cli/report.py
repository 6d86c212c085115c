"""topicmill report"""

import argparse

from topicmill.cli.flags import add_settings, given
from topicmill.cli.query_flags import add_corpus
from topicmill.settings.compute import ComputeSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="DIR", help="the folder of a run, or one model")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="(default: DIR/report.html, or beside the model)"
    )
    add_corpus(parser)
    add_settings(parser, ComputeSettings, "where to compute documents' shares, if they are absent")


def execute(args: argparse.Namespace) -> None:
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.report.page import write_report
    from topicmill.runtime.current import workers_for
    from topicmill.store.location import Location

    with workers_for(compute):
        print(Location.shown(write_report(args.path, args.output, corpus=args.corpus)))
