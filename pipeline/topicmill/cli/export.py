"""topicmill export"""

import argparse

from topicmill.cli.flags import positive
from topicmill.cli.query_flags import add_corpus, add_table_output
from topicmill.settings.queries import EXPORTED_WORDS, EXPORTS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a model, a corpus, or the folder of a run")
    kinds = "; ".join(f"{name} ({' '.join(endings)})" for name, endings in EXPORTS.items())
    parser.add_argument(
        "what",
        nargs="?",
        choices=EXPORTS,
        metavar="WHAT",
        help=f"{kinds} (default: the first that suits the output)",
    )
    add_table_output(parser, "a path or URL (default: CSV on stdout)")
    parser.add_argument(
        "-n",
        "--words",
        type=positive,
        default=EXPORTED_WORDS,
        metavar="N",
        help=f"words for each topic (default: {EXPORTED_WORDS})",
    )
    add_corpus(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.report.exports import export

    options = {"corpus": args.corpus, "n_words": args.words, "overwrite": args.overwrite}
    export(args.path, args.what, args.output, **options)
