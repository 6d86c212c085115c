"""topicmill ingest"""

import argparse

from topicmill.cli.flags import add_output, add_settings, given
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="dumps, tables, text or counts, as files, folders, globs or URLs; "
        "or a corpus, to prune again",
    )
    add_output(parser, "CORPUS")
    add_settings(parser, IngestSettings, "what to read and keep")


def execute(args: argparse.Namespace) -> None:
    settings = IngestSettings.parse(given(args, IngestSettings))
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.cli.corpus_info import describe, render
    from topicmill.store.corpus import open_corpus
    from topicmill.workflows.ingestion import ingest_sources

    ingest_sources(args.sources, args.output, settings, compute, overwrite=args.overwrite)
    print(render(describe(open_corpus(args.output))))
