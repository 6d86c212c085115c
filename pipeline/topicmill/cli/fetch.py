"""topicmill fetch"""

import argparse

from topicmill.cli.flags import add_settings, given
from topicmill.errors import TopicmillError
from topicmill.settings.releases import FetchSettings, names_a_wiki


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wiki", metavar="WIKI", help="such as simplewiki or dewiktionary")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="a run's, which gets a folder dumps/"
    )
    add_settings(parser, FetchSettings, "where from")


def execute(args: argparse.Namespace) -> None:
    settings = FetchSettings.parse(given(args, FetchSettings))
    if not names_a_wiki(args.wiki):
        raise TopicmillError(f"{args.wiki!r} is not a wiki's name, such as simplewiki.")
    from topicmill.store.location import Location
    from topicmill.workflows.fetching import Downloads

    downloads = Downloads(args.wiki, settings, args.output)
    print(*map(Location.shown, downloads.fetch(downloads.chosen(newest=True))), sep="\n")
