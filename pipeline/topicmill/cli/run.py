"""topicmill run"""

import argparse
from typing import Any

from topicmill.cli.flags import add_output, add_settings, configured, given
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.lda.settings import LdaSettings
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.releases import FetchSettings
from topicmill.workflows.config import RunSettings, marking_wikis

_DTM_FLAGS = "period", "slices", "chain_variance"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE|CONFIG.toml",
        help="what ingest takes, or a config file, which flags override",
    )
    add_output(parser, "DIR", required=False)
    add_settings(parser, IngestSettings, "what to read and keep")
    add_settings(parser, RunSettings, "the chain", only=["models"])
    add_settings(parser, LdaSettings, "LDA")
    add_settings(parser, DtmSettings, "DTM", only=_DTM_FLAGS)
    add_settings(parser, FetchSettings, "a wiki's dumps")


def settings_from(args: argparse.Namespace) -> RunSettings:
    flags: dict[str, Any] = {"ingest": given(args, IngestSettings), "lda": given(args, LdaSettings)}
    flags["dtm"] = {name: value for name, value in vars(args).items() if name in _DTM_FLAGS}
    flags["fetch"] = given(args, FetchSettings)
    if "models" in args:
        flags["models"] = args.models
    args.config, values = args.sources[0], None
    if len(args.sources) > 1 or not args.config.lower().endswith(".toml"):
        values = {"source": marking_wikis(args.sources, args.output)}
    return configured(args, flags, given(args, ComputeSettings), values)


def execute(args: argparse.Namespace) -> None:
    run_and_print(settings_from(args), overwrite=args.overwrite)


def run_and_print(settings: RunSettings, *, overwrite: bool) -> None:
    from topicmill.cli.topics import print_topics
    from topicmill.store.runs import stage_path
    from topicmill.workflows.run import run

    run(settings, overwrite=overwrite)
    print_topics(stage_path(settings.output, "lda"))
