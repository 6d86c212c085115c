"""topicmill ingest"""

import argparse

from topicmill.cli.flags import add_output, add_settings, given
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.releases import FetchSettings
from topicmill.workflows.config import marking_wikis


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="dumps, tables, text or counts, as files, folders, globs or URLs; "
        "a wiki's name, such as simplewiki; or a corpus, to prune again",
    )
    add_output(parser, "CORPUS")
    add_settings(parser, IngestSettings, "what to read and keep")
    add_settings(parser, FetchSettings, "a wiki's dumps")


def execute(args: argparse.Namespace) -> None:
    settings = IngestSettings.parse(given(args, IngestSettings))
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    fetch = FetchSettings.parse(given(args, FetchSettings))
    from topicmill.cli.corpus_info import describe, render
    from topicmill.store.corpus import open_corpus
    from topicmill.store.sidecars import folder_of
    from topicmill.workflows.ingestion import files_of, ingest_sources

    sources = marking_wikis(args.sources, args.output)
    sources = files_of(sources, fetch, folder_of(args.output), newest=args.overwrite)
    ingest_sources(sources, args.output, settings, compute, overwrite=args.overwrite)
    print(render(describe(open_corpus(args.output))))
