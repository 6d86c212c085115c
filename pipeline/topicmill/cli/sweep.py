"""topicmill sweep"""

import argparse

from topicmill.cli.flags import add_json, add_output, add_settings, given
from topicmill.evaluation.settings import SweepSettings
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        help="a corpus or a run's folder; or a source, to ingest into DIR",
    )
    add_output(parser, "DIR", required=False)
    add_settings(parser, SweepSettings, "what to try (kept in DIR; by default, beside the corpus)")
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    settings = SweepSettings.parse(given(args, SweepSettings))
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.cli.score_tables import models_table
    from topicmill.runtime.current import workers_for
    from topicmill.store.corpus import open_corpus
    from topicmill.store.location import Location
    from topicmill.store.runs import is_output, stage_or_self, stage_path
    from topicmill.workflows.ingestion import ingest_sources
    from topicmill.workflows.sweep import sweep

    path = stage_or_self(args.corpus, "corpus")
    if args.output and not is_output(path):
        path = stage_path(args.output, "corpus")
        ingest_sources([args.corpus], path, IngestSettings(), compute, overwrite=args.overwrite)
    corpus = open_corpus(path)
    folder = args.output or f"{corpus.path.removesuffix('.zarr')}-sweep"
    with workers_for(compute):
        result = sweep(corpus, folder, settings, overwrite=args.overwrite)
    notes: dict[str, object] = {"scored_on": "validation documents"}
    notes["recommended"] = result.recommended
    if not result.has_levelled:
        notes["advice"] = "perplexity has not levelled off, so try larger K too"
    notes["plots"] = str(Location(folder) / "sweep.png")
    models_table(result.table, notes).print(as_json=args.json)
