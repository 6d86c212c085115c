"""What the commands that put a model to work have in common."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from topicmill.cli.flags import add_settings
from topicmill.errors import TopicmillError
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.queries import METRICS, MIN_COVERAGE, READING


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model, or the folder of a run")


def add_corpus(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", help="the model's corpus, if that is not in the same folder")


def add_documents(parser: argparse.ArgumentParser, reading: Sequence[str] = READING) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="texts, tables, dumps or folders; - is stdin"
    )
    parser.add_argument(
        "-q", "--query", action="append", metavar="TEXT", help="a text itself, in place of files"
    )
    add_settings(parser, IngestSettings, "how to read the files", only=reading)
    parser.set_defaults(reading_flags=reading)


def add_coverage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-coverage",
        type=float,
        default=MIN_COVERAGE,
        metavar="X",
        help=f"the least share of a text's words that must be known (default: {MIN_COVERAGE})",
    )


def add_measure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        choices=METRICS,
        default=METRICS[0],
        help="tfidf compares words, the last four topics, and blend both (default: blend)",
    )
    parser.add_argument(
        "--without",
        type=lambda text: text.replace(",", " ").split(),
        action="extend",
        default=[],
        metavar="TOPICS",
        help="leave out these topics: numbers such as 3,7, or generic",
    )


def add_table_output(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=summary)
    parser.add_argument("--overwrite", action="store_true", help="replace a file that exists")


def reading(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in args.reading_flags if name in args}


@contextmanager
def documents(args: argparse.Namespace) -> Iterator[Any]:
    """The source that the arguments name. With none, that is stdin, unless it is a terminal."""
    from topicmill.corpus.source import Paths

    if args.query and args.files:
        raise TopicmillError("give files or --query, not both.")
    if args.query:
        yield args.query
    elif args.files and "-" not in args.files:
        yield Paths(args.files)
    elif not args.files and sys.stdin.isatty():
        raise TopicmillError("there is no text to read. Give a FILE or --query, or pipe text in.")
    else:
        with tempfile.TemporaryDirectory(prefix="topicmill-") as folder:
            with open(spool := f"{folder}/stdin", "wb") as file:  # readers look ahead, and seek
                shutil.copyfileobj(sys.stdin.buffer, file)
            yield Paths(spool if name == "-" else name for name in args.files or ["-"])
