"""topicmill train"""

import argparse

from topicmill.cli.flags import add_output, add_settings, given
from topicmill.models.kinds import KINDS
from topicmill.settings.compute import ComputeSettings


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    for name, kind in KINDS.items():
        summary = kind.settings.__doc__
        command = kinds.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("corpus", metavar="CORPUS", help="made by topicmill ingest")
        command.add_argument("--init", metavar="MODEL", help="start from this LDA model's topics")
        add_output(command, "MODEL")
        add_settings(command, kind.settings, "the model")


def execute(args: argparse.Namespace) -> None:
    own = KINDS[args.kind].settings
    settings = own.parse(given(args, own))
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.cli.topics import print_topics
    from topicmill.workflows.training import Training, train_all

    job = Training(args.kind, settings, args.corpus, args.output, args.init)
    train_all([job], compute, overwrite=args.overwrite)
    print_topics(args.output)
