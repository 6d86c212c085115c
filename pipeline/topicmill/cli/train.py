"""topicmill train"""

import argparse

from topicmill.cli.flags import add_output, add_settings, given
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.models import KINDS


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    for kind, settings in KINDS.items():
        summary = settings.__doc__
        command = kinds.add_parser(kind, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("corpus", metavar="CORPUS", help="made by topicmill ingest")
        command.add_argument("--init", metavar="MODEL", help="start from this LDA model's topics")
        add_output(command, "MODEL")
        add_settings(command, settings, "the model")


def execute(args: argparse.Namespace) -> None:
    settings = KINDS[args.kind].parse(given(args, KINDS[args.kind]))
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.cli.topics import print_topics
    from topicmill.workflows.training import Training, train_all

    job = Training(args.kind, settings, args.corpus, args.output, args.init)
    train_all([job], compute, overwrite=args.overwrite)
    print_topics(args.output)
