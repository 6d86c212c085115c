"""topicmill refresh"""

import argparse
from typing import Any

from topicmill.cli.flags import add_config, add_settings, configured, given
from topicmill.cli.table import printable
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.releases import FetchSettings, RefreshSettings
from topicmill.workflows.config import RunSettings

_WORDS = 6


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--force", action="store_true", help="publish even if a check fails")
    what.add_argument(
        "--rollback",
        nargs="?",
        const="",
        metavar="RELEASE",
        help="make this release current (default: the one before)",
    )
    add_settings(parser, RefreshSettings, "what to keep and refuse")
    add_settings(parser, FetchSettings, "a wiki's dumps")
    add_settings(parser, ComputeSettings, "where to run")


def execute(args: argparse.Namespace) -> None:
    flags = {"refresh": given(args, RefreshSettings), "fetch": given(args, FetchSettings)}
    settings = configured(args, flags, given(args, ComputeSettings))
    if args.rollback is None:
        return refresh_and_print(settings, force=args.force)
    from topicmill.workflows.refresh.publishing import roll_back

    return print(f"current: {roll_back(settings.output, args.rollback or None).name}")


def refresh_and_print(settings: RunSettings, *, force: bool = False) -> None:
    from topicmill.workflows.refresh.publishing import refresh

    if changes := refresh(settings, force=force):
        print(*map(printable, _summary(changes)), sep="\n")


def _summary(changes: dict[str, Any]) -> list[str]:
    lines = [f"current: {changes['release']}"]
    if not changes["previous"]:
        return lines
    for name in "documents", "terms":
        found = {how: changes[name].get(how) for how in ("added", "removed", "edited")}
        counts = (f"{len(items):,} {how}" for how, items in found.items() if items is not None)
        lines.append(f"{name}: {', '.join(counts)}")
    for kind, scores in changes["perplexity"].items():
        lines.append(f"{kind} perplexity: {scores['before']:,.1f} -> {scores['after']:,.1f}")
    topics, renewed = changes["topics"], {renewal["topic"] for renewal in changes["renewals"]}
    lines.append(f"topics: {sum(topic['moved'] for topic in topics)} of {len(topics)} moved")
    for topic in (topic for topic in topics if topic["moved"] or topic["topic"] in renewed):
        how = "new subject" if topic["topic"] in renewed else f"cosine {topic['cosine']:.2f}"
        before, after = (" ".join(topic[when][:_WORDS]) for when in ("before", "after"))
        lines.append(f"  {topic['topic']} ({how}): {before} -> {after}")
    return lines
