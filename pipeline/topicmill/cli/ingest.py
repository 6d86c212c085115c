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
    from dask.system import CPU_COUNT

    from topicmill.cli.corpus_info import describe, render
    from topicmill.corpus import Paths, ingest, is_ingested, suits_processes
    from topicmill.runtime.progress import log
    from topicmill.store.corpus import open_corpus

    values, sources = given(args, IngestSettings), Paths(args.sources)
    settings = IngestSettings.parse(values)
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    if is_ingested(sources, args.output, settings, overwrite=args.overwrite):
        log.info("the corpus is already there")
    else:
        from topicmill.runtime.cluster import cluster

        processes = suits_processes(sources, settings, compute.workers or CPU_COUNT)
        with cluster(compute, processes=processes):
            ingest(sources, args.output, overwrite=args.overwrite, **values)
    print(render(describe(open_corpus(args.output))))
