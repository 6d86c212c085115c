"""topicmill run"""

import argparse
from typing import Any

from topicmill.cli.flags import add_output, add_settings, given
from topicmill.errors import TopicmillError
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.models import DtmSettings, LdaSettings
from topicmill.settings.run import RunSettings, overridden, read_config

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


def settings_from(args: argparse.Namespace) -> RunSettings:
    is_config = len(args.sources) == 1 and args.sources[0].lower().endswith(".toml")
    values = read_config(args.sources[0]) if is_config else {"source": args.sources}
    flags: dict[str, Any] = {"ingest": given(args, IngestSettings), "lda": given(args, LdaSettings)}
    flags["dtm"] = {name: value for name, value in vars(args).items() if name in _DTM_FLAGS}
    if "models" in args:
        flags["models"] = args.models
    if compute := given(args, ComputeSettings):  # one place replaces another whole
        values["compute"] = compute
    if args.output:
        flags["output"] = args.output
    elif "output" not in values:
        raise TopicmillError("the run has nowhere to go. Pass -o DIR.")
    return RunSettings.parse(overridden(values, flags))


def execute(args: argparse.Namespace) -> None:
    settings = settings_from(args)
    from topicmill.cli.topics import print_topics
    from topicmill.store.output import stage_path
    from topicmill.workflows.run import run

    run(settings, overwrite=args.overwrite)
    print_topics(stage_path(settings.output, "lda"))
